"""Places that several functions could claim: folded code, symbols without a size, shared names."""
import json

import pytest

from support.elfwriter import STB_LOCAL, STB_WEAK, Elf
from support.naming import record
from support.toolchain import addresses_of, run


def frames_at(perfsym, path, addresses, *flags):
    """The frames of a sample at each address, innermost first."""
    record(path, addresses).write(perfsym.folder / "perf.data")
    return [json.loads(line)["frames"] for line in perfsym("script", "--json", *flags).splitlines()]


def twin(name, scope=""):
    return f"""static inline __attribute__((always_inline)) void {name}_inl(void)
        {{ for (int i = 0; i < 1000; i++) sum += i; }}
        {scope} __attribute__((noinline)) void {name}(void) {{ {name}_inl(); }}
        """


MAIN = "int main(int count, char **words) { if (count > 5) apple(); zebra(); return sum; }\n"


def check_one_function(perfsym, folder):
    addresses = addresses_of(folder / "app")
    assert addresses["apple"] == addresses["zebra"]
    stacks = frames_at(perfsym, folder / "app", range(addresses["apple"], addresses["apple"] + 24),
                       "-F", "+srcline")
    name, = {stack[-1]["function"] for stack in stacks}
    assert any(len(stack) == 2 for stack in stacks) and all(stack[-1]["uncertain"] for stack in stacks)
    for frame in (frame for stack in stacks for frame in stack):
        lines = (folder / frame["file"]).read_text().splitlines()
        own = next(number for number, line in enumerate(lines, 1) if f"{name}_inl" in line)
        assert frame["function"].startswith(name) and own <= frame["line"] <= own + 2


@pytest.mark.parametrize("linker", ["lld", "gold"])
@pytest.mark.parametrize("order", [("apple", "zebra"), ("zebra", "apple")], ids="-".join)
@pytest.mark.parametrize("one_file", [False, True])
def test_code_that_the_linker_folded_is_one_function(perfsym, tmp_path, linker, order, one_file):
    texts = ["".join(map(twin, order))] if one_file else [*map(twin, order)]
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.c").write_text("extern volatile int sum;\n" + text)
    (tmp_path / "main.c").write_text("volatile int sum; void apple(void), zebra(void);\n" + MAIN)
    run("gcc", "-O2", "-g", "-fno-ipa-icf", "-ffunction-sections", f"-fuse-ld={linker}",
        "-Wl,--icf=all,--build-id", *sorted(tmp_path.glob("*.c")), "-o", "app", cwd=tmp_path)
    check_one_function(perfsym, tmp_path)


def test_code_that_the_compiler_folded_is_one_function(perfsym, tmp_path):
    (tmp_path / "main.c").write_text(
        "volatile int sum;\n" + twin("apple", "static") + twin("zebra", "static") + MAIN)
    run("gcc", "-O2", "-g", "main.c", "-o", "app", cwd=tmp_path)
    check_one_function(perfsym, tmp_path)


@pytest.mark.parametrize("first, second, uncertain", [
    ({"name": "left", "bind": STB_LOCAL}, {"name": "right", "bind": STB_LOCAL}, True),
    ({"name": "_ZN1a4sizeEv"}, {"name": "_ZN1b4sizeEv"}, True),
    ({"name": "_ZN1aC1Ev"}, {"name": "_ZN1aC2Ev"}, False),
    ({"name": "f"}, {"name": "f.localalias", "bind": STB_LOCAL}, False),
    ({"name": "open", "bind": STB_WEAK}, {"name": "__libc_open", "bind": STB_LOCAL}, False),
    ({"name": "stat"}, {"name": "stat64"}, False)])
def test_plain_aliases_are_certain(perfsym, tmp_path, first, second, uncertain):
    elf = Elf(build_id="ab" * 20)
    elf.section(".text", addr=0x1000, size=0x100)
    for alias in first, second:
        elf.symbol(value=0x1000, size=16, **alias)
    (frame,), = frames_at(perfsym, elf.write(tmp_path / "app"), [0x1004])
    assert frame.get("uncertain", False) == uncertain


@pytest.mark.parametrize("strip", ["--strip-debug", "--discard-all", "--strip-all"])
def test_a_symbol_without_a_size_is_not_sure_of_stripped_code(perfsym, tmp_path, strip):
    (tmp_path / "code.s").write_text("""
        .globl sizeless
        sizeless: .cfi_startproc; .fill 16; .cfi_endproc
        .type private, %function
        private: .fill 16; .size private, 16
        """)
    run("gcc", "-shared", "-nostdlib", "code.s", "-o", "lib.so", cwd=tmp_path)
    start = addresses_of(tmp_path / "lib.so")["sizeless"]
    run("strip", strip, tmp_path / "lib.so")
    found = [(frame["function"], frame.get("uncertain", False))
             for frame, in frames_at(perfsym, tmp_path / "lib.so", [start + 15, start + 16])]
    assert found == [("sizeless", False),
                     ("private", False) if strip == "--strip-debug" else ("sizeless", True)]


@pytest.mark.parametrize("question, address", [
    ("show+0x4", 0x1004), ("show+0x4/0x1b", 0x1024), ("show+0x4/0x30", 0x1024), ("show+0x1b/0x1b", 0x103b),
    ("show+0x4/0x999", 0), ("show+0x1c/0x1b", 0), ("show+0x4/0x10", 0), ("show+0x4/", 0)])
def test_addr2line_picks_a_function_by_its_size(perfsym, tmp_path, question, address):
    elf = Elf()
    elf.section(".text", addr=0x1000, size=0x100)
    for start, size in (0x1000, 0x10), (0x1020, 0x1b), (0x1050, 0x10):
        elf.symbol("show", start, size, bind=STB_LOCAL)
    printed = perfsym.run("addr2line", "-a", "-e", elf.write(tmp_path / "app"), question).stdout
    assert int(printed.split()[0], 16) == address
