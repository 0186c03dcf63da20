"""Frames that are worked out from the instructions of code that has no unwind table."""
import pytest

from support import TOOLS
from support.jitdump import JitDump
from support.toolchain import run
from support.unwinder import JIT, JIT_MAP, X86, Unwinder
from support.unwinding import ARCHES, PID, Program, Task, advance, def_cfa, saved_at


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


def test_arm64(unwind):
    p = Program(ARCHES["arm64"])
    task = Task(p).enter(p.root(), p.function("main"))
    # str x30, [sp, #-32]!; add x30, x0, x1; ldr x30, [sp], #32; ret
    task.call(p.add("bare", None, bytes.fromhex("fe0f1ef8 1e00018b fe0742f8 c0035fd6")).start + 8)
    task.sp -= 32
    task.memory[task.sp], task.registers[30] = task.registers[30], 5
    assert unwind(task) == ("bare main start", "whole")


def test_a_thumb_function_that_never_returns_in_a_thread_of_a_stripped_library(unwind):
    p = Program(ARCHES["arm"])
    clone = p.add("starter", None, bytes.fromhex("e047 0127 00df"))  # blx ip; movs r7, #1; svc 0
    worker = p.add("worker", None, bytes.fromhex("10b5 82b0 9847 fde7"))  # push {r4, lr}; sub sp, #8; blx r3; b
    task = Task(p)
    task.sp -= 16
    task.memory[task.sp + 12], task.pc = clone.start + 3, worker.start + 7
    task.enter(p.function("inner")).program.elf().write(unwind.path, strip=True)
    assert unwind(task) == ("[unknown] [unknown] [unknown]", "whole")
    assert unwind.addresses[1:] == [worker.start + 5, clone.start + 1]


def test_a_frame_pointer_that_a_leaf_has_parked_in_a_register_that_was_not_sampled(unwind):
    p = Program(ARCHES["s390x"])
    task = Task(p).enter(p.root())
    # stmg %r11, %r15, 88(%r15); aghi %r15, -176; lgr %r11, %r15; basr %r14, %r1
    framed = p.add("framed", def_cfa(15, 160) + advance(14) + def_cfa(11, 336) + saved_at(14, -48),
                   bytes.fromhex("ebbff0580024 a7fbff50 b90400bf 0de1"))
    task.memory[task.sp + 112], task.pc = task.pc, framed.start + 16
    task.sp -= 176
    task.call(p.add("leaf", b"\x09\x0b\x11").body)  # r11 is in f2
    assert unwind(task) == ("leaf framed start", "whole")


@pytest.mark.parametrize("offset", [4, 10])
def test_a_hook_that_is_not_called_by_the_link_register_is_declined(unwind, offset):
    p = Program(ARCHES["s390x"])
    task = Task(p).enter(p.root(), p.function("main"))
    # aghi %r15, -224; stmg %r14, %r5, 160(%r15); lmg %r14, %r5, 160(%r15); aghi %r15, 224; lgr %r1, %r0; br %r1
    hook = p.add("hook", None, bytes.fromhex("a7fbff20 ebe5f0a00024 ebe5f0a00004 a7fb00e0 b9040010 07f1"))
    task.call(hook.start + offset)
    task.sp -= 224
    task.memory[task.sp + 160] = task.registers[14]
    assert unwind(task) == ("hook", "no unwind data")


def test_the_table_in_a_jitdump(unwind, perfsym):
    p = Program(X86)
    task = Task(p).enter(p.root(), p.function("main"))
    task.call(JIT + 0x10)
    task.sp -= 40
    dump = JitDump()
    cie = dump.pack("2I", 20, 0) + bytes.fromhex("01 7a5200 01 78 10 01 1b 0c0708 9001 0000")
    dump.unwinding(1, cie + dump.pack("2Ii I", 16, 28, -(0x40 + 32), 0x3c) + bytes.fromhex("00 44 0e30"))
    dump.load(2, JIT, "generated", bytes(0x3c))
    path = perfsym.folder / f"jit-{PID}.dump"
    path.write_bytes(dump.data)
    task.program.elf().write(unwind.path)
    task.recording(unwind.path, maps=[(0x40000000, 0x1000, path, "r-x"), JIT_MAP]).write(perfsym.folder / "perf.data")
    text = perfsym.run("script", "-F", "ip,sym", "--debug-dir", perfsym.folder).stdout
    assert text.split()[1::2] == ["generated", "main", "start"]


def compare_with_tables(path, knowledge, stride):
    text = run(TOOLS / "compare_inferred", path, knowledge, stride)
    return {name: int(number) for name, number in map(str.split, text.splitlines())}


@pytest.mark.parametrize("knowledge", ["bounds", "stripped"])
@pytest.mark.parametrize("library, stride", [
    ("libc.so.6", 24), ("/usr/aarch64-linux-gnu/lib/libc.so.6", 24),
    ("/usr/arm-linux-gnueabihf/lib/libubsan.so.1", 4)])
