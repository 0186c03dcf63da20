"""`annotate` with perf's further flags, and how it takes a function's name."""
import re

import pytest

from support.elfwriter import Elf
from support.naming import BASE, annotations, record
from support.perfdata import Recording
from support.toolchain import addresses_of, run

# f: xor; nop; jne back to the nop; je to the ret; call m::crunch; ret
CODE = bytes.fromhex("31c0 90 75fd 7405 e801000000 c3") + b"\xc3\xc3\xc3"
F, NOP, JNE, CRUNCH, READ, SCOPED_READ = 0x1000, 0x1002, 0x1003, 0x100d, 0x100e, 0x100f


def write_program(path, build_id="ab" * 20):
    elf = Elf(build_id=build_id)
    elf.section(".text", CODE, addr=F)
    for name, address, size in [("f", F, 13), ("_ZN1m6crunchEv", CRUNCH, 1), ("read", READ, 1),
                                ("_ZN1m4readEv", SCOPED_READ, 1)]:
        elf.symbol(name, address, size)
    return elf.write(path)


@pytest.fixture
def rec(tmp_path):
    """Of a period of 20,000 in 8 samples, f has 4,000 in 3 on its nop and 1,000 in 1 on its jne."""
    rec = record(write_program(tmp_path / "app"), [])
    for address, period in [(NOP, 1000), (NOP, 1000), (NOP, 2000), (JNE, 1000), (CRUNCH, 6500), (CRUNCH, 6500),
                            (READ, 1000), (SCOPED_READ, 1000)]:
        rec.sample(10, BASE + address, period=period)
    rec.write(tmp_path / "perf.data")
    return rec


def test_stdio2(perfsym, tmp_path, rec):
    assert perfsym("annotate", "--stdio2", "f") == f"""\
Samples: 4  of event 'cycles', 1000 Hz, Event count (approx.): 5000, [percent: local period]
f() {tmp_path}/app
Percent       xorl  %eax, %eax
  80.00  2:   nop
  20.00     ↑ jne   2
            ↓ je    c
            → callq m::crunch
         c: ← retq
"""
    assert perfsym("annotate", "--stdio2").count("Samples: 8  of event 'cycles', 1000 Hz, Event count") == 4
    assert "\n      3  2:   nop\n" in perfsym("annotate", "--stdio2", "-n", "f")


@pytest.mark.parametrize("setting, line", [("use_offset = false", "1005: ↓ je    100c <f+0xc>"),
                                           ("offset_level = 2", " 7: → callq"), ("offset_level = 3", " 5: ↓ je")])
def test_stdio2_as_configured(perfsym, tmp_path, rec, setting, line):
    assert line not in perfsym("annotate", "--stdio2", "f")
    (tmp_path / "home/.perfconfig").write_text(f"[annotate]\n{setting}\n")
    assert line in perfsym("annotate", "--stdio2", "f")


@pytest.mark.parametrize("target, body, arrows", [
    ("x86_64", "1: notrack jmp *%rax; call *%rax; jmp g; lea g(%rip), %rax; loop 1b; rep ret", "→→→ ↑←"),
    ("aarch64", "1: cbz x0, 2f; adr x0, 1b; blr x1; br x1; bl g; b.ne 1b; 2: ret", "↓ →→→↑←"),
    ("armv7a", "1: bne 1f; bls 1b; 1: bl g; bx r3; bx lr; pop {r4, pc}; pop {r4, r5}", "↓↑→→←← "),
    ("powerpc64le", "1: bdnz 1b; bctrl; bctr; nop; blr", "↑→→ ←"),
    ("riscv64", "1: bnez a0, 1b; jalr a1; jr a1; nop; ret", "↑→→ ←")])
def test_arrows_on_every_architecture(perfsym, tmp_path, target, body, arrows):
    (tmp_path / "a.s").write_text(f".type f, %function\nf: {body}\n.size f, . - f\ng: nop\n")
    run("clang", f"--target={target}-linux-gnu", "-fuse-ld=lld", "-shared", "-nostdlib", "-Wl,--build-id",
        *["-mno-relax"] * (target == "riscv64"), "a.s", "-o", "app", cwd=tmp_path)
    record(tmp_path / "app", [addresses_of(tmp_path / "app")["f"]]).write(tmp_path / "perf.data")
    lines = perfsym("annotate", "--stdio2").splitlines()[2:]
    column = re.search("[→↑↓]", lines[0]).start()
    assert "".join(line[column] for line in lines) == arrows


@pytest.mark.parametrize("kind, share", [("local-period", "80.00"), ("local-hits", "75.00"),
                                         ("global-period", "20.00"), ("global-hits", "37.50")])
def test_percent_type(perfsym, rec, kind, share):
    text = perfsym("annotate", "--stdio", "--percent-type", kind, "f")
    assert f"(4 samples, percent: {kind.replace('-', ' ')})" in text and f"   {share} :   1002:   nop" in text
    assert f"  {share}  2:   nop" in perfsym("annotate", "--stdio2", "--percent-type", kind, "f")
    assert annotations(perfsym, rec, "--percent-type", kind, "f")[0]["instructions"][1]["percent"] == float(share)


def test_raw_bytes(perfsym, rec):
    assert "    0.00 :   1007:   e8 01 00 00 00          callq " in perfsym("annotate", "--asm-raw", "f")
    rows = annotations(perfsym, rec, "--asm-raw", "f")[0]["instructions"]
    assert bytes.fromhex("".join(row["bytes"] for row in rows)) == CODE[:13]


