import os
import subprocess
from pathlib import Path

import yaml

from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.install import Layout
from trimtab.install.helm import write_chart
from trimtab.sandbox.programs import _fetched

ROOT = Path(__file__).parents[2]
OUR_CHART = ROOT / "deploy" / "helm"
VERSIONS = {"helm3": "kubernetes-helm=3.19", "helm4": "kubernetes-helm=4.2"}
IMAGE = "registry.example/trimtab:1"
CRD = "notes.helm.example"
_NOTES = """
from trimtab import ConfigMap, Controller, Denied, Model, Resource, moved

class Spec(Model):
    text: str = ""
    # more fields

class Note(Resource, group="helm.example", version="v1"):
    spec: Spec

class OldSpec(Model):
    words: str = ""
    # more fields

class OldNote(Resource, group="helm.example", version="v1alpha1", kind="Note"):
    spec: OldSpec

notes = Controller("note", Note, defines=[Note], owns=[ConfigMap])

@notes.validate(Note, "polite.helm.example")
def polite(note, review):
    if note.spec.text == "rude":
        raise Denied("be polite")

@notes.authorize("author.helm.example", fields=lambda note: note.spec.text)
def anyone(note, review):
    pass

@notes.reconcile
def copy(note, ctx):
    ctx.apply(ConfigMap(metadata={"name": note.name}, data={"text": note.spec.text}))
"""
_CONVERSIONS = """
@notes.convert(OldNote, Note)
def up(body):
    return moved(body, "spec.words", "spec.text")

@notes.convert(Note, OldNote)
def down(body):
    return moved(body, "spec.text", "spec.words")
"""


class Helm:
    def __init__(self, version, home, kubeconfig=None):
        self.version, self._home = version, home
        self._program = _fetched(version, [VERSIONS[version]]) / "helm"
        self._kubeconfig = kubeconfig or home / "no-cluster"

    def run(self, *arguments, values=None):
        env = {"PATH": os.environ["PATH"], "HOME": str(self._home)}
        return subprocess.run(
            [self._program, *map(str, arguments), *(["--values=-"] if values else [])],
            input=yaml.safe_dump(values),
            env=env | {"KUBECONFIG": str(self._kubeconfig)},
            capture_output=True,
            text=True,
        )

    def __call__(self, *arguments, values=None):
        result = self.run(*arguments, values=values)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refusal(self, *arguments, values=None):
        result = self.run(*arguments, values=values)
        assert result.returncode != 0, result.stdout[:2000]
        return result.stderr + result.stdout

    def template(self, chart, *arguments, namespace="home", hooks=False, values=None):
        flags = [f"--namespace={namespace}", *([] if hooks else ["--no-hooks"]), *arguments]
        text = self("template", "release", chart, *flags, values=values)
        return by_name(filter(None, yaml.load_all(text, yaml.CSafeLoader)))


def by_name(bodies):
    """As `Kind/name`, with the namespace too if that is not `home`."""
    found = {}
    for body in bodies:
        namespace = body["metadata"].get("namespace", "home")
        name = f"{body['kind']}/{body['metadata']['name']}"
        name += "" if namespace == "home" else f" in {namespace}"
        assert name not in found
        found[name] = body
    return found


def setup_of(folder, names=(), load=(), **settings):
    (folder / "settings.yaml").write_text(yaml.safe_dump(settings))
    return Setup.load(Options(names, list(map(str, load)), folder / "settings.yaml"))


def notes_file(folder, *, converts=False, colour=False):
    """A user's controller, with a validating hook and a signing one."""
    source = _NOTES.replace("# more fields", "colour: str | None = None" if colour else "")
    if converts:
        source = source.replace("defines=[Note]", "defines=[Note, OldNote]") + _CONVERSIONS
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "notes.py").write_text(source)
    return folder / "notes.py"


def chart_of(folder, controllers=(), load=(), settings=None, crds=True, **layout):
    folder.mkdir(exist_ok=True)
    setup = setup_of(folder, controllers, load, **(settings or {}))
    layout = Layout(**{"image": IMAGE, "load": list(map(str, load))} | layout)
    write_chart(setup, layout, folder / "chart", crds=crds)
    return folder / "chart"


def pod_of(workload):
    return workload["spec"]["template"]["spec"]