def test_never_disagrees_with_the_tables(library, stride, knowledge):
    path = library if library.startswith("/") else run("gcc", f"-print-file-name={library}").strip()
    counts = compare_with_tables(path, knowledge, stride)
    assert counts["differ"] == 0 and counts["agree"] > 3 * counts["declined"], counts


@pytest.mark.parametrize("knowledge", ["bounds", "stripped"])
def test_never_disagrees_with_the_tables_of_s390x(knowledge):
    counts = compare_with_tables("/usr/s390x-linux-gnu/lib/libc.so.6", knowledge, 24)
    assert counts["differ"] == counts["table_wrong"] == 0 and counts["agree"] > 500, counts


@pytest.mark.parametrize("jump, distance", [("jmp", 2000), ("jne", 20000)])
def test_a_path_does_not_run_on_into_the_cold_part_of_another_function(tmp_path, jump, distance):
    (tmp_path / "code.s").write_text(f"""
        abort: hlt
        .cfi_startproc; .cfi_def_cfa_offset 16; mov %eax, %edi; call abort; .cfi_endproc
        .cfi_startproc; .cfi_def_cfa_offset 48; {jump} body; hlt; .cfi_endproc
        .space {distance}, 0xcc
        .cfi_startproc; sub $40, %rsp; .cfi_def_cfa_offset 48
        body: add $40, %rsp; .cfi_def_cfa_offset 8; ret; .cfi_endproc
        """)
    run("clang", "--target=x86_64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-shared", "code.s", "-o", "code",
        cwd=tmp_path)
    counts = compare_with_tables(tmp_path / "code", "stripped", 1)
    assert counts["differ"] == 0 and counts["agree"] == 4, counts


def compare_arm_assembly(folder, text):
    source, path = folder / "code.s", folder / "code"
    source.write_text(f".syntax unified; .cfi_sections .debug_frame; .thumb; {text}\n")
    run("clang", "--target=armv7a-linux-gnueabihf", "-fuse-ld=lld", "-nostdlib", "-shared", source, "-o", path)
    return compare_with_tables(path, "stripped", 1)


def arm_function(body):
    return f".cfi_startproc; {body}; .cfi_endproc\n"


PUSH = "push {r4, lr}; .cfi_def_cfa_offset 8; .cfi_offset lr, -4"
MOVES = ".rept 16; mov r4, r0; .endr"
MISLEADING_ARM_CODE = {
    "jump_table_by_the_link_register": arm_function(f"{PUSH}; {MOVES}; add lr, r1; bx lr"),
    # The load's second half is `push {lr}`.
    "half_an_instruction_like_a_push": arm_function(f"{PUSH}; {MOVES}; ldr.w r11, [r4, #0x500]; blx r3; udf #0"),
    # The constant is `pop {pc}`.
    "floating_constant_after_a_call": arm_function(
        f"{PUSH}; {MOVES}; vldr s0, 1f; blx r3") + "1: .word 0xbd00bd00",
    "copy_of_the_return_address": arm_function(
        f"{PUSH}; sub sp, #64; .cfi_def_cfa_offset 72; {MOVES}; ldr r2, [sp, #68]; str r2, [sp];"
        "ldr lr, [sp]; add sp, #72; .cfi_def_cfa_offset 0; bx lr"),
    # Read as Thumb, the branch runs on, and the constant jumps over the next function's push.
    "arm_code_before_thumb_code":
        ".arm;" + arm_function("1: bxeq lr; .rept 8; add r0, r0, r1; .endr; b 1b") + ".word 0xe001; .thumb",
}


@pytest.mark.parametrize("text", MISLEADING_ARM_CODE.values(), ids=MISLEADING_ARM_CODE)
def test_misleading_arm_code(tmp_path, text):
    counts = compare_arm_assembly(tmp_path, text + "\n" + arm_function(f"{PUSH}; {MOVES}; pop {{r4, pc}}"))
    assert counts["differ"] == counts["table_wrong"] == 0 and counts["agree"], counts


@pytest.mark.parametrize("body, table_wrong, differ", [
    ("sub sp, #24; .cfi_def_cfa_offset 32; add sp, #16; add sp, #8; .cfi_def_cfa_offset 8", 1, 0),
    ("cbz r0, 1f; pop {r4, pc}; 1: .cfi_def_cfa_offset 0; mov r4, r0; .cfi_def_cfa_offset 8", 1, 0),
    ("mov r4, r0; .cfi_def_cfa_offset 16; mov r4, r0; .cfi_def_cfa_offset 8", 0, 1),
], ids=["step_not_noted", "jump_changes_the_row", "neither"])
def test_the_comparison_excuses_only_a_table_that_contradicts_itself(tmp_path, body, table_wrong, differ):
    counts = compare_arm_assembly(tmp_path, arm_function(f"{PUSH}; {MOVES}; {body}; pop {{r4, pc}}"))
    assert (counts["table_wrong"], counts["differ"]) == (table_wrong, differ)
