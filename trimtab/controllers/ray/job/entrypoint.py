"""Whether the submitter's shell would keep a part of the entrypoint for itself. Pure."""

import re

from trimtab.controllers.ray.models.job import K8S_JOB, SIDECAR, RayJob

_LITERAL = re.compile(
    r"""'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|(?P<comment>(?<![^\s;&|])#[^\n]*)""", re.DOTALL
)
# `2>&1`, `&>` and `>|` are redirections.
_SEPARATOR = re.compile(r"&&|\|\||[;\n]|(?<![<>])&(?!>)|(?<!>)\|")


def warning(job: RayJob) -> str | None:
    separator = _first_separator(job.spec.entrypoint or "") if _runs_our_script(job) else None
    if separator is None:
        return None
    what = "line break" if separator == "\n" else separator
    return (
        f"spec.entrypoint has an unquoted {what}, so what follows runs in the submitter, and not"
        " on the cluster. To run all of it there, write it as bash -c '...'"
    )


def _runs_our_script(job: RayJob) -> bool:
    template = job.spec.submitter_pod_template
    has_own_command = template and any(each.command for each in template.spec.containers[:1])
    return job.spec.mode == SIDECAR or (job.spec.mode == K8S_JOB and not has_own_command)


def _first_separator(entrypoint: str) -> str | None:
    bare = _LITERAL.sub(lambda found: "" if found["comment"] else "_", entrypoint.strip())
    found = _SEPARATOR.search(bare.rstrip("; \t\r\n"))
    return found[0] if found else None
