"""Stacks from registers and a stack copy, on every architecture."""
import json
import re

import pytest

from support.elfwriter import ET_EXEC
from support.perfdata import KERNEL, USER, Recording
from support.toolchain import run
from support.unwinder import JIT, JIT_MAP, X86, Unwinder, arches, framed_function
from support.unwinding import (ARCHES, DEREF, FRAME_SIZE, LOAD_ADDRESS, STACK_TOP, Program, Task, advance, block, breg,
                               cfa_expression, def_cfa, leb, saved_at, saved_at_expression)


@pytest.fixture
def unwind(perfsym):
    return Unwinder(perfsym)


def plain_task(arch):
    p = Program(arch)
    return Task(p).enter(p.root(), p.function("main"), p.function("sized", base=arch.fp), p.function("inner"),
                         p.leaf("leaf"))


PLAIN = "leaf inner sized main start", "whole"


@arches()
def test_callers_are_printed_before_their_return_address(unwind, arch):
    task = plain_task(arch)
    assert unwind(task) == PLAIN
    leaf, *callers = task.program.functions[::-1]
    assert unwind.addresses == [leaf.body] + [caller.body - 1 for caller in callers]
    assert unwind.done.stderr == ""


@pytest.mark.parametrize("name", ["x86-64", "arm", "s390x"])
@pytest.mark.parametrize("tables, header", [
    (".eh_frame", None), (".eh_frame", "unsorted"), (".eh_frame", "misleading"), (".eh_frame", "empty"),
    (".debug_frame", None), (".debug_frame64", None)])
def test_every_kind_of_table(unwind, name, tables, header):
    task = plain_task(ARCHES[name])
    assert unwind(task, elf=task.program.elf(tables, header)) == PLAIN


def test_eh_frame_is_found_without_its_section(unwind):
    task = plain_task(X86)
    elf = task.program.elf()
    elf.sections[-1].name = ".renamed"
    assert unwind(task, elf=elf) == PLAIN


def test_debug_frame_in_a_separate_file(unwind, perfsym):
    task = plain_task(X86)
    debug = perfsym.home / ".debug/.build-id/11" / ("11" * 19) / "debug"
    task.program.elf(".debug_frame").write(debug, debug_only=True)
    task.program.elf(tables=None).write(unwind.path, strip=True)
    assert unwind(task) == PLAIN


@arches()
def test_frames_found_by_another_saved_register(unwind, arch):
    p = Program(arch)
    task = Task(p).enter(p.root(), p.function("first", base=arch.spare), p.function("between"),
                         p.function("second", base=arch.spare), p.function("inner"), p.leaf("leaf"))
    assert unwind(task) == ("leaf inner second between first start", "whole")


@arches()
def test_a_sample_before_the_prologue(unwind, arch):
    p = Program(arch)
    task = Task(p).enter(p.root(), p.function("main"))
    task.call(p.function("fresh").start + 4)
    assert unwind(task) == ("fresh main start", "whole")


def test_a_caller_without_a_frame(unwind):
    """As the C library calls the vdso on ppc64."""
    p = Program(ARCHES["ppc64le"])
    task = Task(p).enter(p.root(), p.function("main"))
    task.memory[task.sp + 16] = task.pc
    task.call(p.add("wrapper", saved_at(65, 16)).body)
    assert unwind(task.enter(p.function("vdso"))) == ("vdso wrapper main start", "whole")


def test_a_register_that_the_epilogue_has_popped(unwind):
    p = Program(X86)
    task = Task(p).enter(p.root(), p.function("sized", base=X86.fp))
    task.call(p.add("leaving", saved_at(X86.fp, -16)).body)
    assert unwind(task) == ("leaving sized start", "whole")


def test_a_last_call_belongs_to_its_own_function(unwind):
    p = Program(X86)
    start, dying, _, leaf = p.root(), p.function("dying"), p.leaf("next"), p.leaf("leaf")
    task = Task(p).enter(start, dying)
    task.pc = dying.start + 64
    assert unwind(task.enter(leaf)) == ("leaf dying start", "whole")


