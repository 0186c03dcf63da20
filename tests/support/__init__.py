"""Where the tests find the project and its build."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
BUILD = Path(os.environ.get("PERFSYM_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "perfsym"
TOOLS = BUILD / "tests"
SANITIZED = bool(os.environ.get("PERFSYM_SANITIZE"))
