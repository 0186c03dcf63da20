"""BPF lines from BTF, calls into generated code, modules that a recorder followed, and places by name."""
import json

import pytest

from support.kernel import (MODULES, TEXT, cache, cache_kallsyms, image_symbols, kallsyms, module_list,
                            module_path, module_symbols, recording, sample)
from support.naming import annotations
from support.perfdata import pad

FS, BPF = MODULES, MODULES + 0x80000
FS_ID, NET_ID = "22" * 20, "33" * 20
BPF_EVENT, BTF_FEATURE = 18, 26
FOLLOWED, CHANGING, SETTLED = 1, 2, 3


def name_of(function):
    return f"bpf_prog_{'01' * 8}_{function}"


def add_program(rec, program_id, functions, lines):
    """`functions` are (name, address, code), and `lines` are (address, file, line, text)."""
    strings, entries = b"\0", b""
    for _, file, line, text in lines:
        entries += rec.pack("4I", 0, len(strings), len(strings) + len(file) + 1, line << 10 | 5)
        strings += f"{file}\0{text}\0".encode()
    code = b"".join(code for *_, code in functions)
    arrays = [pad(code), rec.words([address for _, address, _ in functions]),
              pad(b"".join(rec.pack("I", len(code)) for *_, code in functions)), entries,
              rec.words([line[0] for line in lines])]
    at = [sum(map(len, arrays[:n])) for n in range(6)]
    info = rec.pack("II8sI84xIIQQI16xIQQIII", 0, program_id, b"\1" * 8, len(code), len(functions),
                    len(functions), at[1], at[2], program_id, len(lines), at[3], at[4], len(lines), 16, 8)
    rec.bpf_programs.append(rec.pack("IIQ", len(info), at[5], 0b11011001) + info + b"".join(arrays))
    for name, address, code in functions:
        rec.ksymbol(address, len(code), name_of(name))
    btf = rec.pack("HBBIIIII", 0xeb9f, 1, 0, 24, 0, 0, 0, len(strings)) + strings
    return rec.pack("II", program_id, len(btf)) + btf


def set_btfs(rec, *entries):
    rec.features[BTF_FEATURE] = rec.pack("I", len(entries)) + b"".join(entries)


def frames(perfsym, rec, *flags):
    rec.write(perfsym.folder / "perf.data")
    return [json.loads(line)["frames"][0] for line in perfsym("script", "--json", *flags).splitlines()]


def call(source, target):
    return b"\xe8" + ((target - source - 5) % 2**32).to_bytes(4, "little")


class TestBpf:
    @pytest.mark.parametrize("options", [{}, {"arch": "s390x", "big_endian": True}])
    def test_lines_belong_to_their_own_function(self, perfsym, options):
        rec = recording(**options)
        set_btfs(rec, add_program(rec, 4, [("main", BPF + 0x100, bytes(32)), ("sub", BPF, bytes(16))], [
            (BPF + 0x100, "a.c", 7, "x"), (BPF + 0x108, "a.c", 8, "x"), (BPF + 0x108, "b.h", 2, "x"),
            (BPF + 0x110, "a.c", 0, ""), (BPF + 4, "a.c", 3, "x")]))
        sample(rec, BPF + 0x107, BPF + 0x108, BPF + 0x110, BPF, BPF + 15)
        found = frames(perfsym, rec, "-F", "+srcline")
        assert [(frame.get("file"), frame.get("line")) for frame in found] == [
            ("a.c", 7), ("b.h", 2), (None, None), (None, None), ("a.c", 3)]

    def test_the_same_code_from_another_source_has_its_own_lines(self, perfsym):
        rec = recording()
        set_btfs(rec, *(add_program(rec, n, [("main", start, bytes(8))], [(start, "a.c", n, "")])
                        for n, start in ((1, BPF + 64), (2, BPF + 128))))
        sample(rec, BPF + 64, BPF + 128)
        assert [frame["line"] for frame in frames(perfsym, rec, "-F", "+srcline")] == [1, 2]

    @pytest.mark.parametrize("tag", ["01", "02"])
    def test_the_first_function_goes_by_its_own_tag_or_the_programs(self, perfsym, tag):
        rec = recording()
        rec.bpf_program(1, [(BPF, b"\xc3", b"\1" * 8), (BPF + 64, b"\xc3", b"\3" * 8)], tag=b"\2" * 8)
        rec.ksymbol(BPF, 1, f"bpf_prog_{tag * 8}_main")
        sample(rec, BPF)
        assert annotations(perfsym, rec)[0]["instructions"][0]["text"].startswith("ret")

    def test_annotate_shows_the_text_and_what_was_loaded_with_the_caller(self, perfsym):
        rec, targets = recording(), [BPF + 0x100, BPF + 0x240, BPF + 0x1020]
        rec.ksymbol(BPF + 0x100, 16, name_of("earlier"))
        rec.ksymbol(BPF + 0x100, 16, name_of("earlier"), unregister=True)
        rec.ksymbol(BPF + 0x200, 4096, "bpf_trampoline_1")
        rec.ksymbol(BPF + 0x240, 4096, "bpf_trampoline_2")
        rec.ksymbol(BPF + 0x1000, 4096, "kprobe_optinsn_page", type=2)
        code = b"".join(call(BPF + 5 * i, target) for i, target in enumerate(targets))
        set_btfs(rec, add_program(rec, 4, [("main", BPF, code), ("sub", BPF + 0x100, bytes(16))],
                                  [(BPF, "a.c", 7, "\treturn sub();")]))
        sample(rec, BPF)
        for start, name in (BPF, "main"), (BPF + 0x100, "sub"):
            rec.ksymbol(start, 15, name_of(name), unregister=True)
        rec.ksymbol(BPF + 0x100, 16, name_of("later"))
        rows = annotations(perfsym, rec)[0]["instructions"]
        assert [(row["target"], row["target_offset"]) for row in rows] == [
            (name_of("sub"), 0), ("bpf_trampoline_2", 0), ("kprobe_optinsn_page", 0x20)]
        assert rows[0]["source"] == "\treturn sub();"
        perfsym("flamegraph", "--sources", "-o", "page.html")
        assert "return sub();" in (perfsym.folder / "page.html").read_text()