@pytest.mark.parametrize("style, text", [("intel-mnemonic", "eax, eax"), ("intel,att-mnemonic", "%eax, %eax")])
def test_objdumps_styles(perfsym, rec, style, text):
    listing = perfsym("annotate", "--percent-limit", "25%", "-M", style)
    assert f" {text}\n" in listing and listing.count("Disassembly of") == 2


@pytest.mark.parametrize("grouped", [False, True])
def test_group(perfsym, tmp_path, grouped):
    rec = Recording()
    first, second, _, other = (rec.event(name, fields="identifier ip tid time period", config=config)
                               for config, name in enumerate(["a", "b", "empty", "other"]))
    if grouped:
        rec.group(first, 3)
    rec.mmap(10, BASE + F, 0x1000, write_program(tmp_path / "app"), F, build_id="ab" * 20)
    for event, address in [(first, NOP), (second, NOP), (second, JNE), (second, JNE), (other, JNE), (second, READ)]:
        rec.sample(10, BASE + address, event=event)
    rec.write(tmp_path / "perf.data")
    assert perfsym("annotate", "f").count("Disassembly of") == 3
    text = perfsym("annotate", "--group", "--skip-empty")
    assert ("for anon group { a, b } (1 " if grouped else "for a, b, other (1 ") in text and "<read>:" in text
    assert ("\n  100.00   33.33 :   1002:" if grouped else "\n    0.00   66.67  100.00 :   1003:") in text
    assert "\n      1       1       0 " in perfsym("annotate", "--group", "--stdio2", "-n", "f")


@pytest.fixture
def built(tmp_path):
    (tmp_path / "old/src").mkdir(parents=True)
    (tmp_path / "old/src/a.c").write_text("int main(void) { return 42; }\n")
    run("gcc", "-g", f"-fdebug-prefix-map={tmp_path}=/build", "a.c", "-o", tmp_path / "app", cwd=tmp_path / "old/src")
    record(tmp_path / "app", [addresses_of(tmp_path / "app")["main"]]).write(tmp_path / "perf.data")


def test_prefix(perfsym, tmp_path, built):
    def has_source(*flags):
        return "return 42" in perfsym("annotate", *flags)
    assert has_source("--prefix", tmp_path, "--prefix-strip", 1) and has_source("--prefix=old", "--prefix-strip=2")
    assert not has_source("--prefix", tmp_path) and not has_source("--prefix", "old", "--prefix-strip", 1)
    assert has_source("--prefix", "old/src", "--prefix-strip", 99)


def test_source_and_summary_are_as_in_perf_with_its_flags(perfsym, built):
    assert "return 42" not in perfsym("annotate", "--stdio2", "--source-dir", ".")
    assert "return 42" in perfsym("annotate", "--stdio2", "--source-dir", ".", "--source")
    assert ["Sorted summary" in perfsym("annotate", *flags.split())
            for flags in ["", "-q", "-q -l", "--stdio2", "--stdio2 -l"]] == [True, False, True, False, True]


def test_a_short_name(perfsym, rec):
    assert [[item["function"] for item in annotations(perfsym, rec, name)]
            for name in ["crunch", "read", "m::read"]] == [["m::crunch"], ["read"], ["m::read"]]
    assert perfsym.run("annotate", "crnch", status=1).stderr.endswith("in crnch; the nearest is m::crunch\n")


def test_missing_code_may_be_skipped(perfsym, tmp_path):
    rec = Recording()
    rec.mmap(4000000, BASE, 0x1000, "//anon", prot="rwx")
    rec.sample(4000000, BASE, [BASE])
    rec.write(tmp_path / "perf.data")
    (tmp_path / "perf-4000000.map").write_text(f"{BASE:x} 10 generated\n")
    assert "cannot annotate generated" in perfsym.run("annotate", "--debug-dir", ".", status=1).stderr
    assert "cannot annotate" not in perfsym.run("annotate", "--debug-dir", ".", "-q", status=1).stderr
    assert perfsym.run("annotate", "--debug-dir", ".", "--skip-missing").stderr == ""


def test_a_name_gets_only_the_warnings_of_its_object(perfsym, tmp_path, rec):
    rec.mmap(10, 0x7000000, 0x1000, write_program(tmp_path / "app2", "cd" * 20), F, build_id="ef" * 20)
    rec.sample(10, 0x7000000)
    rec.write(tmp_path / "perf.data")
    errors = perfsym.run("annotate").stderr
    assert "app2 is not used" in errors and "has no name" in errors
    assert perfsym.run("annotate", "f").stderr == ""
    # The function may be in the file that was refused.
    assert "app2 is not used" in perfsym.run("annotate", "g", status=1).stderr
    # Damage to the recording concerns every function.
    (tmp_path / "perf.data").write_bytes(rec.file()[:-3])
    assert perfsym.run("annotate", "f").stderr.startswith("perfsym: perf.data")


@pytest.mark.parametrize("flags, message", [
    ("--percent-type global", "global-period"), ("-M amd", "att or intel"), ("--json --group", "neither"),
    ("--prefix-strip 1", "needs --prefix"), ("--tui --stdio2", "--stdio2")])
def test_usage(perfsym, flags, message):
    assert message in perfsym.run("annotate", *flags.split(), status=2).stderr
