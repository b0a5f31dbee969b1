"""`python -I FOLDER` runs the executor in place, where pods can see this Python."""

import importlib
import sys
from pathlib import Path

folder = Path(__file__).parent
sys.path[:] = [*sys.path[1:], str(folder.parent)]
importlib.import_module(f"{folder.name}.executor").main()
