"""A Sphinx extension that links public names to the API reference, and tidies its entries."""

import builtins
import re
from collections import defaultdict
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

INDEX = "docs/reference"
ARGUMENTS = ("enabled", "reason", "settings")
"""In the index, these are not the attributes that some other class has of the same name."""
_NAME = re.compile(r"(ctx\.)?([\w.]+)(\(.*\))?")


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", _link_names)
    app.connect("doctree-read", _unlink_builtins)
    app.connect("doctree-resolved", _mend_dashes)
    app.connect("autodoc-process-signature", _shorten_decorators)


def _shorten_decorators(*event: Any) -> tuple[str, str] | None:
    """What a decorator returns takes three lines to write, and its docstring says it better."""
    *_, parameters, result = event
    return (parameters, "") if "Callable[" in (result or "") else None


def _unlink_builtins(app: Sphinx, doctree: nodes.document) -> None:
    """Sphinx would take the annotations `type` and `list` for our members of those names."""
    for link in list(doctree.findall(addnodes.pending_xref)):
        if link.get("refdomain") == "py" and hasattr(builtins, link["reftarget"]):
            link.replace_self(nodes.Text(link["reftarget"]))


def _mend_dashes(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Sphinx leaves the dash after a parameter to its smart quotes, which would spoil `--flag`."""
    for text in list(doctree.findall(nodes.Text)):
        if text == " -- ":
            text.parent.replace(text, nodes.Text(": "))


def _link_names(app: Sphinx, doctree: nodes.document, page: str) -> None:
    objects = app.env.domains.python_domain.objects
    by_ending = defaultdict(list)
    for path, entry in objects.items():
        if not entry.aliased:
            steps = path.split(".")
            for ending in {".".join(steps[start:]) for start in range(len(steps))}:
                by_ending[ending].append(path)

    for code in list(doctree.findall(nodes.literal)):
        match = _NAME.fullmatch(code.astext())
        if not match or isinstance(code.parent, nodes.reference | nodes.title | addnodes.desc_name):
            continue
        name = match[2]
        if match[1]:
            paths = by_ending[f"Context.{name}"] or by_ending[f"Reader.{name}"]
        elif page == INDEX:
            paths = by_ending[f"{_owner_of(code)}.{name}"] or by_ending[f"trimtab.{name}"]
            paths = paths or ([] if name in ARGUMENTS else by_ending[name])
        else:
            # Elsewhere, a word such as `Job` or `name` seldom means ours.
            paths = by_ending[name] if page.startswith("api/") and name[0].isupper() else []
        if len(paths) == 1:
            entry = objects[paths[0]]
            link = make_refnode(app.builder, page, entry.docname, entry.node_id, code.deepcopy())
            code.replace_self(link)


def _owner_of(node: nodes.Element) -> str:
    """In the index, a class's members stand under a heading that is its name."""
    while not isinstance(node, nodes.section):
        node = node.parent
    return str(node[0].astext())