def test_remembered_rules_come_back(unwind):
    p = Program(X86)
    body = def_cfa(X86.sp, FRAME_SIZE) + p.saves()
    twice = p.add("twice", body + advance(4) + b"\x0a" + def_cfa(X86.sp, 8) + b"\xc6" + advance(4) + b"\x0b")
    task = Task(p).enter(p.root(), p.function("sized", base=X86.fp), twice)
    assert unwind(task) == ("twice sized start", "whole")


@pytest.mark.parametrize("offset, pushed", [(0, 0), (6, 0), (11, 8)])
def test_plt_stub(unwind, offset, pushed):
    p = Program(X86)
    # What linkers write: rsp + 8 + (((rip & 15) >= 11) << 3)
    stub = p.add("stub", cfa_expression(bytes.fromhex("770880003f1a3b2a332422")))
    task = Task(p).enter(p.root(), p.function("main"))
    task.call(stub.start + 16 + offset)
    task.sp -= pushed
    assert unwind(task) == ("stub main start", "whole")


@pytest.mark.parametrize("name", ["x86-64", "i386"])
def test_realigned_stack(unwind, name):
    arch = ARCHES[name]
    p = Program(arch)
    aligned = p.add("aligned",
                    cfa_expression(breg(arch.fp, -8) + DEREF)
                    + saved_at_expression(arch.fp, breg(arch.fp, 0)))
    task = Task(p).enter(p.root(), p.function("sized", base=arch.fp))
    top = task.call(aligned.body)
    pointer = (top - 128) & -64
    task.memory.update({pointer: task.registers[arch.fp], pointer - 8: top})
    task.registers[arch.fp], task.sp = pointer, pointer - 64
    assert unwind(task.enter(p.function("inner"))) == ("inner aligned sized start", "whole")


# Each leaves 1 on the stack.
ONES = {
    "constants": "0901 0a0400 22 0dfcffffff 22", "signed": "117f 19", "negation": "31 1f 20 31 22",
    "division": "1179 117a 1b", "remainder": "37 33 1d", "product": "33 32 1e 35 1c",
    "shift": "117f 34 26 1f", "logical_shift": "38 33 25", "bits": "33 36 21 36 27",
    "comparison": "117f 30 2d", "swap": "30 31 16 1c",
    "rot": "35 33 31 17 13 13", "pick": "31 30 30 1502 16 13 16 13 16 13", "over": "31 30 14 1e 22",
    "skip": "31 2f0100 30", "loop": "35 31 1c 12 31 2e 28f8ff 96",
}


@pytest.mark.parametrize("name", ["x86-64", "arm"])
def test_expression_operations(unwind, name):
    arch = ARCHES[name]
    p = Program(arch)
    task = Task(p).enter(p.root())
    for key, one in ONES.items():
        size = bytes.fromhex(one) + b"\x10" + leb(FRAME_SIZE) + b"\x1e"
        task.enter(p.add(key, cfa_expression(breg(arch.sp, 0) + size + b"\x22") + p.saves()))
    assert unwind(task) == (" ".join(f.name for f in p.functions[::-1]), "whole")


@pytest.mark.parametrize("rules", [
    cfa_expression(bytes.fromhex("2ffdff")), cfa_expression(bytes.fromhex("30301b")), cfa_expression(b"\x22"),
    cfa_expression(b"\x30" * 100), b"\x0a" * 100, b"\x0b", b"\x1f\x01", def_cfa(X86.sp, 0), b"\x08\x10",
    b"\x16\x10" + block(breg(16, 0)) + def_cfa(X86.sp, 0),
], ids="loop division underflow overflow remembering restoring unknown standstill same_pc own_pc".split())
def test_senseless_rules_end_the_stack(unwind, rules):
    p = Program(X86)
    task = Task(p).enter(p.root(), p.add("odd", rules), p.leaf("leaf"))
    assert unwind(task) == ("leaf odd", "no unwind data")


