import shutil

import pytest

from tests.flyte.real import needs_isolation


def needs(program):
    absent = pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")
    return [pytest.mark.slow, pytest.mark.external, needs_isolation, absent]
