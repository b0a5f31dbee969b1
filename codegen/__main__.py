"""python -m codegen: rewrite the generated files from the sandbox's API server."""

import tempfile
from pathlib import Path

from codegen.openapi import read_definitions
from codegen.pointers import mark_pointers
from codegen.stub import stub_for
from trimtab.kube.client import Api
from trimtab.kube.codec import encode
from trimtab.kube.schema import TABLE
from trimtab.testing.plugin import running_control_plane


def generated(api: Api) -> dict[Path, str]:
    definitions = read_definitions(api)
    mark_pointers(api, definitions)
    lines = (encode(list(each)).decode() + "\n" for each in definitions.items())
    return {TABLE: "".join(lines), TABLE.with_suffix(".pyi"): stub_for(definitions)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as logs, running_control_plane(Path(logs)) as plane:
        for path, text in generated(plane.api).items():
            path.write_text(text)
