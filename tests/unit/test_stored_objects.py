"""What `install`, `uninstall` and `migrate` make of an API server that says no."""

from types import SimpleNamespace

import pytest

from examples import database
from examples.database import AlphaDatabase, Database
from trimtab import ApiError, merged
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError, NotFound
from trimtab.install import manifests, migration
from trimtab.install.conversions import refuse_stranding, refuse_unconvertible
from trimtab.kube.crd import crd_for

NAME = Database.kind.resource


@pytest.fixture(scope="module")
def setup():
    return Setup.load(Options(load=[database.__file__]))


def installed(setup):
    (crd,) = manifests(setup, crds_only=True)
    return crd.to_json() | {"status": {"storedVersions": ["v1alpha1", "v1"]}}


def test_objects_that_may_not_be_listed_are_not_taken_to_convert(setup):
    def tried(status, *allowed):
        def pages(kind):
            raise ApiError("no", status)

        api = SimpleNamespace(get=lambda kind, key: installed(setup), pages=pages)
        return "".join(refuse_unconvertible(api, setup, allowed))

    with pytest.raises(ConfigError, match="you need to list them"):
        tried(403)
    assert "could not all be tried" in tried(403, NAME)
    assert "could not all be tried" in tried(500)


def test_someone_elses_crd_is_neither_changed_nor_left_without_its_converter():
    with pytest.raises(ConfigError, match="someone else's CRD"):
        refuse_stranding([crd_for([Database])])


def test_a_404_for_an_object_that_exists_is_no_migration(setup):
    crd = merged(installed(setup), {"metadata": {"uid": "1", "generation": 1}})
    old = AlphaDatabase(metadata={"name": "db", "namespace": "a"}, spec={"size": 3}).to_json()
    old["spec"]["engine"] = "valkey"

    def patch(*_, **__):
        raise NotFound("it is not served", 404)

    bodies = {"CustomResourceDefinition/v1": crd, "Database/v1alpha1": old}
    api = SimpleNamespace(
        get=lambda k, _: bodies.get(f"{k.name}/{k.version}"),
        request=lambda *_, **__: {"items": [old], "metadata": {}},
        patch=patch,
    )
    first, last = migration.migrate(api, setup.versions[NAME])
    assert (first.text, last.is_failure) == ("Database a/db: it is not served", True)
