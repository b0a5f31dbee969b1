from tests.jobset.manifests import needs_upstream
from tests.jobset.samples import Samples


@needs_upstream
class TestSamples(Samples):
    pass
