"""`trimtab install --image` against the real API server, whose pods are simulated."""

import base64
from pathlib import Path

import pytest
import yaml

from tests.deploy.support import IMAGE, WIDGETS, config_flag, kubectl, removed_afterwards, trimtab
from trimtab import ApiError, ConfigMap, Deployment, Key, Pod, Secret, View
from trimtab.kube.builtin import PodDisruptionBudget
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.sandbox.accounts import write_kubeconfig
from trimtab.testing import Cluster, eventually

EXAMPLES = Path(__file__).parents[2] / "deploy"
ROLES = {"watch", "worker", "worker-widget", "webhook", "beat", "flower", "redis"}


class EndpointSlice(View, group="discovery.k8s.io", version="v1"):
    pass


@pytest.fixture(scope="module")
def places(control_plane):
    names = {
        name: Cluster.in_new_namespace(control_plane.api).namespace for name in ("team", "vault")
    }
    return names | {"home": "prod-system", "elsewhere": "default", "cluster": ""}


@pytest.fixture(scope="module")
def install(control_plane, places, tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    (directory / "widgets.py").write_text(WIDGETS)
    config = config_flag(
        directory,
        installation="prod",
        namespace=places["home"],
        controllers={
            "jobset": {"namespaces": [places["team"]]},
            "widget": {"vault": places["vault"]},
        },
    )
    common = ["--controllers=jobset", f"--load={directory}/widgets.py", config, IMAGE]
    common.append(f"--kubeconfig={control_plane.kubeconfig}")

    def install(command="install", pool="widget"):
        return trimtab(command, *common, f"--worker-pool={pool}")

    with removed_afterwards(control_plane.api, "prod"):
        install()
        yield install


@pytest.fixture
def home(control_plane, install, places):
    return Cluster(control_plane.api, places["home"])


def component(body):
    return body["metadata"]["labels"]["app.kubernetes.io/component"]


def test_restricted_pod_security_admits_every_pod_and_no_careless_one(home):
    def all_ready():
        found = [Deployment.from_json(each) for each in home.list(Deployment)]
        return all(each.ready_replicas == each.replicas for each in found)

    eventually(all_ready)
    pods = home.list(Pod)
    assert {component(pod) for pod in pods} == ROLES
    with_token = {component(pod) for pod in pods if "serviceAccountToken" in str(pod["spec"])}
    assert with_token == ROLES - {"flower", "beat", "redis"}

    careless = Pod(metadata={"name": "a"}, spec={"containers": [{"name": "a", "image": "a"}]})
    with pytest.raises(ApiError, match='violates PodSecurity "restricted'):
        home.create(careless.to_json())


def test_services_and_disruption_budgets_find_their_pods(home):
    def endpoints():
        return {
            (
                each["metadata"]["labels"]["kubernetes.io/service-name"],
                each["ports"][0]["port"],
            ): len(each["endpoints"])
            for each in home.list(EndpointSlice)
            if each["ports"]
        }

    wanted = {
        ("prod-redis", 6379): 1,
        ("prod-flower", 5555): 1,
        ("prod-metrics", 8080): 4,
        ("trimtab-webhook", 9443): 2,
    }
    eventually(lambda: endpoints() == wanted)
    eventually(
        lambda: (
            [b["status"]["disruptionsAllowed"] for b in home.list(PodDisruptionBudget)] == [1] * 4
        )
    )


@pytest.mark.parametrize(
    ("who", "verb", "what", "where", "allowed"),
    [
        ("watch", "watch", "jobs.batch", "team", True),
        ("watch", "watch", "widgets.deploy.example", "cluster", True),
        ("watch", "create", "tokenreviews.authentication.k8s.io", "cluster", True),
        ("watch", "list", "endpointslices.discovery.k8s.io", "home", True),
        ("watch", "watch", "jobs.batch", "elsewhere", False),
        ("watch", "create", "jobs.batch", "team", False),
        ("watch", "get", "secrets trimtab-webhook-certificate", "home", False),
        ("worker", "create", "jobs.batch", "team", True),
        ("worker", "update", "jobsets.jobset.x-k8s.io/finalizers", "team", True),
        ("worker", "get", "nodes", "cluster", True),
        ("worker", "create", "jobs.batch", "elsewhere", False),
        ("worker", "create", "pods", "team", False),
        ("worker", "patch", "jobsets.jobset.x-k8s.io", "team", False),
        ("worker", "create", "configmaps", "team", False),
        ("worker", "get", "secrets key", "vault", False),
        ("worker", "patch", "secrets prod-seal", "home", False),
        ("worker", "patch", "secrets prod-approval", "home", True),
        ("worker", "get", "configmaps prod-paused", "home", True),
        ("worker", "patch", "configmaps prod-paused", "home", False),
        ("watch", "patch", "configmaps prod-paused", "home", True),
        ("watch", "create", "configmaps", "home", False),
        ("webhook", "get", "secrets prod-approval", "home", True),
        ("webhook", "patch", "secrets prod-approval", "home", False),
        ("worker", "create", "tokenreviews.authentication.k8s.io", "cluster", False),
        ("worker-widget", "create", "configmaps", "elsewhere", True),
        ("worker-widget", "get", "secrets key", "vault", True),
        ("worker-widget", "get", "secrets other", "vault", False),
        ("worker-widget", "get", "jobs.batch", "team", False),
        ("webhook", "create", "subjectaccessreviews.authorization.k8s.io", "cluster", True),
        ("webhook", "get", "secrets prod-seal", "home", False),
        ("webhook", "delete", "pods", "team", False),
        (
            "webhook",
            "patch",
            "mutatingwebhookconfigurations.admissionregistration.k8s.io other",
            "cluster",
            False,
        ),
        *((role, "create", "secrets", "home", False) for role in ("watch", "worker", "webhook")),
        *((role, "list", "secrets", "home", False) for role in sorted(ROLES)),
        *((role, "get", "namespaces kube-system", "cluster", False) for role in ("beat", "flower")),
    ],
)
def test_each_token_may_do_only_what_its_role_needs(
    control_plane, home, places, tmp_path, who, verb, what, where, allowed
):
    account = Key(home.namespace, f"prod-{who}")
    api = Api(Transport(str(write_kubeconfig(control_plane, account, tmp_path / "kubeconfig"))))
    what, _, name = what.partition(" ")
    what, _, subresource = what.partition("/")
    resource, _, group = what.partition(".")
    asked = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    review = {"spec": {"resourceAttributes": asked | {"namespace": places[where], "name": name}}}
    reply = api.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)
    assert reply["status"]["allowed"] is allowed


