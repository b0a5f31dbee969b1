"""The warning about an entrypoint that the submitter's shell would split."""

import random
import subprocess

import pytest

from tests.ray.building import stored
from tests.ray.manifests import ray_job, template
from trimtab.controllers.ray.job.entrypoint import warning


def warning_of(entrypoint, **spec):
    return warning(stored(ray_job(entrypoint=entrypoint, **spec)))


@pytest.mark.parametrize(
    ("entrypoint", "found"),
    [
        ("cd app && python a.py", "&&"),
        ("python a.py; python b.py", ";"),
        ("python a.py 2>&1 | tee log", "|"),
        ("pip install x\r\npython a.py\r\n", "line break"),
        ("echo 'a' || echo \"b\"", "||"),
        ('python -c "import ray; ray.init()"', None),
        ("bash -c 'cd app && python a.py'", None),
        ("python a.py \\\n  --fast;\n", None),
        ("find . -exec ls {} \\; &>/dev/null # a; b", None),
        ('echo "' + "\\\\" * 100_000, None),
    ],
    ids=range(10),
)
def test_the_separator_is_named(entrypoint, found):
    note = warning_of(entrypoint)
    assert f"unquoted {found}," in note if found else note is None


def test_only_a_job_that_our_script_submits_is_warned():
    assert warning_of("a; b", submissionMode="SidecarMode")
    assert warning_of("a; b", submitterPodTemplate=template())
    assert not warning_of("a; b", submitterPodTemplate=template(command=["mine"]))
    assert not warning_of("a; b", submissionMode="HTTPMode")


def test_it_warns_exactly_when_bash_runs_a_second_command():
    words = ["w", "'; w'", '"&& w"', '"\\"; w"', "\\;", "w#", "# ; w", "; w", "&& w", "\nw", "\\\n"]
    chance = random.Random(7)
    entrypoints = [" ".join(["w", *chance.choices(words, k=3)]) for _ in range(150)]
    script = "w() { printf x; }\n" + "".join(f"{each} w\necho\n" for each in entrypoints)
    calls = subprocess.check_output(["bash", "-c", script], text=True).split()
    assert [bool(warning_of(f"{each} w")) for each in entrypoints] == [c != "x" for c in calls]


@pytest.mark.slow
def test_the_job_gets_the_warning_and_still_runs(run):
    job = run(ray_job(entrypoint="cd app && python train.py"))
    assert job.await_event("UnquotedEntrypoint")["type"] == "Warning"
    job.await_state("Running")
