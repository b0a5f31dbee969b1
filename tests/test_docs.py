import re
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def python_in(page):
    (block,) = re.findall(r"```python\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)
    return block


def test_the_readmes_controller_passes_the_sdk_pages_test(tmp_path):
    (tmp_path / "greeting.py").write_text(python_in("README.md"))
    (tmp_path / "test_greeting.py").write_text(python_in("docs/sdk.md"))
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["trimtab.testing.plugin"]')
    command = [sys.executable, "-m", "pytest", f"--basetemp={tmp_path / 'inner'}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in result.stdout
