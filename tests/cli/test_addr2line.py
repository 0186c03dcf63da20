"""addr2line's flags and format, and its use as another tool's helper."""
import itertools
import os
import select
import subprocess

import pytest

from support import PROGRAM
from support.addr2line import SOURCES, as_input, build, symbols
from support.toolchain import run


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    # binutils repeats the innermost discriminator at every level, and clang writes none here.
    return build(tmp_path_factory.mktemp("program"), "clang", "-gdwarf-4")


@pytest.fixture
def link(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/addr2line").symlink_to(PROGRAM)
    return tmp_path / "bin/addr2line"


def test_every_set_of_flags_prints_what_binutils_does(perfsym, program):
    feed = as_input([0, *symbols(program)["outer"], 2**64 - 1])
    for chosen in itertools.product(*[("", letter) for letter in "afips"]):
        flags = ["-C" + "".join(chosen), "-e", program]
        assert perfsym("addr2line", *flags, stdin=feed) == run("addr2line", *flags, input=feed), flags


def test_discriminators(perfsym, tmp_path):
    (tmp_path / "loop.c").write_text("int main(int n, char **v) { for (int i = 0; i < n; i++) v[i] = 0; }\n")
    run("gcc", "-g", "loop.c", cwd=tmp_path)
    path = tmp_path / "a.out"
    feed = as_input(symbols(path)["main"])
    printed = perfsym("addr2line", "-e", path, stdin=feed)
    assert " (discriminator " in printed
    assert printed == run("addr2line", "-e", path, input=feed)


@pytest.mark.parametrize("bits", [32, 64])
def test_without_debug_data_the_symbols_answer(perfsym, tmp_path, bits):
    (tmp_path / "plain.c").write_text("static int local(void) { return 1; }\n"
                                      "int start(void) { return local(); }\n")
    run("gcc", f"-m{bits}", "-nostdlib", "-static", "-Wl,-e,start", "plain.c", cwd=tmp_path)
    words = [hex(symbols(tmp_path / "a.out")[name][1]) for name in ("local", "start")]
    assert perfsym("addr2line", "-f", *words) == "local\nplain.c:?\nstart\n??:?\n"
    assert perfsym("addr2line", "-afp", words[0]) == run("addr2line", "-afp", words[0], cwd=tmp_path)


def test_demangling(perfsym, tmp_path):
    run("g++", "-O2", "-g", SOURCES / "scopes.cc", cwd=tmp_path)
    mangled = "_ZN5store5scaleIiEET_S1_"
    assert perfsym("addr2line", "-fsp", mangled) == f"{mangled} at scopes.cc:30\n"
    assert perfsym("addr2line", "-Cfsp", mangled) == "int store::scale<int>(int) at scopes.cc:30\n"


def test_symbols_and_section_offsets(perfsym, program):
    addr = symbols(program)["outer"][10]
    expected = perfsym("addr2line", "-afie", program, hex(addr))
    for word in "outer+10", "outer+0xa":
        assert perfsym("addr2line", "-afie", program, word) == expected
    start = min(extent.start for extent in symbols(program).values())
    assert expected.endswith(perfsym("addr2line", "-fi", "-j.text", "-e", program, hex(addr - start)))
    assert perfsym("addr2line", "-fe", program, "absent+4") == "??\n??:0\n"


def test_lists_as_people_save_them(perfsym, program):
    addresses = symbols(program)["outer"]
    expected = perfsym("addr2line", "-afie", program, stdin=as_input(addresses))
    for style, joint in ("{:X}", "\r\n"), ("\t0X{:016x} ", "\n\n"), (" {:x}", "\n \r\n"):
        feed = "\ufeff" + joint.join(map(style.format, addresses))
        assert perfsym("addr2line", "-afie", program, stdin=feed) == expected


def test_names_stay_text(perfsym, tmp_path):
    (tmp_path / "odd.c").write_text('#line 7 "a\\033[2J\\nb.c"\nint main(void) { return 0; }\n')
    run("gcc", "-g", "odd.c", cwd=tmp_path)
    assert perfsym("addr2line", "-s", "main") == "a\\x1b[2J\\x0ab.c:7\n"


@pytest.mark.parametrize("flags, feed, message", [
    (["-e", "absent"], "", "absent: No such file"),
    (["-e", SOURCES / "first.c"], "", "first.c: not an ELF file"),
    (["-j", ".absent"], "", "has no section .absent"),
    ([], "1" * (2 << 20), "a line is over")], ids=["missing", "text", "section", "endless"])
def test_refusals(perfsym, program, flags, feed, message):
    assert message in perfsym.run("addr2line", "-e", program, *flags, stdin=feed, status=1).stderr


def test_it_answers_perf_before_the_next_question(program, link):
    def exchange(question, line_count):
        os.write(helper.stdin.fileno(), question.encode())
        answer = b""
        while answer.count(b"\n") < line_count:
            assert select.select([helper.stdout], [], [], 60)[0]
            answer += os.read(helper.stdout.fileno(), 4096) or pytest.fail("it has ended")
        return answer.decode().splitlines()

    with subprocess.Popen([link, "-e", program, "-a", "-i", "-f"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as helper:
        nothing = ["0x0000000000000000", "??", "??:0"]
        text = f"{symbols(program)['start'][0]:016x}"
        assert exchange(",\n" + text[:12], 3) == nothing
        assert exchange(text[12:] + "\n,\n", 6) == [f"0x{text}", "start", f"{SOURCES}/first.c:23", *nothing]
    assert helper.returncode == 0
