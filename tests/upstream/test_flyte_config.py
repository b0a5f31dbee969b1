"""The configuration in Flyte's source, as its chart and its own tests have it."""

import pytest
import yaml

from tests.upstream.flyte_chart import Release, source
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install.files import files_of
from trimtab.install.layout import Layout, components

pytestmark = [pytest.mark.slow, pytest.mark.external]

KEYED = {"authType": "accesskey", "accessKey": "id"}
STORES = {
    "s3": ("s3", {}),
    "s3 with a key": ("s3", {"s3": KEYED | {"secretKey": "key"}}),
    "s3 with a key in a file": ("s3", {"s3": KEYED | {"secretKeyPath": "/etc/key"}}),
    "gcs": ("gs", {}),
    "azure": ("abfs", {"azure": {"account": "lake", "configDomainSuffix": "example.invalid"}}),
}
LOGS = {
    **{
        name: {"enabled": True, "templateUri": f"http://{name}.invalid/{{{{ .podName }}}}"}
        for name in ("kubernetes", "cloudwatch", "stackdriver")
    },
    "custom": [{"displayName": "Own", "templateUris": ["http://own.invalid"]}],
}


def load(path):
    return Setup.load(Options(["flyte"], (), path))


@pytest.mark.parametrize("store", STORES)
def test_the_charts_files_are_read_for_each_provider(store, tmp_path):
    scheme, config = STORES[store]
    storage = {"provider": store.split()[0], "providerConfig": config}
    values = {"configuration": {"storage": storage, "logging": {"plugins": LOGS}}}
    setup = load(Release(tmp_path, values).mount_config(tmp_path / "config.d"))
    settings = setup.controllers["flyte"].settings
    assert settings.storage.store_for(scheme)
    assert settings.plugins.k8s.default_env_vars["_U_EP_OVERRIDE"] == "flyte-http.flyte:8090"
    if store != "s3 with a key":
        layout = Layout(image="trimtab")
        (tmp_path / "deployed.yaml").write_text(
            files_of(setup, layout, components(setup, layout))["config.yaml"]
        )
        deployed = load(tmp_path / "deployed.yaml").controllers["flyte"].settings
        assert (deployed.plugins, deployed.storage) == (settings.plugins, settings.storage)


def test_every_file_with_a_section_of_the_executors_is_read_unless_it_is_meant_to_be_wrong():
    read, refused = [], {}
    for path in sorted(source().rglob("*.yaml")):
        if path.name.startswith("buf.") or {"templates", "charts"} & set(path.parts):
            continue
        documents = [
            each for each in yaml.safe_load_all(path.read_text()) if isinstance(each, dict)
        ]
        if any(each.keys() & {"executor", "plugins", "storage"} for each in documents):
            try:
                read.append(load(path))
            except ConfigError as error:
                refused[str(path.relative_to(source()))] = str(error)
    print(*refused.values(), sep="\n")
    assert len(read) >= 5
    assert list(refused) == ["flyteplugins/go/tasks/testdata/incorrect-config.yaml"]
