"""`trimtab install` where something is installed already."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.deploy.support import IMAGE, WIDGETS, config_flag, removed_afterwards
from trimtab import Deployment, Key, Pod, Service
from trimtab.cli.cluster import install as install_command
from trimtab.cli.scaffold import make_project
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install import Layout, manifests
from trimtab.kube.builtin import ClusterRoleBinding, Namespace, Role, ValidatingWebhookConfiguration
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.store.heartbeat import present
from trimtab.testing import Cluster, Fleet, eventually

ENFORCE = "pod-security.kubernetes.io/enforce"
HOOKED = f"""{WIDGETS}
@widgets.validate(Widget, "widget.deploy.example")
def check(obj, review): pass
"""
WIDE = WIDGETS.replace('Secret, "get", names=["key"], namespace=s.vault', '"*.*", "create"')


@pytest.fixture
def home(cluster):
    with removed_afterwards(cluster.api, cluster.namespace):
        yield Cluster(cluster.api, f"{cluster.namespace}-system")


@pytest.fixture
def run(control_plane, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(control_plane.kubeconfig))

    def run(*flags):
        flags = [*map(str, flags), "--no-crds", "--workers=0"]
        return CliRunner().invoke(install_command, flags, catch_exceptions=False).output

    return run


@pytest.fixture
def install(run, cluster, home, tmp_path_factory):
    def install(*flags, image=IMAGE, config=None, **sources):
        """Each keyword is a controller's name, and its value is its code."""
        folder = tmp_path_factory.mktemp("project")
        for name, source in sources.items():
            (folder / f"{name}.py").write_text(source.replace('"widget"', f'"{name}"'))
        here = {"namespaces": [cluster.namespace], "vault": cluster.namespace}
        settings = {"installation": cluster.namespace, "namespace": home.namespace}
        settings |= {"controllers": {name: dict(here) for name in sources}} | (config or {})
        loads = (f"--load={folder / name}.py" for name in sources)
        return run(image, config_flag(folder, **settings), *loads, *flags)

    return install


def image_of(home, name):
    return home.get(Deployment, name)["spec"]["template"]["spec"]["containers"][0]["image"]


def test_a_controller_is_dropped_only_if_told_and_its_webhooks_go_first(install, cluster, home):
    ours = cluster.namespace
    hooks = ValidatingWebhookConfiguration.kind, Key("", f"{ours}-first-validating")
    assert "Installing into context trimtab-sandbox (https://127.0.0.1:" in install(first=HOOKED)

    with pytest.raises(ConfigError, match=r"runs first, which this would stop.*--drop first"):
        install(image="--image=other.example/second", second=WIDGETS)
    with pytest.raises(ConfigError, match=r"--drop frist: .*did you mean first"):
        install("--drop=frist", second=WIDGETS)
    assert image_of(home, f"{ours}-worker") == IMAGE.partition("=")[2]
    assert cluster.api.get(*hooks)

    said = install("--drop=first", second=WIDGETS).splitlines()
    assert said[1] == f"validatingwebhookconfiguration/{ours}-first-validating deleted"
    assert not cluster.api.get(*hooks)
    assert not home.exists(Deployment, f"{ours}-webhook")
    assert not cluster.api.get(ClusterRoleBinding.kind, Key("", f"{ours}-webhook"))


def test_nothing_of_another_installation_is_taken(install, cluster, home):
    ours = cluster.namespace
    install(first=HOOKED)
    for config, said in (
        ({"namespace": f"{ours}-other"}, f"belongs to installation {ours} in {home.namespace}"),
        ({"installation": f"{ours}-other"}, f"{ours}. To install beside that, set webhook.service"),
    ):
        with pytest.raises(ConfigError, match=f"^nothing was changed: .*{said}"):
            install(config=config, second=HOOKED)
    binding = cluster.api.get(ClusterRoleBinding.kind, Key("", f"{ours}-watch"))
    assert binding["subjects"][0]["namespace"] == home.namespace

    home.create(Service(metadata={"name": f"{ours}-b-redis"}, spec={"ports": [{"port": 1}]}))
    with pytest.raises(ConfigError, match=f"service/{ours}-b-redis in .* belongs to someone else"):
        install(config={"installation": f"{ours}-b"}, second=WIDGETS)


