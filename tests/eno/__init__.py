import pytest

pytest.register_assert_rewrite("tests.eno.driver", "tests.eno.scenarios", "tests.eno.traps")
