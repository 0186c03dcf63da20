"""perfsym decode, on logs of a small compiled kernel."""
import random
import re
import subprocess

import pytest

from support import PROGRAM
from support.toolchain import build_id_of, run

RELEASE = "6.9.0-test"
HEAD = f"CPU: 1 PID: 7 Comm: a 1.0 Tainted: G        W  O  {RELEASE} #1"
SHARED = "static __attribute__((noinline)) int shared(int x) { return x + 1; }\n"
SOURCES = {
    "init/main.c": f"""#include "../shared.h"
const char linux_banner[] = "Linux version {RELEASE} (a@b) #1";
void other(void) {{ shared(1); }}
static inline __attribute__((always_inline)) void helper(void) {{ other();
}}
void start_kernel(void) {{ helper();
other(); }}
static int show(int x) {{ return x + 1; }} int (*one)(int) = show;
static int twin(int x) {{ return x + 2; }} int (*three)(int) = twin;
void last(void) {{}}
""",
    "two.c": """#include "shared.h"
static int show(int x) { return x * x * shared(x) + 7 * x; } int (*two)(int) = show;
static int twin(int x) { return x + 3; } int (*four)(int) = twin;
void end(void) {}
""",
    "shared.h": SHARED,
    "my-fs.c": "void fs_open(void) {}\nint fs_read(int x) { return x * 3; }\nvoid fs_end(void) {}\n",
}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linux")
    (folder / "init").mkdir()
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    flags = ["-g", "-nostdlib", "-fno-pie", "-fcf-protection=none", "-Wl,--build-id"]
    run("gcc", *flags, "-no-pie", "-static", "-Wl,-e,start_kernel", "init/main.c", "two.c", "-o", "vmlinux",
        cwd=folder)
    run("gcc", *flags, "-r", "my-fs.c", "-o", "init/my-fs.ko", cwd=folder)
    return folder


def sizes(path, name):
    rows = [line.split() for line in run("nm", "-Sn", path).splitlines()]
    return [int(row[1], 16) for row in rows if row[3:] == [name]]


def place(tree, name, offset=0, index=0, file="vmlinux"):
    return f"{name}+{offset:#x}/{sizes(tree / file, name)[index]:#x}"


def after_first_call(tree):
    rows = re.findall(r"(?m)^ *([0-9a-f]+):\s+(\w+)", run(
        "objdump", "--disassemble=start_kernel", "--no-show-raw-insn", tree / "vmlinux"))
    index = next(i for i, (_, name) in enumerate(rows) if name in ("call", "bl"))
    return place(tree, "start_kernel", int(rows[index + 1][0], 16) - int(rows[0][0], 16))


def decode(perfsym, tree, *lines, flags=()):
    text = "".join(line + "\n" for line in lines)
    return perfsym("decode", "-k", tree / "vmlinux", *flags, stdin=text).splitlines()


@pytest.mark.parametrize("prefix, margin", [
    ("", ""), ("[   12.000001]  ", " " * 16), ("[ 1.5]  ? ", " " * 10), ("<4>[1.5][ T12] ", " " * 15),
    ("Jan  2 03:04:05 host kernel: ", " " * 29), ("> > [ 1.5] ", "> >        "), ("lr : ", " " * 5),
    ("[<ffffffff81000010>] ", " " * 21), ("\033[0m", " " * 4)])
def test_a_caller_is_looked_up_at_its_call(perfsym, tree, prefix, margin):
    caller = after_first_call(tree)
    assert decode(perfsym, tree, f"{prefix}{caller}\r") == [
        f"{margin}helper (inlined) at init/main.c:4", f"{prefix}{caller} at init/main.c:6"]


@pytest.mark.parametrize("form", ["RIP: 0010:{}", "pc : {}", "PC is at {}", "epc : {}", "NIP [c00000] {}",
                                  " {} (P)", "WARNING: CPU: 0 PID: 1 at a.c:1 {}"])
def test_a_program_counter_is_looked_up_where_it_is(perfsym, tree, form):
    counter = after_first_call(tree)
    lines = [form.format(counter), *[counter] * ("RIP" not in form)]
    text = "\n".join(decode(perfsym, tree, *lines))
    assert "main.c:4" not in text and text.count(f"{counter} at init/main.c:") == len(lines)


def test_other_lines_are_copied(perfsym, tree):
    lines = ["", "  indented\t", "libc.so.6+0x1234", "Code: Bad RIP value.", "bpf_prog_01_x+0x1/0x10", "+0x/"]
    assert decode(perfsym, tree, *lines) == lines