def test_passwords_and_pauses_survive_a_second_install_and_kubectl(control_plane, home, install):
    def secrets():
        return {each["metadata"]["name"]: each.get("data") for each in home.list(Secret)}

    before = secrets()
    assert len(base64.b64decode(before["prod-seal"]["key"])) == 32
    assert len(base64.b64decode(before["prod-approval"]["key"])) == 32
    paused = Key(home.namespace, "prod-paused")
    home.api.patch(ConfigMap.kind, paused, {"data": {"jobset": "since"}})
    assert before["prod-redis"]["password"] != before["prod-flower"]["password"]
    assert "filled" not in install()
    documents = [
        d for d in yaml.safe_load_all(install("manifests")) if "Definition" not in d["kind"]
    ]
    kubectl(control_plane, "apply", "--server-side", "-f-", input=yaml.safe_dump_all(documents))
    assert secrets() == before
    assert home.get(ConfigMap, paused.name)["data"] == {"jobset": "since"}
    assert {each["metadata"]["generation"] for each in home.list(Deployment)} == {1}


def test_a_pool_that_is_no_longer_asked_for_is_named_and_kept(home, install):
    said = install(pool="jobset")
    assert "deployment/prod-worker-widget in prod-system is no longer needed" in said
    assert "clusterrole/prod-worker-widget is no longer needed" in said
    assert "prod-watch is no" not in said
    assert home.exists(Deployment, "prod-worker-widget")


def test_the_api_server_accepts_the_autoscaler_example(control_plane):
    example = (EXAMPLES / "autoscaling" / "hpa.yaml").read_text()
    anywhere = example.replace("namespace: trimtab-system", "namespace: default")
    assert "created" in kubectl(control_plane, "create", "--dry-run=server", "-f-", input=anywhere)
