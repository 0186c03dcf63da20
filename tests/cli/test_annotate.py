"""perfsym annotate."""
import os
import re

import pytest

from support.elfwriter import EM_S390, Elf
from support.naming import annotations, record
from support.perfdata import Recording
from support.toolchain import addresses_of, run

ID = "ab" * 20
MAIN = """#include "square.h"
int total;
__attribute__((noinline)) void helper(int x) { total += x; }
int main(int count, char **unused)
{
\tfor (int i = 0; i < count; i++)
\t\thelper(square(i));
\treturn 0;
}
"""


def build(perfsym, compiler="gcc"):
    """Leaves a recording with three samples on main's multiplication, one on its start, one in helper."""
    source = perfsym.folder / "src"
    source.mkdir()
    (source / "main.c").write_text(MAIN)
    (source / "square.h").write_text("static inline int square(int x)\n{\n\treturn x * x;\n}\n")
    path = perfsym.folder / "app"
    run(compiler, "-O1", "-gdwarf-5", "main.c", "-o", path, cwd=source)
    at = addresses_of(path)
    rows = annotations(perfsym, record(path, [at["main"]]))[0]["instructions"]
    multiply, = (int(row["address"], 16) for row in rows if "mul" in row["text"])
    rec = record(path, [at["helper"], at["main"], *[multiply] * 3])
    rec.write(perfsym.folder / "perf.data")
    return rec


def test_instructions_lie_between_their_source_lines(perfsym):
    build(perfsym)
    done = perfsym.run("annotate", "--stdio", "main")
    text = done.stdout
    assert done.stderr == "" and "\033" not in text
    assert "Disassembly of app for cycles (4 samples" in text
    assert re.search(r"square.h:3 +return x \* x;\n(.*\n)? +75.00 : +[0-9a-f]+: +\w*mul", text)
    assert re.search(r"main.c:7 +helper\(square\(i\)\);\n(.*\n)? +0.00 : .* [0-9a-f]+ <helper>\n", text)
    assert re.search(r" [0-9a-f]+ <main\+0x[0-9a-f]+>\n", text)
    assert re.findall(r"^ +([0-9.]+) (\S+):", text, re.M) == [("75.00", "square.h"), ("25.00", "main.c")]


def test_functions_come_hottest_first_down_to_the_limit(perfsym):
    rec = build(perfsym)

    def listed(*flags):
        return [(item["function"], item["samples"], item["percent"])
                for item in annotations(perfsym, rec, *flags)]
    assert listed() == listed("-d", "app") == [("main", 4, 80), ("helper", 1, 20)]
    assert listed("--percent-limit", "21") == [("main", 4, 80)]
    assert listed("-s", "helper") == listed("helper") == [("helper", 1, 20)]
    assert "no samples in hel" in perfsym.run("annotate", "hel", status=1).stderr
    assert "no samples" in perfsym.run("annotate", "-d", "other", status=1).stderr
    perfsym.run("annotate", "main", "helper", status=2)


def test_shares_are_rounded_and_coloured_as_in_the_report(perfsym):
    build(perfsym)
    at = addresses_of(perfsym.folder / "app")
    rows = annotations(perfsym, record(perfsym.folder / "app", [at["main"]]))[0]["instructions"]
    first, second, third = (int(row["address"], 16) for row in rows[:3])
    record(perfsym.folder / "app", [first] * 25 + [second] * 4 + [third] * 771).write(perfsym.folder / "perf.data")
    text = perfsym("annotate", "--stdio-color=always")
    assert re.search(rf"\033\[32m +3.12.* {first:x}:", text)  # of 3.125
    assert re.search(rf"^ +0.50 : +{second:x}:", text, re.M)


def test_flags_of_the_listing(perfsym):
    build(perfsym)
    assert re.search(r"^ +3 : .*mul", perfsym("annotate", "-n", "main"), re.M)
    assert re.search(r"^ +3000 : .*mul", perfsym("annotate", "--show-total-period", "main"), re.M)
    assert "square" not in perfsym("annotate", "--no-source", "main")
    assert re.search(r"mul.* // /.*/square.h:3\n", perfsym("annotate", "-lP", "main"))
    assert re.search("\033\\[31m +75.00 : .*mul.*\033\\[m\n", perfsym("annotate", "--stdio-color", "always"))