def interrupted_task(p):
    """Stands at the first byte of a leaf, where looking one byte back would go wrong."""
    start, main, victim = p.root(), p.function("main"), p.leaf("victim")
    task = Task(p).enter(start, main)
    task.call(victim.start)
    return task


@arches(lambda arch: arch.sigreturn)
def test_signal_trampoline_without_rules(unwind, arch):
    p = Program(arch)
    task = interrupted_task(p)
    interrupted = task.pc
    p.add("padding", None)
    trampoline = p.add("trampoline", None, code=bytes.fromhex(arch.sigreturn[0]))
    task.signal(trampoline.start, arch.sigreturn[1:])
    returning = task.sp
    assert unwind(task.enter(p.function("handler"))) == ("handler trampoline victim main start", "whole")
    assert unwind.addresses[1:3] == [trampoline.start, interrupted]
    task.sp = returning
    for task.pc in trampoline.start, trampoline.start + len(trampoline.code):
        assert unwind(task) == ("trampoline victim main start", "whole")


@arches()
def test_signal_trampoline_with_rules(unwind, arch):
    p = Program(arch)
    task = interrupted_task(p)
    rules = cfa_expression(breg(arch.sp, 8) + DEREF + b"\x23" + leb(arch.cfa_bias))
    rules += saved_at_expression(arch.pc_column, breg(arch.sp, 0))
    if arch.link:
        rules += saved_at_expression(arch.return_column, breg(arch.sp, 16))
    trampoline = p.add("trampoline", rules, signal=True)
    task.signal(trampoline.start + 4, (0, 8, 16 if arch.link else None)).enter(p.function("handler"))
    assert unwind(task) == ("handler trampoline victim main start", "whole")


@pytest.mark.parametrize("signature", [0x002d << 48, 0x3579 << 39], ids=["48 bits", "39 bits"])
def test_signed_return_addresses(unwind, signature):
    p = Program(ARCHES["arm64"])
    task = Task(p).enter(p.root())
    for function in p.function("outer"), p.function("inner"), p.leaf("leaf"):
        function.rules = b"\x2d" + function.rules
        task.pc |= signature
        task.enter(function)
    assert unwind(task) == ("leaf inner outer start", "whole")
    assert max(unwind.addresses) < 2 * LOAD_ADDRESS


@arches()
def test_generated_code_is_passed_by_frame_pointer(unwind, arch):
    p = Program(arch)
    task = Task(p).enter(p.root(), p.function("main"))
    engine, builtin = framed_function(p, "engine"), p.add("builtin", None)
    runtime = framed_function(p, "runtime")
    for body in engine.body, JIT + 0x20, JIT + 0x40, builtin.body, JIT + 0x60, runtime.body:
        task.enter_with_record(body)
    assert unwind(task, maps=[JIT_MAP]) == (
        "runtime [unknown] builtin [unknown] [unknown] engine main start", "whole")


@pytest.mark.parametrize("fault", ["null", "unaligned", "below", "far", "no call", "data", "unmapped"])
def test_a_false_frame_pointer_adds_no_frame(unwind, fault):
    p = Program(X86)
    main = p.function("main")
    task = Task(p).enter(p.root(), main).enter_with_record(JIT + 0x20)
    pointer = task.registers[X86.fp]
    pointers = {"null": 0, "unaligned": pointer + 1, "below": task.sp - 16, "far": pointer + 2**40}
    returns = {"no call": main.body + 8, "data": STACK_TOP - 8, "unmapped": 0x9000}
    task.registers[X86.fp] = pointers.get(fault, pointer)
    task.memory[pointer + 8] = returns.get(fault, main.body)
    stack = (STACK_TOP - 0x8000, 0x8000, "[stack]", "rw-")
    assert unwind(task, maps=[JIT_MAP, stack]) == ("[unknown]", "generated code")