def test_an_upgrade_takes_wide_rights_from_the_shared_account(install, cluster, home):
    def rules():
        return cluster.get(Role, f"{cluster.namespace}-worker")["rules"]

    install(first=WIDE)
    assert "'*'" in str(rules())
    said = install(first=WIDE, second=WIDE)
    # Workers that met a refusal could take it for final.
    stopped = f"deployment/{cluster.namespace}-worker in {home.namespace} deleted"
    assert said.index(stopped) < said.index(f"role/{cluster.namespace}-worker applied")
    assert not rules()
    assert not home.exists(Deployment, f"{cluster.namespace}-worker")
    assert not cluster.api.get(ClusterRoleBinding.kind, Key("", f"{cluster.namespace}-worker"))


def test_an_upgrade_keeps_the_redis_pod_of_the_last_release(install, cluster, home):
    redis = f"{cluster.namespace}-redis"
    install("--redis-image=redis:8", first=WIDGETS)
    eventually(lambda: home.get(Deployment, redis)["status"].get("availableReplicas"))
    template = home.get(Deployment, redis)["spec"]["template"]
    install(first=WIDGETS)
    assert home.get(Deployment, redis)["spec"]["template"] == template
    install("--redis-image=redis:9", first=WIDGETS)
    assert image_of(home, redis) == "redis:9"


def test_a_namespace_with_others_pods_is_not_restricted(install, cluster):
    spec = {"containers": [{"name": "a", "image": "a"}]}
    eventually(lambda: cluster.create(Pod(metadata={"name": "theirs"}, spec=spec)))
    said = install(config={"namespace": cluster.namespace}, first=WIDGETS)
    assert "without restricted pod security: it also holds pod/theirs" in said
    assert ENFORCE not in Namespace.from_json(cluster.get(Namespace, cluster.namespace)).labels
    cluster.delete(Namespace, cluster.namespace)


def test_new_projects_share_no_name(tmp_path):
    def names(project):
        make_project(folder := tmp_path / project, "file:///clone")
        code = folder / f"{project}_controller.py"
        hook = f'\ncontroller.validate({project.title()}, "a.example.com")(lambda o, r: None)\n'
        code.write_text(code.read_text() + hook)
        setup = Setup.load(Options([], [str(code)], folder / "trimtab.yaml"))
        wanted = manifests(setup, Layout("image", load=[str(code)]))
        rules = [rule for each in wanted for rule in each.to_json().get("rules", [])]
        leases = [each["resourceNames"] for each in rules if each.get("resources") == ["leases"]]
        assert leases == [[f"{project}.{project}"]]
        return {(each.kind, each.name) for each in wanted}

    assert not names("no") & names("website")


@pytest.mark.slow
def test_a_test_fleet_runs_each_pool_under_its_own_token(control_plane, cluster, home, tmp_path):
    for name, source in {"narrow": WIDGETS, "wide": WIDE}.items():
        (tmp_path / f"{name}.py").write_text(source.replace('"widget"', f'"{name}"'))
    vault = {"vault": cluster.namespace}
    config = {"installation": cluster.namespace, "namespace": home.namespace}
    config["controllers"] = {"narrow": vault}
    load = [tmp_path / "narrow.py", tmp_path / "wide.py"]
    with Fleet(control_plane, tmp_path, controllers=["jobset"], load=load, config=config) as fleet:
        fleet.use_service_accounts()
        accounts = {}
        for worker in fleet.start("worker"):
            variables = Path(f"/proc/{worker.pid}/environ").read_text().split("\0")
            path = dict(each.split("=", 1) for each in variables if each)["KUBECONFIG"]
            review = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
            user = Api(Transport(path)).request("POST", review, {})["status"]["userInfo"]
            accounts[str(worker.pid)] = user["username"].rpartition(f":{cluster.namespace}-")[2]

        def pools():
            workers = present(fleet.store.redis, fleet.setup.config)
            return {accounts[e.name.rpartition("-")[2]]: set(e.controllers) for e in workers}

        eventually(lambda: len(pools()) == 2)
        assert pools()["worker-wide"] == {"wide"}
        assert pools()["worker"] & {"jobset", "narrow", "wide"} == {"jobset", "narrow"}
