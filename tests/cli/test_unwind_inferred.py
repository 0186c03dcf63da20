"""Frames that are worked out from the instructions of code that has no unwind table."""
import pytest

from support import TOOLS
from support.toolchain import run
from support.unwinder import X86, Unwinder
from support.unwinding import Program, Task


@pytest.fixture
def unwind(perfsym):
    return Unwinder(perfsym)


# The code before and after the sampled address, and how many bytes it has put on the stack by then.
X86_FUNCTIONS = {
    "pops": ("53 4154", "415c 5b c3", 16),
    "loops": ("53 48ffcb", "75fb 5b c3", 8),
    "adds": ("4881ec00010000", "c5fdfec1 62f17d48fec1 4881c400010000 c3", 256),
    "calls": ("53", "ffd0 5b c3", 8),
    "jumps_through_the_got": ("53", "5b ff2500000000", 8),
    "never_returns": ("53 4883ec10 90", "ebfd", 24),
    "is_in_its_prologue": ("55", "53 4883ec08 4883c408 5b 5d c3", 8),
    "falls_into_a_neighbour": ("50 90", "ffd0 53 5b c3", 8),
}


def sampled_in(before, after, pushed):
    p = Program(X86)
    task = Task(p).enter(p.root(), p.function("main"))
    bare = p.add("bare", None, bytes.fromhex(before + after).ljust(64, b"\xcc"))
    task.call(bare.start + len(bytes.fromhex(before)))
    task.sp -= pushed
    return task


@pytest.mark.parametrize("function", X86_FUNCTIONS.values(), ids=X86_FUNCTIONS)
def test_x86_64(unwind, function):
    assert unwind(sampled_in(*function)) == ("bare main start", "whole")


def test_a_frame_of_variable_size_is_found_by_its_pointer(unwind):
    task = sampled_in("55 4889e5 4829fc 90", "ebfd", 8)
    task.registers[X86.fp] = task.sp
    task.sp -= 80
    task.memory[task.sp] = task.program.functions[0].body
    assert unwind(task) == ("bare main start", "whole")


def test_a_loop_that_pushes_is_declined(unwind):
    assert unwind(sampled_in("50 ffc9", "75fb ffe0", 8)) == ("bare", "no unwind data")


def test_a_result_must_follow_a_call(unwind):
    task = sampled_in(*X86_FUNCTIONS["pops"])
    task.memory[task.sp + 16] += 2
    assert unwind(task) == ("bare", "no unwind data")


def compare_with_tables(path, knowledge, stride):
    text = run(TOOLS / "compare_inferred", path, knowledge, stride)
    return {name: int(number) for name, number in map(str.split, text.splitlines())}


@pytest.mark.parametrize("knowledge", ["bounds", "stripped"])
def test_never_disagrees_with_the_tables_of_libc(knowledge):
    counts = compare_with_tables(run("gcc", "-print-file-name=libc.so.6").strip(), knowledge, 16)
    assert counts["differ"] == 0 and counts["agree"] > 10 * counts["declined"], counts