def test_moved_sources_keep_their_line_numbers(perfsym, tmp_path):
    build(perfsym)
    (tmp_path / "src").rename(tmp_path / "moved")
    assert re.search(r" : square.h:3\n", perfsym("annotate", "main"))
    assert "return x * x;" in perfsym("annotate", "--source-dir", "moved", "main")


def test_a_source_newer_than_the_binary_gets_one_warning(perfsym, tmp_path):
    build(perfsym)
    later = (tmp_path / "app").stat().st_mtime + 10
    os.utime(tmp_path / "src/main.c", (later, later))
    assert perfsym.run("annotate").stderr.count("main.c is newer than") == 1


def test_a_checksum_decides_over_the_time(perfsym, tmp_path):
    build(perfsym, "clang")
    (tmp_path / "src/main.c").write_text(MAIN)
    assert perfsym.run("annotate").stderr == ""
    (tmp_path / "src/main.c").write_text(MAIN.replace("helper(s", "\033]0;x\a(s"))
    done = perfsym.run("annotate")
    assert done.stderr.count("main.c differs from the checksum") == 1 and "\033" not in done.stdout


# Branches to the functions before and after this one, then instructions that need an extension.
ASSEMBLY = {
    "x86_64": "call before; jmp after; jne before; loop after; {disp32} je after; lea after(%rip), %rax\n"
              "vpaddd %zmm0, %zmm1, %zmm2",
    "i386": "call before; jmp after; jecxz before; {disp32} jg after\nendbr32",
    "aarch64": "bl before; b after; b.ne before; cbz x0, after; tbnz w1, #3, before; adr x0, after\n"
               ".arch armv8.5-a+sve+memtag; casal x0, x1, [x2]; irg x0, x1; whilelo p0.b, x1, x2",
    "armv7a": "bl before; b after; bne before\n.fpu neon; vadd.i32 q0, q1, q2",
    "thumbv7a": "bl before; b.n after; bne.n before; cbz r0, after; b.w before; beq.w after; bgt.w before\n"
                ".arch_extension idiv; udiv r0, r1, r2",
    "powerpc64le": "bl before; b after; bne 7, before; bdnz after\nlxv 34, 0(3); setbc 3, 2",
    "riscv64": "jal before; beq a0, a1, after; bltu a0, a1, before; c.j after; c.j before; c.bnez a0, after\n"
               "c.beqz a0, before; call after\namoadd.d a0, a1, (a2); fadd.d fa0, fa1, fa2\n"
               ".insn r 0x33, 2, 0x10, a0, a0, a1",
}


def assemble(folder, target, text, *flags):
    (folder / "a.s").write_text(text)
    run("clang", f"--target={target}-linux-gnu", *flags, "-fuse-ld=lld", "-shared", "-nostdlib",
        "-Wl,--build-id", "a.s", "-o", "app", cwd=folder)
    return record(folder / "app", [addresses_of(folder / "app")["f"]])


def function(name, body):
    return f".type {name}, %function\n{name}:\n{body}\n.size {name}, . - {name}\n"


@pytest.mark.parametrize("target", ASSEMBLY)
def test_every_architecture_names_its_targets(perfsym, tmp_path, target):
    body = ASSEMBLY[target]
    text = function("before", ".space 100") + function("f", body) + ".balign 4\n" + function("after", "nop")
    flags = {"riscv64": ["-mno-relax"], "powerpc64le": ["-mcpu=pwr10"]}.get(target, [])
    rec = assemble(tmp_path, target, ".thumb\n" * ("thumb" in target) + text, *flags)
    rows = annotations(perfsym, rec)[0]["instructions"]
    assert [(row["target"], row["target_offset"]) for row in rows if "target" in row] == [
        (name, 0) for name in re.findall("before|after", body)]
    assert not [row for row in rows if ".byte" in row["text"]]
    assert perfsym.run("annotate").stderr == ""


