import pytest

from tests.takeover.rival import Rival


@pytest.fixture
def rival(cluster):
    """For a Lease that is named like the test's namespace, and by default is in it."""
    made = []

    def rival(namespace=cluster.namespace, **options):
        made.append(Rival(cluster.api, namespace, cluster.namespace, **options))
        return made[-1]

    yield rival
    for each in made:
        each.die()


@pytest.fixture
def elect(launch, cluster):
    """Starts alpha under that Lease, as an installation of its own."""

    def elect(roles=("watch", "worker"), **election):
        election = {"names": [cluster.namespace], "retry_period": 0.2, **election}
        alpha = {"leader_election": election}
        return launch(roles=roles, installation=cluster.namespace, alpha=alpha)

    return elect


@pytest.fixture
def trimtab(cli):
    return lambda rig, *words: cli(rig, *words, TRIMTAB_INSTALLATION=rig.setup.config.installation)
