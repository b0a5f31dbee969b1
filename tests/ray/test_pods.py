import pytest

from tests.ray.building import DEFAULTS, stored
from tests.ray.driver import variables
from tests.ray.manifests import C, annotated, group, head_of, ray_cluster, template
from trimtab import merged
from trimtab.controllers.ray import names, networking
from trimtab.controllers.ray.cluster.cleanup import cleanup_job
from trimtab.controllers.ray.hashes import spec_hash
from trimtab.controllers.ray.pods.build import head_pod, worker_pod
from trimtab.controllers.ray.settings import RaySettings

OF_A_SERVICE = {"labels": {"ray.io/originated-from-crd": "RayService"}}


def worker(manifest, settings=DEFAULTS, **changes):
    cluster = stored(manifest, **changes)
    return worker_pod(cluster, cluster.spec.worker_group_specs[0], {}, settings)


def head(manifest, settings=DEFAULTS, **changes):
    return head_pod(stored(manifest, **changes), settings)


def ray_in(pod):
    return pod.spec["containers"][0]


def flags(limits=None, requests=None, **fields):
    pod = template(resources={"limits": limits or {}, "requests": requests or {}})
    command = variables(ray_in(worker(ray_cluster(group(template=pod, **fields)))))
    usual = ("--address", "--block", "--dashboard-agent", "--metrics")
    return [f for f in command["KUBERAY_GEN_RAY_START_CMD"].split()[2:] if not f.startswith(usual)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"requests": {"cpu": "1500m", "memory": "1Gi"}}, ["--num-cpus=2"]),
        ({"limits": {"cpu": 4, "memory": "1G"}}, ["--memory=1000000000", "--num-cpus=4"]),
        ({"limits": {"amd.com/gpu": 0, "b.io/gpu": 3, "nvidia.com/gpu": 2}}, ["--num-gpus=3"]),
        ({"limits": {"nvidia.com/mig-2g.32gb": "2"}}, ["--num-gpus=2"]),
        ({"limits": {"google.com/tpu": "4"}}, ["--resources='{\"TPU\":4}'"]),
        (
            {"limits": {"google.com/tpu": 4, "aws.amazon.com/neuroncore": 2}},
            ["--resources='{\"neuron_cores\":2}'"],
        ),
        (
            {"limits": {"google.com/tpu": 4}, "rayStartParams": {"resources": "'{\"a\": 0.5}'"}},
            ['--resources=\'{"TPU":4,"a":0.5}\''],
        ),
        (
            {"limits": {"google.com/tpu": 4}, "rayStartParams": {"resources": "'{\"TPU\":1}'"}},
            ["--resources='{\"TPU\":1}'"],
        ),
        ({"limits": {"cpu": 4}, "rayStartParams": {"num-cpus": "0"}}, ["--num-cpus=0"]),
        (
            {"limits": {"cpu": 4}, "resources": {"CPU": "2", "GPU": "1", "it's": "3"}},
            ["--num-cpus=2", "--num-gpus=1", "--resources='{\"it\\u0027s\":3}'"],
        ),
        ({"labels": {"zone": "b", "rack": "a"}}, ["--labels=rack=a,zone=b"]),
        (
            {"rayStartParams": {"verbose": "TRUE", "quiet": "false", "log-color": "false"}},
            ["--log-color=false", "--verbose"],
        ),
    ],
)
def test_start_flags(given, expected):
    assert flags(**given) == expected


def test_the_users_command_goes_first_unless_it_starts_ray_or_claims_the_container():
    def command(annotations=None, **container):
        manifest = annotated(ray_cluster(group(template=template(**container))), annotations or {})
        return [ray_in(worker(manifest)).get(field) for field in ("command", "args")]

    shell, (script,) = command(command=["echo"], args=["hi"])
    assert shell == ["/bin/bash", "-c", "--"]
    assert script.startswith(
        " echo  hi  && ulimit -n ${RAY_START_ULIMIT_OPEN_FILES:-65536}; ray start "
    )
    assert command(args=["ray start --block"]) == [None, ["ray start --block"]]
    assert command({"ray.io/overwrite-container-cmd": "true"}, command=["mine"]) == [["mine"], None]


