import pytest

pytest.register_assert_rewrite("tests.codeflare.scenarios", "tests.codeflare.site")
