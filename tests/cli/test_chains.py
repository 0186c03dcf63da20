"""Stacks from the call chains that the kernel records."""
import pytest

from support.perfdata import (BRANCH_CALL_STACK, GUEST, GUEST_KERNEL, GUEST_USER, HV, KERNEL, USER, USER_DEFERRED,
                              Recording)
from support.unwinding import ARCHES, FUNCTION_SIZE, LOAD_ADDRESS, PID, TEXT, Program, def_cfa, saved_at

KERNEL_TEXT = 0xffffffff81000000
KERNEL_NAMES = "_text handler asm_sysvec_call_function before victim __pfx_padded padded ret_from_fork _etext"
KERNEL_SYMBOLS = {name: KERNEL_TEXT + 0x100 * n for n, name in enumerate(KERNEL_NAMES.split())}


def frames(perfsym, program, chain, *flags, ip=None, event=None, **fields):
    """Each as "symbol+offset"."""
    arch, folder = program.arch, perfsym.folder
    (folder / "kallsyms").write_text("".join(f"{addr:x} T {name}\n" for name, addr in KERNEL_SYMBOLS.items()))
    rec = Recording(arch.uname, arch.big_endian)
    rec.event(fields=" ".join(["ip tid time period callchain", *fields]), **event or {})
    rec.mmap(-1, KERNEL_TEXT, 0x1000, "[kernel.kallsyms]_text", offset=KERNEL_TEXT, mode="kernel")
    path = program.elf().write(folder / "app")
    rec.mmap(PID, LOAD_ADDRESS + TEXT, 0x1000, path, offset=TEXT, build_id="11" * 20)
    rec.sample(PID, ip or chain[1], chain, **fields)
    rec.write(folder / "perf.data")
    text = perfsym("script", "-F", "ip,sym,symoff", "--kallsyms", "kallsyms", *flags)
    return " ".join(line.split()[1] for line in text.splitlines() if line.strip())


@pytest.fixture
def program():
    program = Program(ARCHES["x86-64"])
    for name in "leaf", "dying", "next", "__restore_rt":
        program.function(name)
    return program


def test_callers_are_looked_up_before_their_return_address(perfsym, program):
    _, dying, following, restorer = program.functions
    chain = [KERNEL, KERNEL_SYMBOLS["handler"], KERNEL_SYMBOLS["victim"],
             USER, dying.start, following.start, restorer.start]
    assert frames(perfsym, program, chain) == (
        f"handler+0x0 before+0x100 dying+0x0 dying+{FUNCTION_SIZE:#x} __restore_rt+0x0")
    assert frames(perfsym, program, chain, "--max-stack", 3) == "handler+0x0 before+0x100 dying+0x0"


def test_kernel_entries_that_are_no_return_addresses(perfsym, program):
    at = KERNEL_SYMBOLS
    chain = [KERNEL, at["handler"], at["asm_sysvec_call_function"] + 8, at["victim"], at["padded"],
             at["ret_from_fork"]]
    assert frames(perfsym, program, chain) == (
        "handler+0x0 asm_sysvec_call_function+0x8 victim+0x0 padded+0x0 ret_from_fork+0x0")


def test_guests_and_hypervisors_get_none_of_the_hosts_names(perfsym, program):
    leaf, handler = program.functions[0].body, KERNEL_SYMBOLS["handler"]
    chain = [HV, handler, GUEST, GUEST_KERNEL, handler, GUEST_USER, leaf, USER, leaf]
    assert frames(perfsym, program, chain, ip=leaf) == "[unknown] [unknown] [unknown] leaf+0x20"


@pytest.mark.parametrize("chain", [[], [USER], [USER_DEFERRED, 77]])
def test_an_empty_chain_has_the_samples_address(perfsym, program, chain):
    assert frames(perfsym, program, chain, ip=program.functions[0].body) == "leaf+0x20"


def test_branch_call_stack_replaces_the_user_entries(perfsym, program):
    leaf, dying, following, _ = program.functions
    calls = [(dying.start + 4, leaf.start), (following.start, dying.start)]
    chain = [KERNEL, KERNEL_SYMBOLS["handler"], USER, leaf.body, 0x1234]
    event = {"branch_sample_type": BRANCH_CALL_STACK}
    assert frames(perfsym, program, chain, event=event, branch_stack=calls) == (
        "handler+0x0 leaf+0x20 dying+0x4 next+0x0")


def test_arm64_leaf_gets_its_caller(perfsym):
    program = Program(ARCHES["arm64"])
    leaf, caller, main = program.leaf("leaf"), program.function("caller"), program.function("main")

    def stack(chain, link):
        return frames(perfsym, program, [USER, *chain], event={"regs_user": [30]}, regs_user={30: link})

    assert stack([leaf.body, main.body], caller.body | 0x2d << 48) == "leaf+0x20 caller+0x1f main+0x20"
    assert stack([leaf.body], caller.body) == "leaf+0x20 caller+0x1f"
    assert stack([leaf.body, caller.body], caller.body) == "leaf+0x20 caller+0x20"
    assert stack([caller.body + 8, main.body], caller.body) == "caller+0x28 main+0x20"


@pytest.mark.parametrize("rules, second, third", [
    (b"", "caller", None), (def_cfa(1, 32), "caller", "stale"),
    (def_cfa(1, 32) + saved_at(65, 16), "top", "caller"), (saved_at(65, 16), "caller", None),
], ids=["leaf", "frame only", "body", "prologue"])
@pytest.mark.parametrize("name", ["ppc64le", "ppc64"])
def test_ppc64_loses_its_redundant_entry(perfsym, name, rules, second, third):
    program = Program(ARCHES[name])
    at = {function.name: function.body
          for function in [program.add("top", rules), *map(program.function, ["caller", "stale", "main"])]}
    chain = [KERNEL, KERNEL_SYMBOLS["handler"], USER, *(at[n] for n in ("top", second, third, "main") if n)]
    assert frames(perfsym, program, chain) == "handler+0x0 top+0x20 caller+0x20 main+0x20"