def test_workers_follow_the_heads_port_and_the_domain():
    manifest = ray_cluster(headGroupSpec={"rayStartParams": {"port": "7000"}})
    pod = worker(manifest, RaySettings(cluster_domain="corp", login_shell=True))
    address = f"{C}-head-svc.ns.svc.corp:7000"
    (waiter,) = pod.spec["initContainers"]
    assert (variables(ray_in(pod))["RAY_ADDRESS"], waiter["command"][1]) == (address, "-cl")
    assert f"ray health-check --address {address} " in waiter["args"][0]
    assert variables(waiter) == {"FQ_RAY_IP": address[:-5], "RAY_IP": f"{C}-head-svc"}
    assert variables(ray_in(head(manifest)))["RAY_ADDRESS"] == "127.0.0.1:7000"


def test_the_users_values_win_over_defaults_but_not_over_identity():
    pod = template(env=[{"name": "RAY_PORT", "value": "1"}, {"name": "TEAM", "value": "red"}])
    pod["metadata"] = {"labels": {"ray.io/group": "other", "tier": "low", "team": "red"}}
    settings = RaySettings(default_env=[{"name": "TEAM"}], default_labels={"team": "b", "x": "y"})
    built = worker(ray_cluster(group(template=pod, labels={"tier": "high"})), settings)
    assert {"RAY_PORT": "1", "TEAM": "red"}.items() <= variables(ray_in(built)).items()
    wanted = {"ray.io/group": "workergroup", "tier": "high", "team": "red", "x": "y"}
    assert wanted.items() <= built.labels.items()


def test_building_leaves_the_cluster_as_it_was():
    cluster = stored(ray_cluster(enableInTreeAutoscaling=True, rayVersion="2.61.0"))
    before = cluster.to_json()
    assert head_pod(cluster, DEFAULTS).to_json() == head_pod(cluster, DEFAULTS).to_json()
    cleanup_job(cluster, DEFAULTS)
    assert cluster.to_json() == before


def test_probes_depend_on_rays_version_and_on_serve():
    old = ray_in(head(ray_cluster()))["livenessProbe"]
    assert old["exec"]["command"][2] == (
        "wget --tries 1 -T 2 -q -O- http://localhost:52365/api/local_raylet_healthz | grep success"
        " && wget --tries 1 -T 10 -q -O- http://localhost:8265/api/gcs_healthz | grep success"
    )
    assert (old["initialDelaySeconds"], old["failureThreshold"], old["timeoutSeconds"]) == (
        30,
        120,
        5,
    )
    serving = ray_in(worker(ray_cluster(rayVersion="2.53.0"), metadata=OF_A_SERVICE))
    assert serving["livenessProbe"]["httpGet"] == {"path": "/api/healthz", "port": 52365}
    assert serving["readinessProbe"]["failureThreshold"] == 1
    assert "localhost:8000/-/healthz" in serving["readinessProbe"]["exec"]["command"][2]
    bare = worker(ray_cluster(), RaySettings(inject_probes=False, inject_init_container=False))
    assert "livenessProbe" not in ray_in(bare)
    assert "initContainers" not in bare.spec


def test_the_autoscaler_takes_its_options():
    options = {"version": "v2", "image": "other", "env": [{"name": "A", "value": "b"}]}
    manifest = ray_cluster(enableInTreeAutoscaling=True, autoscalerOptions=options)
    pod = head(manifest)
    ray, autoscaler = pod.spec["containers"]
    assert " --no-monitor " in ray["args"][0]
    assert variables(ray)["RAY_enable_autoscaler_v2"] == "true"
    assert (autoscaler["image"], variables(autoscaler)["A"]) == ("other", "b")
    assert all(
        {"name": "ray-logs", "mountPath": "/tmp/ray"} in c["volumeMounts"]
        for c in (ray, autoscaler)
    )
    assert pod.spec["restartPolicy"] == worker(manifest).spec["restartPolicy"] == "Never"


@pytest.mark.parametrize(
    ("spec", "mode", "secret"),
    [
        ({}, None, None),
        ({"rayVersion": "2.61.0"}, "token", C),
        ({"authOptions": {}}, "token", C),
        ({"authOptions": {"mode": "token", "secretName": "mine"}}, "token", "mine"),
        ({"rayVersion": "2.61.0", "authOptions": {"mode": "disabled"}}, "disabled", None),
    ],
)
def test_authentication(spec, mode, secret):
    found = variables(ray_in(head(ray_cluster(**spec))))
    assert found.get("RAY_AUTH_MODE") == mode
    assert found.get("RAY_AUTH_TOKEN", {}).get("secretKeyRef", {}).get("name") == secret


