"""The shape of the source."""
import collections
import re

from support import BUILD, ROOT
from support.toolchain import run


def test_includes_point_one_way():
    """Each folder includes only those before it in the table of docs/architecture.md."""
    layers = re.findall(r"^\| `src/(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert sorted(layers) == sorted(folder.name for folder in (ROOT / "src").iterdir())
    for index, layer in enumerate(layers):
        for path in (ROOT / "src" / layer).rglob("*.[ch]"):
            included = set(re.findall(r'^#include "(\w+)/', path.read_text(), re.M))
            assert included <= set(layers[:index + 1]), path


def test_no_function_is_defined_twice():
    """A linker takes whichever it meets first in a static library, and says nothing."""
    symbols = run("nm", *BUILD.glob("libpsym_*.a"))
    counts = collections.Counter(re.findall(r" T (\w+)", symbols))
    assert {name for name in counts if counts[name] > 1} == set() and "psym_session_run" in counts


def test_no_structure_of_a_header_is_defined_twice():
    headers = "".join(path.read_text() for path in (ROOT / "src").rglob("*.h"))
    counts = collections.Counter(re.findall(r"\bstruct (psym_\w+) \{", headers))
    assert {name for name in counts if counts[name] > 1} == set() and "psym_profile" in counts
