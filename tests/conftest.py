import gc
import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite(
    *(
        f"tests.{name}"
        for name in ("support", "chaos", "jobset", "ray", "eno", "codeflare", "flyte")
    )
)
pytest_plugins = [
    "trimtab.testing.plugin",
    "tests.support.browser",
    "tests.support.fixtures",
    "tests.support.role_coverage",
    "tests.support.selection",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A developer's own settings must not reach the processes under test.
for name in [name for name in os.environ if name.startswith("TRIMTAB_") or name == "KUBECONFIG"]:
    del os.environ[name]
# The tests start hundreds of processes, and each would compile Trimtab afresh.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_finish():
    """What was imported stays for the whole run, and would only slow down each collection."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def _leaks_warn_promptly():
    """Left to chance, an unclosed socket would fail some test much later, and only in some runs."""
    yield
    gc.collect()