def test_fault_tolerance_keeps_credentials_out_of_the_command():
    password = {"valueFrom": {"secretKeyRef": {"name": "redis", "key": "password"}}}
    options = {"redisAddress": "redis:6379", "redisPassword": password}
    manifest = ray_cluster(gcsFaultToleranceOptions=options, enableInTreeAutoscaling=True)
    pod = head(manifest)
    assert " --redis-password=$REDIS_PASSWORD " in ray_in(pod)["args"][0]
    assert variables(ray_in(pod))["REDIS_PASSWORD"] == password["valueFrom"]
    assert pod.annotations["ray.io/external-storage-namespace"] == "u1"
    assert variables(ray_in(worker(manifest)))["RAY_gcs_rpc_server_reconnect_timeout_s"] == "600"
    job = cleanup_job(stored(manifest), DEFAULTS).spec
    (container,) = job["template"]["spec"]["containers"]
    assert (job["backoffLimit"], job["activeDeadlineSeconds"]) == (0, 300)
    assert container.keys().isdisjoint({"livenessProbe", "readinessProbe"})


def test_long_names_are_cut_as_upstream_cuts_them():
    assert names.short("x" + "1" * 50) == "r" + "1" * 49
    assert names.label("x-" + "a" * 62) == "r" + "a" * 62
    pod = worker(ray_cluster(group("G" * 40)))
    assert pod.metadata["generateName"] == f"{C}-{'g' * 31}-worker-"
    assert head(ray_cluster(), RaySettings(fixed_head_name=True)).name == f"{C}-head"


def test_a_users_head_service_is_the_base():
    theirs = {"type": "NodePort", "selector": {"a": "b"}, "ports": [{"name": "extra", "port": 1}]}
    given = {"metadata": {"name": "mine", "labels": {"ray.io/cluster": "no"}}, "spec": theirs}
    manifest = ray_cluster(headGroupSpec={"headService": given, "serviceType": "LoadBalancer"})
    service = networking.head_service(stored(manifest), DEFAULTS)
    assert (service.name, service.spec["type"], service.labels["ray.io/cluster"]) == (
        "mine",
        "NodePort",
        C,
    )
    assert [port["port"] for port in service.spec["ports"]] == [1, 10001, 8265, 6379, 8080]
    assert "a" not in service.spec["selector"]
    assert "clusterIP" not in service.spec
    assert variables(ray_in(worker(manifest)))["RAY_IP"] == "mine"


def test_the_hash_ignores_sizes_and_what_a_crd_fills_in():
    def hashed(manifest):
        return spec_hash(stored(manifest).spec)

    tolerant = merged(template("ray-worker"), {"spec": {"tolerations": [{"operator": "Exists"}]}})
    resized = group(replicas=3, maxReplicas=9, numOfHosts=1, rayStartParams={}, template=tolerant)
    assert hashed(ray_cluster(resized, suspend=True)) == hashed(ray_cluster())
    changed = ray_cluster()
    head_of(changed["spec"])["image"] = "other"
    assert (
        len({hashed(ray_cluster()), hashed(changed), hashed(ray_cluster(group(numOfHosts=2)))}) == 3
    )


def test_variables_come_in_upstreams_order():
    assert list(variables(ray_in(head(ray_cluster(), metadata=OF_A_SERVICE))))[-9:] == [
        "KUBERAY_GEN_RAY_START_CMD",
        "RAY_PORT",
        "RAY_timeout_ms_task_wait_for_death_info",
        "RAY_gcs_server_request_timeout_seconds",
        "RAY_SERVE_KV_TIMEOUT_S",
        "RAY_ADDRESS",
        "RAY_USAGE_STATS_KUBERAY_IN_USE",
        "RAY_USAGE_STATS_EXTRA_TAGS",
        "RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE",
    ]


@pytest.mark.parametrize(
    ("spec", "by_hand"),
    [({"rayVersion": "2.61.0"}, {}), ({}, {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "open"})],
)
def test_a_submitter_beside_the_head_authenticates_as_the_head_does(spec, by_hand):
    manifest = ray_cluster(**spec)
    head_of(manifest["spec"])["env"] = [{"name": k, "value": v} for k, v in by_hand.items()]
    containers = manifest["spec"]["headGroupSpec"]["template"]["spec"]["containers"]
    containers += [{"name": "ray-job-submitter"}, {"name": "logs"}]
    ray, submitter, other = head(manifest).spec["containers"]
    assert variables(submitter) == {
        name: variables(ray)[name] for name in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN")
    }
    assert "env" not in other
