"""libperfsym as programs use it: the examples, its exports, its header."""
import re
import subprocess

import pytest

from support import BUILD, ROOT, SANITIZED, TOOLS
from support.perfdata import USER, Recording
from support.stand_ins import Program

HEADER = ROOT / "include/perfsym.h"


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def test_resolve_names_an_address_with_its_inlines(tmp_path):
    (tmp_path / "a.c").write_text(
        "volatile int v;\n"
        "static inline __attribute__((always_inline)) void inner(void) { v = 1; }\n"
        "void _start(void) {\ninner(); }\n")
    output("gcc", "-O2", "-g", "-nostdlib", "-static", "-Wl,-Ttext=0x401000", "a.c", cwd=tmp_path)
    assert output(TOOLS / "resolve", tmp_path / "a.out", "401002") == (
        f"inner at {tmp_path}/a.c:2\n_start at {tmp_path}/a.c:4\n")
    failed = subprocess.run([TOOLS / "resolve", tmp_path / "a.c", "0"], capture_output=True, text=True)
    assert (failed.returncode, failed.stderr) == (1, f"{tmp_path}/a.c: not an ELF file\n")


def test_stacks_lists_what_is_intact_and_the_library_itself_prints_nothing(tmp_path):
    rec = Recording()
    rec.comm(1, "app")
    Program(tmp_path / "app", "leaf", "main").map(rec, 1, 0x400000)
    for period in range(1000):
        rec.sample(1, 0x400000, callchain=[USER, 0x400000, 0x400108, 9], period=period)
    (tmp_path / "cut.data").write_bytes(rec.file(killed=True)[:-4])
    done = subprocess.run([TOOLS / "stacks", tmp_path / "cut.data"], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == [f"app;[unknown];main;leaf {period}" for period in range(999)]
    assert done.stderr.startswith(str(tmp_path / "cut.data"))


@pytest.mark.skipif(SANITIZED, reason="sanitizers add symbols of their own")
@pytest.mark.parametrize("flag, library", [("-D", "libperfsym.so"), ("-g", "libperfsym.a")])
def test_exactly_the_header_is_exported(flag, library):
    declared = set(re.findall(r"\b(perfsym_\w+)\(", HEADER.read_text()))
    symbols = output("nm", flag, "--defined-only", BUILD / library)
    assert set(re.findall(r"^\w+ [^A] (\w+)", symbols, re.M)) == declared


def test_the_library_cannot_print_exit_or_catch_signals():
    imported = set(re.findall(r" U (\w+)", output("nm", "-D", BUILD / "libperfsym.so")))
    assert "malloc" in imported
    assert not imported & {"stdout", "stderr", "printf", "puts", "perror", "exit", "_exit", "signal",
                           "sigaction"}


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11"])
def test_the_header_stands_alone(compiler):
    assert output(*compiler.split(), "-Wall", "-Wextra", "-pedantic", "-fsyntax-only", HEADER,
                  stderr=subprocess.STDOUT) == ""


def test_the_manual_shows_the_example_that_is_tested():
    assert (ROOT / "examples/resolve.c").read_text().split("\n", 1)[1] in (ROOT / "docs/library.md").read_text()
