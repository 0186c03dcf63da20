"""A frame pointer is followed only by the function that set it: a stack ends sooner than it skips a caller."""
import pytest

from support.unwinder import JIT, JIT_MAP, X86, Unwinder, arches, framed_function
from support.unwinding import ARCHES, Program, Task

TOP, MID, LEAF = JIT + 0x120, JIT + 0x220, JIT + 0x320


@pytest.fixture
def unwind(perfsym):
    return Unwinder(perfsym)


def push(task, value):
    task.sp -= task.arch.word
    task.memory[task.sp] = value


def in_framed_function(p):
    start, main, framed = p.root(), p.function("main"), framed_function(p, "framed")
    return Task(p).enter(start, main).enter_with_record(framed.body)


@arches()
def test_a_leaf_that_leaves_the_pointer_alone(unwind, arch):
    p = Program(arch)
    task = in_framed_function(p)
    task.call(p.add("bare", None).body + 4)
    if not arch.link:
        push(task, 0x77)
    assert unwind(task) == ("bare", "no unwind data")


@arches(lambda arch: arch.record)
def test_a_caller_that_leaves_the_pointer_alone(unwind, arch):
    p = Program(arch)
    task = in_framed_function(p)
    returning = task.pc
    task.call(p.add("bare", None).body)
    push(task, returning if arch.link else 0x77)
    push(task, 0x77)
    assert unwind(task.enter(p.function("inner"))) == ("inner bare", "no unwind data")


def call_directly(caller, callee):
    caller.code = (b"\xe8" + (callee.start - caller.body).to_bytes(4, "little", signed=True)).rjust(32, b"\0")


def test_a_direct_call_vouches_for_a_return_address_on_top(unwind):
    p = Program(X86)
    task = in_framed_function(p)
    framed, bare = p.functions[-1], p.add("bare", None)
    call_directly(framed, bare)
    task.call(bare.body)
    assert unwind(task) == ("bare framed main start", "whole")


# Calls that return 32 bytes into a function, of the start of the one before it.
@pytest.mark.parametrize("name, call", [
    ("x86-64", "e8a0ffffff"), ("arm64", "e9ffff97"), ("riscv64", "eff05ffa"), ("riscv64", "97000000e78080fa")])
@pytest.mark.parametrize("direct", [True, False])
def test_a_direct_call_outweighs_a_dead_return_address(unwind, name, call, direct):
    p = Program(ARCHES[name])
    start, bare, main = p.root(), p.add("bare", None), framed_function(p, "main")
    if direct:
        main.code = bytes.fromhex(call).rjust(32, b"\0")
    task = Task(p).enter(start).enter_with_record(main.body).enter_with_record(bare.body)
    task.memory[task.sp + 64] = start.body
    expected = ("inner bare main start", "whole") if direct else ("inner bare", "no unwind data")
    assert unwind(task.enter(p.function("inner"))) == expected


@pytest.mark.parametrize("code, stack", [("ffe0", "[unknown] main start"), ("c3", "[unknown]")],
                         ids=["jumps on", "returns"])
def test_generated_code_behind_a_direct_call_needs_a_tail_call(unwind, code, stack):
    p = Program(X86)
    start, dispatch, main = p.root(), p.add("dispatch", b"", bytes.fromhex(code * 64)[:64]), p.function("main")
    call_directly(main, dispatch)
    assert unwind(Task(p).enter(start, main).enter_with_record(LEAF), maps=[JIT_MAP])[0] == stack


def in_generated_code(arch=X86):
    p = Program(arch)
    return Task(p).enter(p.root(), framed_function(p, "main")).enter_with_record(TOP).enter_with_record(MID)


@arches()
def test_generated_code_before_its_prologue(unwind, arch):
    task = in_generated_code(arch)
    task.call(LEAF)
    assert unwind(task, maps=[JIT_MAP]) == ("[unknown]", "generated code")


@pytest.mark.parametrize("shift, distance, stack", [
    (0, 1 << 20, "[unknown] " * 3 + "main start"), (8, 1 << 20, "[unknown]"), (0, 0, "[unknown]")],
    ids=["aligned", "unaligned", "perhaps the interpreter's own"])
def test_javas_alignment_vouches_for_a_return_address_on_top(unwind, shift, distance, stack):
    task = in_generated_code()
    task.sp -= shift
    task.call(LEAF + distance)
    maps = [(0x50000000, 0x1000, "/jdk/libjvm.so", "r-x"), (JIT, 2 << 20, "//anon", "rwx")]
    assert unwind(task, maps=maps)[0] == stack


def test_javas_frame_pointer_is_not_followed_while_it_may_be_half_set(unwind):
    task = in_generated_code()
    task.call(LEAF)
    task.sp -= 24
    task.registers[X86.fp], task.memory[task.sp + 8] = task.sp, TOP
    assert unwind(task, maps=[(0x50000000, 0x1000, "/jdk/libjvm.so", "r-x"), JIT_MAP])[0] == "[unknown]"


def test_generated_code_that_has_only_pushed_the_pointer(unwind):
    task = in_generated_code()
    task.call(LEAF)
    push(task, task.registers[X86.fp])
    assert unwind(task, maps=[JIT_MAP]) == ("[unknown]", "generated code")


def test_generated_code_that_keeps_no_frame_pointers(unwind):
    task = in_generated_code()
    task.call(LEAF)
    push(task, task.registers[X86.fp])
    task.sp -= 32
    task.enter(task.program.function("runtime"))
    assert unwind(task, maps=[JIT_MAP]) == ("runtime [unknown]", "generated code")


def test_an_interpreter_that_has_popped_its_return_address(unwind):
    task = in_generated_code()
    task.registers[0], task.pc = task.pc, LEAF
    assert unwind(task, maps=[JIT_MAP]) == ("[unknown]", "generated code")


def test_dead_return_addresses_in_generated_frames_are_passed(unwind):
    task = in_generated_code()
    task.memory.update({task.sp + 24: LEAF, task.sp + 40: task.program.functions[0].body})
    assert unwind(task, maps=[JIT_MAP]) == ("[unknown] [unknown] main start", "whole")
