"""Runs perfsym on the made-up tasks of `support.unwinding`."""
import re

import pytest

from support import TOOLS
from support.toolchain import run
from support.unwinding import ARCHES, FRAME_SIZE, def_cfa, saved_at

JIT = 0x30000000
JIT_MAP = (JIT, 0x1000, "//anon", "rwx")
X86 = ARCHES["x86-64"]


def arches(wanted=lambda arch: True):
    chosen = {name: arch for name, arch in ARCHES.items() if wanted(arch)}
    return pytest.mark.parametrize("arch", chosen.values(), ids=chosen)


class Unwinder:
    def __init__(self, perfsym):
        self.perfsym, self.path = perfsym, perfsym.folder / "app"

    def __call__(self, task, *flags, elf=None, **options):
        """The names of the frames, and how the stack ends. The fast and plain ways must agree."""
        if not self.path.exists():
            (elf or task.program.elf()).write(self.path)
        data = task.recording(self.path, **options).write(self.perfsym.folder / "perf.data")
        self.done = self.perfsym.run("script", "-F", "ip,sym", *flags)
        frames = [line.split() for line in self.done.stdout.splitlines() if line.strip()]
        self.addresses = [int(addr, 16) for addr, _ in frames]
        counts = run(TOOLS / "compare_paces", data, env=self.perfsym.env)
        assert "differing: 0" in counts
        return " ".join(name for _, name in frames), "".join(re.findall(r"(.*): 1", counts))


def framed_function(p, name):
    """Keeps a frame pointer, and has rules."""
    if p.arch.back_chain:
        bias = p.arch.cfa_bias
        return p.add(name, def_cfa(p.arch.sp, FRAME_SIZE + bias)
                     + saved_at(p.arch.return_column, p.arch.back_chain - bias))
    register, next_at, return_at = p.arch.record
    word = p.arch.word
    return p.add(name, def_cfa(p.arch.sp, FRAME_SIZE) + saved_at(p.arch.return_column, -word)
                 + saved_at(register, next_at - return_at - word))
