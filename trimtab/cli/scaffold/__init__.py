"""`trimtab new`: a project to start from."""

import builtins
import keyword
import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

import trimtab
from trimtab.config.registry import installed
from trimtab.errors import ConfigError

MAX_NAME_LENGTH = 40
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_FILES = {
    "controller.py": "${module}.py",
    "test.py": "test_${module}.py",
    "sample.yaml": "sample.yaml",
    "trimtab.yaml": "trimtab.yaml",
    "pyproject.toml": "pyproject.toml",
    "Dockerfile": "Dockerfile",
    "gitignore": ".gitignore",
    "dockerignore": ".dockerignore",
}
_ADVICE = """Made $folder, with a controller of the kind $Kind. With pytest installed:

    cd $folder
    pytest
    trimtab dev --load $module.py

On a cluster of your own, run it from here, and then deploy it as one pod:

    trimtab run --load $module.py --config trimtab.yaml --install-crds
    trimtab install --load $module.py --config trimtab.yaml --image IMAGE --single-pod"""


def make_project(folder: Path, source: str) -> str:
    """`source` is the URL of Trimtab to depend on. Returns what to do next."""
    words = _words_for(folder.resolve().name)
    words |= {"source": source, "shell_source": shlex.quote(source)}
    try:
        if folder.exists() and any(folder.iterdir()):
            raise ConfigError(f"{folder} is not empty; choose another name")
        folder.mkdir(parents=True, exist_ok=True)
        for template, name in _FILES.items():
            text = (files(__name__) / f"{template}.template").read_text()
            (folder / Template(name).substitute(words)).write_text(Template(text).substitute(words))
    except OSError as error:
        raise ConfigError(f"{folder}: {error.strerror}") from None
    return Template(_ADVICE).substitute(words, folder=shlex.quote(str(folder)))


def _words_for(given: str) -> dict[str, str]:
    if not _NAME.fullmatch(given) or len(given) > MAX_NAME_LENGTH:
        raise ConfigError(
            f"{given!r} cannot name a controller: use up to {MAX_NAME_LENGTH} letters, digits "
            "and hyphens, beginning with a letter, as in web-site"
        )
    project = re.sub(r"_|(?<=[a-z0-9])(?=[A-Z])", "-", given).lower()
    name = re.sub(r"-(controller|operator)$", "", project)
    kind = "".join(map(str.capitalize, name.split("-")))
    taken = {*trimtab.__all__, *dir(builtins), *keyword.kwlist, "Field", "Harness", "Path"}
    if kind in taken or name in (*installed(), "trimtab"):
        raise ConfigError(f"the name {name} is taken by Trimtab or Python; try my-{name}")
    return {
        "project": f"{name}-controller",
        "name": name,
        "module": f"{name.replace('-', '_')}_controller",
        "Kind": kind,
    }