def test_the_size_picks_among_functions_of_one_name(perfsym, tree):
    lines = decode(perfsym, tree, place(tree, "show"), place(tree, "show", index=1), place(tree, "shared"),
                   place(tree, "twin"))
    assert [line.partition(" ")[2].replace("init/../", "") for line in lines] == [
        "at init/main.c:8", "at two.c:2", "at shared.h:1", "(several functions fit)"]


def test_a_size_that_fits_nothing_casts_doubt_on_the_file(perfsym, tree):
    good = place(tree, "other")
    assert decode(perfsym, tree, good, "other+0x1/0x999", good, "gone+0x1/0x2") == [
        f"{good} at init/main.c:3", "other+0x1/0x999 (another build)", f"{good} at init/main.c:3 (uncertain)",
        "gone+0x1/0x2 (no such function: another build)"]


def test_each_boot_in_a_log_has_its_own_kernel(perfsym, tree):
    good, own_id = place(tree, "other"), build_id_of(tree / "vmlinux")
    heads = [HEAD, "Linux version 6.9.1 (a@b)", f"{HEAD} {own_id}", f"{HEAD} {'12' * 20}", HEAD]
    lines = decode(perfsym, tree, *(line for head in heads for line in (head, good)))
    assert [line.endswith("main.c:3") for line in lines[1::2]] == [True, False, True, False, True]
    assert lines[3] == lines[7] == f"{good} (another build)"


def test_modules_are_found_beside_vmlinux_and_held_against_their_ids(perfsym, tree):
    own_id, frame = build_id_of(tree / "init/my-fs.ko"), place(tree, "fs_read", 4, file="init/my-fs.ko")
    assert decode(perfsym, tree, f"{frame} [my_fs]", f"{frame} [my_fs {own_id}]",
                  f"{frame} [my_fs {'12' * 20}]") == [
        f"{frame} [my_fs] at my-fs.c:2", f"{frame} [my_fs {own_id}] at my-fs.c:2",
        f"{frame} [my_fs {'12' * 20}] (another build)"]


def test_vmlinux_is_found_by_a_release_that_comes_after_the_first_place(perfsym, tree):
    boot = perfsym.folder / "root/usr/lib/debug/boot"
    boot.mkdir(parents=True)
    (boot / f"vmlinux-{RELEASE}").write_bytes((tree / "vmlinux").read_bytes())
    (perfsym.folder / "log").write_text(f"WARNING: CPU: 0 PID: 1 at a.c:1 {place(tree, 'other')}\n{HEAD}\n")
    assert "at init/main.c:3\n" in perfsym("decode", "--symfs", "root", "log")
    done = perfsym.run("decode", "log", status=1)
    assert f"no vmlinux of {RELEASE}" in done.stderr and done.stdout.endswith(HEAD + "\n")


@pytest.mark.parametrize("counter, code, before, trapping", [
    ("RIP: 0033:0x4ae3f7", "06 0f 05 <48> 8b 07 c3 48", "syscall", "movq"),
    ("", "d503201f (b9400000) ", "nop", "ldr"),
    ("pc : [<c0123456>]", "e320f000 (e5900000) ", "nop", "ldr"),
    ("PC is at 0x0", "bf00 (6800) ", "nop", "ldr"),
    ("", "60000000 <e8630000> ", "nop", "ld"),
    ("", "0001 (3503) 0005", "nop", "ld"),
])
def test_code_is_disassembled(perfsym, counter, code, before, trapping):
    lines = perfsym("decode", stdin=f"{counter}\nCode: {code}\n").splitlines()
    index, = (i for i, line in enumerate(lines) if "trapping" in line)
    assert index == 3 and before in lines[index - 1].split() and trapping in lines[index].split()
    assert "trapping" not in perfsym("decode", "--no-code", stdin=f"Code: {code}\n")


def test_it_answers_before_the_log_ends(perfsym, tree):
    with subprocess.Popen([PROGRAM, "decode", "-k", tree / "vmlinux"], env=perfsym.env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        print(place(tree, "other"), file=process.stdin, flush=True)
        assert process.stdout.readline().endswith("init/main.c:3\n")


def test_any_text_survives(perfsym, tree):
    choices = random.Random(3)
    pieces = ["other", "+0x", "/0x", "1", "f" * 17, " [", "]", "my_fs", " ", "RIP: ", "Comm: ", "é", ">"]
    lines = ["".join(choices.choices(pieces, k=12)) for _ in range(2000)]
    done = perfsym.run("decode", "-k", tree / "vmlinux", stdin="\n".join(lines))
    assert re.sub(r" \([a-z: ]+\)", "", done.stdout).splitlines() == lines


def test_utf_16_is_refused(perfsym):
    assert "NUL" in perfsym.run("decode", stdin="a\n".encode("utf-16"), status=1).stderr
