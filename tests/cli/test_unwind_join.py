"""Where the copy of the stack ends, the kernel's chain of frame pointers goes on, if the two agree."""
import json
import re

import pytest

from support.jitdump import JitDump
from support.perfdata import USER, Recording
from support.toolchain import run
from support.unwinder import X86, Unwinder
from support.unwinding import PID, Program, Task, def_cfa, saved_at

FRAMED = def_cfa(X86.fp, 16) + saved_at(X86.fp, -16)


@pytest.fixture
def unwind(perfsym):
    return Unwinder(perfsym)


def deep_task(*names):
    """Functions whose name starts with "bare" leave the frame pointer alone."""
    p = Program(X86)
    task = Task(p).enter(p.root())
    for name in names:
        if name.startswith("bare"):
            task.call(p.leaf(name).body)
        else:
            task.enter_with_record(p.add(name, FRAMED).body)
    chain, pointer = [USER, task.pc], task.registers[X86.fp]
    while pointer in task.memory:
        chain.append(task.memory[pointer + 8])
        pointer = task.memory[pointer]
    return task, chain


@pytest.mark.parametrize("leaf", ["leaf", "bare_leaf"])
@pytest.mark.parametrize("copy", [16, 300, 600])
def test_the_chain_goes_on(unwind, leaf, copy):
    task, chain = deep_task("first", "big", "mid", leaf)
    assert unwind(task, copy=copy - copy % 8, callchain=chain) == (f"{leaf} mid big first start", "whole")
    assert unwind.addresses[-1] == chain[-1] - 1


def test_it_stops_at_a_function_whose_caller_it_would_skip(unwind):
    task, chain = deep_task("first", "skipped", "bare", "big", "mid")
    assert unwind(task, copy=304, callchain=chain) == ("mid big bare", "stack copy exhausted")


def test_a_chain_that_disagrees_is_not_used(unwind):
    task, chain = deep_task("first", "big", "mid")
    chain[2] = chain[3]
    assert unwind(task, copy=304, callchain=chain) == ("mid big", "stack copy exhausted")


def test_generated_code_in_a_file_of_any_name(perfsym):
    dump = JitDump()
    dump.load(5, 0x7000, "before")
    dump.load(5, 0x9000, "after")
    (perfsym.folder / "jit-10.dump").write_bytes(dump.data)
    rec = Recording()
    rec.mmap(10, 0x7000, 0x1000, "/dev/shm/code (deleted)", flags=1)
    rec.mmap(10, 0x5000, 0x1000, perfsym.folder / "jit-10.dump")
    rec.mmap(10, 0x9000, 0x1000, "/var/cache/code", flags=1)
    rec.sample(10, 0x7004)
    rec.sample(10, 0x9004)
    rec.write(perfsym.folder / "perf.data")
    assert perfsym.run("script", "-F", "ip,sym", "--debug-dir", ".").stdout.split()[1::2] == ["before", "after"]


GO = """package main
// long c_leaf(long n) { return n * 3; }
import "C"
//go:noinline
func viaC() { C.c_leaf(1) }
func main() { viaC() }
"""
# Stops in C, and prints the registers, the stack, and the chain as the kernel would follow it.
GDB = """break c_leaf
run
python
word = lambda at: int(gdb.parse_and_eval(f"*(unsigned long *){at}"))
pc, sp, fp = (int(gdb.parse_and_eval(f"(unsigned long)${name}")) for name in ("pc", "sp", "rbp"))
chain, at = [pc], fp
while at and len(chain) < 20:
    chain, at = chain + [word(at + 8)], word(at)
print("state", [pc, sp, fp, [word(sp + 8 * n) for n in range(8)], chain])
end
"""


def test_go_crosses_from_c_to_the_goroutine(perfsym):
    folder = perfsym.folder
    (folder / "work.go").write_text(GO)
    (folder / "commands").write_text(GDB)
    run("go", "build", "-ldflags=-w", "-o", folder / "full", folder / "work.go")
    run("strip", folder / "full", "-o", folder / "app")
    text = run("gdb", "-nx", "-batch", "-x", folder / "commands", folder / "full")
    pc, sp, fp, words, chain = json.loads(text.split("state ")[1].splitlines()[0])
    rec = Recording()
    registers = {6: fp, 7: sp, 8: pc}
    rec.event(fields="ip tid time period callchain regs_user stack_user", regs_user=list(registers), stack_user=64)
    code = re.search(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R E", run("readelf", "-lW", folder / "app"))
    offset, start, size = (int(number, 16) for number in code.groups())
    rec.mmap(PID, start, size + -size % 4096, folder / "app", offset=offset)
    rec.sample(PID, pc, [USER, *chain], regs_user=registers, abi=2, stack_user=rec.pack("8Q", *words))
    rec.write(folder / "perf.data")
    sample = json.loads(perfsym.run("script", "--json", "--symfs", "/").stdout)
    assert [frame.get("function") for frame in sample["frames"]][-7:] == [
        "runtime.asmcgocall", "runtime.cgocall", "main._Cfunc_c_leaf", "main.viaC", "main.main", "runtime.main",
        "runtime.goexit"]
    assert "cut" not in sample
