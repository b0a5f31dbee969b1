import json
import sys
from typing import NamedTuple

import pytest

from trimtab.cli import main


class Answer(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command in this process, knowing only where a rig's cluster and Redis are."""

    def run(rig, *words, **env):
        known = {name: rig.roles.env[name] for name in ("KUBECONFIG", "TRIMTAB_REDIS_URL")}
        with monkeypatch.context() as patch:
            for name, value in (known | env).items():
                patch.setenv(name, str(value))
            patch.setattr(sys, "argv", ["trimtab", *words])
            capsys.readouterr()
            with pytest.raises(SystemExit) as exit:
                main()
        return Answer(exit.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def explain(cli):
    def explain(rig, name, controller="alpha"):
        answer = cli(rig, "explain", f"probe/{name}", "-n", rig.cluster.namespace, "-o", "json")
        assert answer.code == 0, answer
        return next(a for a in answer.json["controllers"] if a["controller"] == controller)

    return explain
