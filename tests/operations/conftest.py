import pytest


@pytest.fixture
def explain(cli):
    def explain(rig, name, controller="alpha"):
        answer = cli(rig, "explain", f"probe/{name}", "-n", rig.cluster.namespace, "-o", "json")
        assert answer.code == 0, answer
        return next(a for a in answer.json["controllers"] if a["controller"] == controller)

    return explain