class TestFollowedModules:
    def note(self, rec, kind, start=0):
        rec.record(BPF_EVENT, rec.pack("HHIQ", 0, kind, 0x314d5350, start))

    def save(self, perfsym, name, build_id, start):
        cache(perfsym, "[kernel.module]", kallsyms(module_symbols(name, start)), build_id)
        cache(perfsym, "[kernel.module]", module_list(**{name: (start, 0x3000)}), build_id, "modules")

    def names(self, perfsym, rec):
        return [frame["function"] and frame["function"] + "?" * frame.get("uncertain", False)
                for frame in frames(perfsym, rec)]

    @pytest.mark.parametrize("release", ["6.1.0", "6.12.0"])
    def test_a_swap_and_its_uncertain_spans(self, perfsym, release):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("stale", FS + 0x10000))
        self.save(perfsym, "fs", FS_ID, FS + 0x50000)
        self.save(perfsym, "net", NET_ID, FS)
        rec = recording(modules=[("[fs]", FS, 0x3000, FS_ID)], osrelease=release)
        self.note(rec, FOLLOWED)
        rec.comm(9, "rmmod", exec=True)
        sample(rec, FS + 0x200, FS + 0x10000)
        self.note(rec, CHANGING, FS)
        sample(rec, FS + 0x200)
        rec.ksymbol(FS, 0x3000, "[fs]", unregister=True, type=2)
        sample(rec, FS + 0x200)
        rec.kernel_mmap(FS, 0x3000, "[net]", build_id=NET_ID, time=None)
        self.note(rec, CHANGING, FS)
        sample(rec, FS + 0x200)
        self.note(rec, SETTLED, FS)
        sample(rec, FS, FS + 0x200)
        rec.ksymbol(FS, 0x3000, "[net]", unregister=True, type=2)
        sample(rec, FS + 0x200)
        expected = ["fs_write", None, "fs_write?", None, "net_write?", "net_read", "net_write", None]
        assert self.names(perfsym, rec) == expected
        packed = perfsym("script")
        perfsym("archive", "-o", "all.tar.zst")
        assert perfsym("script", "-i", "all.tar.zst") == packed

    def test_a_late_modules_size_does_not_hide_its_neighbours(self, perfsym):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS + 0x1000))
        self.save(perfsym, "net", NET_ID, FS)
        rec = recording(modules=[("fs", FS + 0x1000, 0x3000)], osrelease="6.12.0")
        rec.ksymbol(FS + 0x8000, 16, name_of("main"))
        sample(rec, FS + 0x1000)
        rec.kernel_mmap(FS, 0x10000, module_path("net"), build_id=NET_ID, time=None)
        sample(rec, FS, FS + 0x1000, FS + 0x8000)
        rec.ksymbol(FS, 0x10000, "[net]", unregister=True, type=2)
        sample(rec, FS + 0x1000, FS + 0x8000)
        assert self.names(perfsym, rec) == ["fs_read", "net_read", *["fs_read", name_of("main")] * 2]


@pytest.mark.parametrize("question, answer", [
    ("vfs_read+0x10", f"{TEXT + 0x1010:x} vfs_read+0x10"),
    ("vfs_read+10/0x200", f"{TEXT + 0x1010:x} vfs_read+0x10"),
    ("vfs_read+0x10/0x201", "[no function fits]"),
    ("vfs_read+0x200", "[no function fits]"),
    ("show+0x4", "[several functions fit]"),
    ("show+0x4/0x20", f"{FS + 0x104:x} show+0x4"),
    ("show+0x4 [net]", f"{FS + 0x10104:x} show+0x4"),
])
def test_resolve_takes_a_function_and_offset(perfsym, question, answer):
    extra = [(FS + 0x100, "t", "show", "fs"), (FS + 0x120, "t", "next", "fs"),
             (FS + 0x10100, "t", "show", "net")]
    (perfsym.folder / "kallsyms").write_text(kallsyms(
        image_symbols() + module_symbols("fs", FS) + module_symbols("net", FS + 0x10000) + extra))
    line, = perfsym("resolve", "--kallsyms", "kallsyms", question).splitlines()
    assert answer in line and perfsym("resolve", "--kallsyms", "kallsyms", stdin=question) == line + "\n"
