"""What `buildid-cache --kcore` takes from a kernel's memory."""
import re
import subprocess

import pytest

from support.elfwriter import EM_ARM, EM_PPC64, EM_S390, Elf
from support.kernel import ID, image_symbols, kallsyms, kcore, module_list, module_symbols

SIZE = 0x20000


def memory(salt):
    return b"".join(bytes([salt + page]) * 0x1000 for page in range(SIZE // 0x1000))


def make_proc(perfsym, text, modules, symbols, **options):
    proc, sys = perfsym.folder / "proc", perfsym.folder / "sys/kernel"
    proc.mkdir()
    sys.mkdir(parents=True)
    (sys / "notes").write_bytes(Elf().note("GNU", 3, bytes.fromhex(ID)))
    (proc / "kcore").write_bytes(kcore({modules: memory(0x80), text: memory(0)}, **options))
    (proc / "kallsyms").write_text(kallsyms(symbols))
    return proc


def segments(path):
    """By readelf, so that our own reader is not the judge."""
    done = subprocess.run(["readelf", "-lW", path], capture_output=True, text=True, check=True)
    assert "CORE" in done.stdout and not done.stderr
    rows = [[int(word, 16) for word in row.split()[:4]] for row in re.findall(r"LOAD +(.*)", done.stdout)]
    return {address: path.read_bytes()[offset:offset + size] for offset, address, _, size in rows}


@pytest.mark.parametrize("text, modules, options", [
    (0xc000000000000000, 0xc008000000000000, {"machine": EM_PPC64}),
    (0x100000, 0x3ff80000000, {"machine": EM_S390, "big_endian": True}),
    (0xc0300000, 0xbf000000, {"machine": EM_ARM, "bits": 32}),
])
def test_it_holds_only_code(perfsym, text, modules, options):
    symbols = image_symbols(text) + module_symbols("fs", modules + 0x2000) + [
        (text + 0x10000, "D", "secret"), (modules + 0x8000, "d", "fs_secret", "fs"),
        (modules + 0x10010, "t", "bpf_prog_00_a", "bpf"), (modules + 0x11010, "t", "bpf_prog_00_b", "bpf"),
        (modules + 0x1000000, "t", "bpf_prog_00_outside", "bpf")]
    proc = make_proc(perfsym, text, modules, symbols, **options)
    (proc / "modules").write_text(module_list(fs=(modules + 0x2000, 0x8000)))
    perfsym("buildid-cache", "--kcore", proc / "kcore")
    (copy,) = (perfsym.home / ".debug/[kernel.kcore]" / ID).iterdir()
    assert segments(copy / "kcore") == {text: memory(0)[:0x4000], modules +
                                        0x2000: memory(0x80)[0x2000:0x4000],
                                        modules + 0x10000: memory(0x80)[0x10000:0x13000]}
    for name in "kallsyms", "modules":
        assert (copy / name).read_bytes() == (proc / name).read_bytes()
    assert all(file.stat().st_mode & 0o077 == 0 for file in copy.iterdir())


@pytest.mark.parametrize("address, message", [(0, "every address is zero"), (0x500000, "none of the code")])
def test_a_kallsyms_that_does_not_show_the_code_is_refused(perfsym, address, message):
    proc = make_proc(perfsym, 0x100000, 0x200000, [(address, "T", "_text")])
    assert message in perfsym.run("buildid-cache", "--kcore", proc / "kcore", status=1).stderr
    assert not list(perfsym.home.glob(".debug/**/kcore"))
