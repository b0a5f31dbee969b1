import pytest

from tests.jobset.manifests import needs_upstream
from tests.jobset.samples import Samples


@pytest.mark.slow
@needs_upstream
class TestSamples(Samples):
    pass
