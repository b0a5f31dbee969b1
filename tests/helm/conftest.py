import pytest

from tests.helm.support import VERSIONS, Helm, chart_of


@pytest.fixture(scope="session", params=VERSIONS)
def each_helm(request, tmp_path_factory):
    return Helm(request.param, tmp_path_factory.mktemp("helm"))


@pytest.fixture(scope="session")
def helm(tmp_path_factory):
    return Helm("helm4", tmp_path_factory.mktemp("helm"))


@pytest.fixture(scope="session")
def chart(tmp_path_factory):
    return chart_of(tmp_path_factory.mktemp("jobset"), ["jobset"])