def test_arm_data_and_mixed_modes(perfsym, tmp_path):
    rec = assemble(tmp_path, "armv7a", function("f", "bx lr; .word 0xe12fff1e; .thumb; bx lr; nop"))
    rows = annotations(perfsym, rec)[0]["instructions"]
    assert [(row["text"].split()[0], row["size"]) for row in rows] == [
        ("bx", 4), (".byte", 4), ("bx", 2), ("nop", 2)]


def listing_of(perfsym, code, offsets, *flags, size=None, **options):
    elf = Elf(build_id=ID, **options)
    elf.section(".text", code, addr=0x1000)
    elf.symbol("f", 0x1000, size or len(code))
    rec = record(elf.write(perfsym.folder / "app"), [0x1000 + offset for offset in offsets])
    return [(row["offset"], " ".join(row["text"].split()), row["samples"])
            for row in annotations(perfsym, rec, *flags)[0]["instructions"]]


def test_s390(perfsym):
    code = bytes.fromhex("c0e500000005 a7f4fffd ffffffffffff ec12fffd8064 07fe")
    assert [row[1] for row in listing_of(perfsym, code, [0], machine=EM_S390, big_endian=True)] == [
        "brasl %r14, 100a <f+0xa>", "j 1000 <f>", ".byte 0xff, 0xff, 0xff, 0xff, 0xff, 0xff",
        "cgrje %r1, %r2, 100a <f+0xa>", "br %r14"]


def test_decoding_starts_afresh_at_a_sample(perfsym):
    assert listing_of(perfsym, bytes.fromhex("06 b8 90 c3 90 90"), [3])[:4] == [
        (0, ".byte 0x06", 0), (1, ".byte 0xb8", 0), (2, "nop", 0), (3, "retq", 1)]


def test_intel_syntax(perfsym):
    assert listing_of(perfsym, bytes.fromhex("488d05f9ffffff ebf7"), [0], "-M", "intel") == [
        (0, "lea rax, [rip - 0x7] # 1000 <f>", 1), (7, "jmp 1000 <f>", 0)]


def test_a_huge_symbol_is_listed_around_its_samples(perfsym):
    rows = listing_of(perfsym, b"\x90" * (4 << 20), [8, 16, 3 << 20], size=0x80000010f0000)
    assert [row[0] for row in rows if row[2]] == [8, 16, 3 << 20] and len(rows) < 200


@pytest.mark.parametrize("target, arch", [
    ("x86_64", "x86_64"), ("aarch64", "aarch64"), ("armv7a", "armv7l"), ("powerpc64le", "ppc64le"),
    ("s390x", "s390x"), ("riscv64", "riscv64")])
def test_a_module_names_calls_by_its_relocations(perfsym, tmp_path, target, arch):
    (tmp_path / "m.c").write_text(f'''
        asm(".pushsection .note.gnu.build-id, \\"a\\", %note; .balign 4; .long 4, 20, 3\\n"
            ".asciz \\"GNU\\"; .fill 20, 1, 0x{ID[:2]}; .popsection");
        int printk(int), local(int);
        __attribute__((noinline, section(".init.text"))) static int other(int x) {{ return printk(x) + 2; }}
        int f(int x) {{ return 1 + local(other(printk(x))); }}
        __attribute__((noinline)) int local(int x) {{ return printk(x) + 1; }}''')
    run("clang", f"--target={target}-linux-gnu", "-O1", "-fno-pic", "-c", "m.c", "-o", "m.ko", cwd=tmp_path)
    start = 0xbf000000 if arch == "armv7l" else 0xffffffffc0000000
    rec = Recording(arch=arch, big_endian=arch == "s390x", word_size=4 if arch == "armv7l" else 8)
    rec.event("cycles", fields="ip tid time period")
    rec.kernel_mmap(start, 0x1000, tmp_path / "m.ko", build_id=ID)
    rec.sample(10, start, mode="kernel")
    rows = annotations(perfsym, rec, "f")[0]["instructions"]
    calls = [row for row in rows if row.get("target", ".")[0] != "." and "auipc" not in row["text"]]
    assert [(row["target"], row["target_offset"]) for row in calls] == [
        ("printk", 0), ("other", 0), ("local", 0)]
