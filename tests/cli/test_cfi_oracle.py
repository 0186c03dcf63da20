"""Unwind rules of real compilers' code, against libdw; and the fast step against the plain one."""
import pytest

from support import TOOLS
from support.toolchain import run

ADDRESSES = 100_000

CPP = """
#include <iostream>
#include <map>
#include <sstream>
int main(int argc, char **argv) {
    std::map<std::string, std::ostringstream> words;
    for (int i = 0; i < argc; i++) words[argv[i]] << i * 0.5;
    for (auto &word : words) std::cout << word.second.str();
}
"""
RUST = 'fn main() { println!("{:?}", std::env::args().collect::<std::collections::BTreeSet<_>>()); }'
C = """
int (*volatile hook)(void *);
int leaf(int n) { return n * 3; }
int saving(int a, int b) { return hook(&a) + hook(&b) + a * b; }
int sized(int n) { return hook(__builtin_alloca(n)) + n; }
int aligned(int n) { _Alignas(64) char room[64]; return hook(room) + hook(__builtin_alloca(n)); }
int large(void) { char room[20000]; return hook(room); }
int _start(int n) { return n ? n : saving(n, 2) + 1; }
"""


def build(folder, command, source):
    run(*command.split(), "-", "-o", folder / "program", input=source)
    return folder / "program"


def assert_agreement(path, count=ADDRESSES):
    text = run(TOOLS / "compare_cfi", path, count)
    counts = {name: int(number) for name, number in map(str.split, text.splitlines())}
    assert counts["differ"] == counts["only_libdw"] == counts["fast_differs"] == 0, counts
    # We also know signal trampolines by their code, and from the byte before them.
    assert counts["only_ours"] <= count / 10_000, counts
    assert counts["agree"] > 0.7 * count and counts["fast_agrees"] > 0.5 * counts["agree"], counts


def test_libc():
    assert_agreement(run("gcc", "-print-file-name=libc.so.6").strip())


def test_cpp(tmp_path):
    assert_agreement(build(tmp_path, "g++ -O1 -static-libstdc++ -xc++", CPP))


def test_rust(tmp_path):
    assert_agreement(build(tmp_path, "rustc -O", RUST))


@pytest.mark.parametrize("target", [
    "i686-linux-gnu", "aarch64-linux-gnu", "aarch64_be-linux-gnu", "powerpc64le-linux-gnu",
    "armv7-linux-gnueabihf -fno-unwind-tables -g", "riscv64-linux-gnu -mno-relax"])
def test_other_architectures(tmp_path, target):
    command = f"clang -O2 -funwind-tables --target={target} -fuse-ld=lld -nostdlib -static -xc"
    assert_agreement(build(tmp_path, command, C), 2000)