@pytest.mark.parametrize("root", ["entry", "__clone", "runtime.goexit.abi0", "null"])
def test_roots_that_no_rule_marks(unwind, root):
    p = Program(X86)
    first = p.add(root, None) if root in ("entry", "__clone") else p.function(root)
    p.entry = first.addr if root == "entry" else 0
    task = Task(p)
    task.pc = 0 if root == "null" else first.body + 8
    task.enter(first, p.function("main"))
    elf = p.elf(".debug_frame")
    elf.type = ET_EXEC
    assert unwind(task, elf=elf) == (f"main {root}", "whole")


def test_the_entry_point_of_a_vdso_is_no_root(unwind):
    task = plain_task(ARCHES["i386"])
    task.program.entry = task.program.functions[-1].addr
    assert unwind(task) == PLAIN


def test_a_coroutine_is_whole_at_its_planted_return_address(unwind):
    p = Program(X86)
    p.function("neighbour")
    task = Task(p)
    task.pc = p.leaf("__start_context").start
    assert unwind(task.enter(p.function("coroutine"))) == ("coroutine __start_context", "whole")


def test_stale_frames_under_gos_system_stack_are_not_taken(unwind):
    p = Program(X86)
    task = Task(p).enter(p.root(), p.function("stale"), p.function("runtime.systemstack.abi0"), p.leaf("gc"))
    assert unwind(task, elf=p.elf(".debug_frame")) == ("gc runtime.systemstack.abi0", "goroutine stack")


@arches()
def test_a_short_copy_says_what_would_do(unwind, arch):
    assert unwind(plain_task(arch), copy=512) == ("leaf inner sized", "stack copy exhausted")
    assert int(re.search(r"--call-graph dwarf,(\d+)", unwind.done.stderr)[1]) > 512


def test_an_empty_copy_still_has_its_leaf(unwind):
    assert unwind(plain_task(X86), filled=0) == ("leaf", "stack not copied")


def test_a_copy_that_the_kernel_did_not_fill(unwind):
    assert unwind(plain_task(X86), filled=512) == ("leaf inner sized", "untouched page")


def test_a_handler_on_a_stack_of_its_own(unwind):
    p = Program(X86)
    task = interrupted_task(p)
    p.add("padding", None)
    trampoline = p.add("trampoline", None, code=bytes.fromhex(X86.sigreturn[0]))
    task.signal(trampoline.start, X86.sigreturn[1:])
    context = task.sp
    task.enter(p.function("handler"))
    assert unwind(task, copy=context + 512 - task.sp) == ("handler trampoline victim", "stack copy exhausted")
    task.memory[context + X86.sigreturn[2]] += 1 << 30
    assert unwind(task) == ("handler trampoline victim", "signal stack")


def test_code_in_no_map_is_not_a_missing_file(unwind):
    task = plain_task(X86)
    task.call(0x9000)
    assert unwind(task) == ("[unknown]", "unmapped code")


@pytest.mark.parametrize("kernel, user, cut", [(0, 126, False), (0, 127, True), (27, 100, True), (0, 128, False)])
def test_a_chain_as_long_as_the_kernels_limit(perfsym, kernel, user, cut):
    rec = Recording()
    rec.sample(7, 0x1000, [KERNEL, *[0xffffffff81000010] * kernel, USER, *[0x1000] * user])
    rec.write(perfsym.folder / "perf.data")
    assert ("cut" in json.loads(perfsym.run("script", "--json").stdout)) == cut
    assert ("[truncated]" in perfsym.run("export").stdout) == cut


def test_a_missing_object_ends_the_stack(unwind):
    p = Program(X86)
    task = Task(p).enter(p.root()).enter_with_record(JIT + 0x20).enter(p.function("callback"))
    library = (JIT, 0x1000, "/no/such/library.so", "r-x")
    assert unwind(task, maps=[library]) == ("callback [unknown]", "object missing")


def test_the_limit_is_no_cut(unwind):
    assert unwind(plain_task(X86), "--max-stack", 2)[0] == "leaf inner"
    assert unwind.done.stderr == ""


def test_user_frames_follow_the_kernels_once(unwind):
    task = plain_task(X86)
    chain = [KERNEL, 0xffffffff81000010, USER, task.pc, 0x1234]
    assert unwind(task, callchain=chain)[0] == "[unknown] " + PLAIN[0]


# Each function's directives, the size of its frame, and where in that the return address is.
EXIDX = {
    "pushes": (".save {r4-r7, lr}\n.pad #12", 32, 28),
    "scattered": (".save {r0, r2}\n.save {r4, r9, lr}", 20, 8),
    "large": (".save {r4, lr}\n.pad #2048", 2056, 2052),
    "floating": (".save {r4, lr}\n.vsave {d8-d9}\n.vsave {d16-d18}\n.vsave {d0}\n.pad #8", 64, 60),
    "catching": (".personality pushes\n.save {r4, lr}\n.pad #8", 16, 12),
}


def link_thumb(path, functions):
    """Each function takes 64 bytes. Returns their addresses."""
    source = ".thumb\n.globl _start\n.weak __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1\n" + "".join(
        f".balign 64\n.type {name}, %function\n{name}:\n.fnstart\n{text}\n.fnend\n.size {name}, 64\n"
        for name, text in functions.items())
    command = ("clang --target=armv7-linux-gnueabihf -mfpu=neon -fuse-ld=lld -nostdlib -static -xassembler - "
               "-Wl,-z,separate-code,-z,max-page-size=4096,--build-id=0x" + "11" * 20)
    run(*command.split(), "-o", path, input=source)
    return {name: LOAD_ADDRESS + 0x1000 + 64 * n for n, name in enumerate(functions)}


def test_exidx(unwind):
    functions = {"_start": ".cantunwind", "sized": ".save {r7, lr}\n.setfp r7, sp", "opaque": ".cantunwind",
                 **{name: directives for name, (directives, *_) in EXIDX.items()}}
    starts = link_thumb(unwind.path, {name: text + "\nnop\nblx r3\nblx r3"
                                      for name, text in functions.items()})
    body = {name: start + 4 for name, start in starts.items()}
    task = Task(Program(ARCHES["arm"]))
    task.sp -= 8
    task.memory.update({task.sp: 0, task.sp + 4: body["_start"] | 1})
    task.registers[7], task.pc = task.sp, body["sized"]
    task.sp -= 40
    for name, (_, size, return_at) in EXIDX.items():
        task.sp -= size
        task.memory[task.sp + return_at], task.pc = task.pc | 1, body[name]
        if name == "pushes":
            task.memory[task.sp + return_at - 4], task.registers[7] = task.registers[7], 0
    callers = " ".join([*EXIDX][::-1]) + " sized _start"
    assert unwind(task) == (callers, "whole")

    task.pc = body["opaque"]
    assert unwind(task) == ("opaque", "no unwind data")


@pytest.mark.parametrize("mode", [".thumb", ".arm"])
def test_exidx_in_prologue_and_epilogue(unwind, mode):
    wide = ".w" * (mode == ".thumb")
    steps = [("push {r4, lr}", 8), ("vpush {d8}", 8), ("sub sp, sp, #1024", 1024), ("sub sp, #8", 8),
             ("bl _start", 0), ("add sp, #8", -8), ("add sp, sp, #1024", -1024), ("vpop {d8}", -8),
             (f"pop{wide} {{r4, lr}}", -8), ("bx lr", 0)]
    text = f"{mode}\n.save {{r4, lr}}\n.vsave {{d8}}\n.pad #1032\n" + "\n".join(step for step, _ in steps)
    starts = link_thumb(unwind.path, {"_start": ".cantunwind\nnop\nblx r3\nnop",
                                      "edges": text + "\nbx lr" * 3})
    task = Task(Program(ARCHES["arm"]))
    task.pc = task.memory[task.sp - 4] = starts["_start"] + 5
    task.call(starts["edges"])
    for step, pushed in steps:
        assert unwind(task) == ("edges _start", "whole"), step
        task.sp -= pushed
        task.pc += 2 if wide and step.endswith(("#8", "push {r4, lr}")) else 4
        task.registers[14] = starts["_start"] + 5 if step.startswith("pop") else 0
