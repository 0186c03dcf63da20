"""Kernel code that was rebuilt, swapped, patched or packed together gets no wrong name."""
import json
import random

import pytest

from support.elfwriter import ET_EXEC, Elf
from support.kernel import (FUNCTIONS, ID, MODULES, TEXT, cache, cache_kallsyms, image_symbols, kallsyms,
                            kcore, module_file, module_list, module_path, module_symbols, recording, sample)
from support.perfdata import KERNEL, Recording

FS, BPF = MODULES, MODULES + 0x80000
FS_ID = "22" * 20
TRAMPOLINE, PROGRAM = "bpf_trampoline_7", "bpf_prog_0101010101010101_first"


def leaves(perfsym, rec, *flags, **options):
    """The function of each sample: None without a name, and with "?" if that is uncertain."""
    rec.write(perfsym.folder / "perf.data", **options)
    frames = [json.loads(line)["frames"][0] for line in perfsym("script", "--json", *flags).splitlines()]
    return [frame.get("function") and frame["function"] + "?" * frame.get("uncertain", False)
            for frame in frames]


def named(perfsym, symbols):
    (perfsym.folder / "kallsyms").write_text(kallsyms(symbols))
    return "--kallsyms", "kallsyms"


class TestClaimsOfGeneratedCode:
    @pytest.mark.parametrize("claimant", [TRAMPOLINE, "bpf_dispatcher_xdp"])
    @pytest.mark.parametrize("order", [1, -1])
    def test_a_claim_ends_at_the_next_program_and_does_not_take_it_along(self, perfsym, claimant, order):
        rec = recording()
        for arguments in [(BPF, 4096, claimant), (BPF + 0x100, 0x80, PROGRAM)][::order]:
            rec.ksymbol(*arguments)
        sample(rec, BPF + 0xff, BPF + 0x100, BPF + 0x180)
        rec.ksymbol(BPF, 4096, claimant, unregister=True)
        sample(rec, BPF, BPF + 0x100)
        assert leaves(perfsym, rec) == [claimant, PROGRAM, None, None, PROGRAM]

    def test_so_it_does_at_a_program_that_only_kallsyms_lists(self, perfsym):
        rec = recording()
        sample(rec, BPF + 0x100)
        rec.ksymbol(BPF, 4096, TRAMPOLINE)
        sample(rec, BPF + 0xff, BPF + 0x100)
        rec.ksymbol(BPF, 4096, TRAMPOLINE, unregister=True)
        sample(rec, BPF + 0x100)
        rec.ksymbol(BPF + 0x100, 0x80, PROGRAM, unregister=True)
        rec.ksymbol(BPF, 4096, TRAMPOLINE)
        sample(rec, BPF + 0x110)
        flags = named(perfsym, image_symbols() + [(BPF + 0x100, "t", PROGRAM, "bpf")])
        assert leaves(perfsym, rec, *flags) == [PROGRAM + "?", TRAMPOLINE, PROGRAM + "?", PROGRAM + "?",
                                                TRAMPOLINE]

    def test_live_code_keeps_its_name_in_any_history(self, perfsym):
        rec, choices, live, expected = recording(), random.Random(2), {}, []
        for step in range(1500):
            start, slots = BPF + 0x40 * choices.randrange(40), choices.randint(1, 3)
            if start in live and choices.random() < 0.3:
                rec.ksymbol(start, *live.pop(start)[1:], unregister=True)
            elif start in live:
                sample(rec, start, start + live[start][0] - 1)
                expected += [live[start][2]] * 2
            elif all(start + 0x40 * slots <= at or at + code[0] <= start for at, code in live.items()):
                size = 0x40 * slots
                live[start] = choices.choice([(size, size, f"bpf_prog_{step:016x}"),
                                              (size, 4096, f"bpf_trampoline_{step}")])
                rec.ksymbol(start, *live[start][1:])
        assert len(expected) > 500 and leaves(perfsym, rec) == expected


class TestRebuiltModules:
    @pytest.mark.parametrize("data_pages, name", [(2, "fs_read"), (3, None)])
    def test_a_listing_that_needs_more_pages_than_the_module_had(self, perfsym, data_pages, name):
        data = [(FS + 0x10008 + 0x1000 * page, "r", f"table{page}", "fs") for page in range(data_pages)]
        cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS) + data)
        rec = recording(modules=[("fs", FS, 0x3000)], osrelease="6.12.0")
        sample(rec, FS)
        assert leaves(perfsym, rec) == [name]

    @pytest.mark.parametrize("size, name", [(0x3000, "fs_read"), (0x2000, None)])
    def test_a_saved_module_list_with_another_size(self, perfsym, size, name):
        symbols = image_symbols() + module_symbols("fs", FS)
        cache(perfsym, "[kernel.kcore]", kallsyms(symbols), file="1/kallsyms")
        cache(perfsym, "[kernel.kcore]", module_list(fs=(FS, size)), file="1/modules")
        rec = recording(modules=[("fs", FS, 0x3000)])
        sample(rec, FS)
        assert leaves(perfsym, rec) == [name]

    def test_a_map_that_perf_cut_at_the_next_module_proves_nothing(self, perfsym):
        data = [(FS + 0x10008, "d", "table", "fs")]
        cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS) + data)
        rec = recording(modules=[("fs", FS, 0x1000), ("net", FS + 0x1000, 0x3000)], osrelease="6.12.0")
        sample(rec, FS)
        assert leaves(perfsym, rec) == ["fs_read"]

    @pytest.mark.parametrize("path", ["[fs]", "/lib/modules/test/updates/dkms/fs.ko"])
    def test_the_cache_cannot_vouch_for_a_module_that_was_built_apart(self, perfsym, path):
        symbols = image_symbols() + module_symbols("fs", FS)
        cache_kallsyms(perfsym, symbols)
        rec = recording(modules=[(path, FS, 0x3000, FS_ID)])
        sample(rec, FS)
        assert leaves(perfsym, rec) == ["fs_read?"]
        assert leaves(perfsym, rec, *named(perfsym, symbols)) == ["fs_read"]
        cache(perfsym, module_path("fs"), module_file("fs", FS_ID).to_bytes(), FS_ID, "elf")
        assert leaves(perfsym, rec) == ["fs_read"]


class TestSwappedModules:
    def symbols(self, function):
        functions = {**FUNCTIONS, function: 0x2000, "alias": 0x2000, "after": 0x2100}
        return image_symbols(functions=functions) + module_symbols("fs", FS)

    @pytest.mark.parametrize("jobs", [1, 4])
    @pytest.mark.parametrize("function, mark", [
        ("__do_sys_delete_module", "?"), ("SyS_delete_module", "?"), ("free_module.cold", "?"),
        ("free_module_param_attrs", "")])
    def test_frames_after_an_unloading_are_uncertain(self, perfsym, function, mark, jobs):
        cache_kallsyms(perfsym, self.symbols(function))
        rec = recording(modules=[("fs", FS, 0x3000)])
        sample(rec, *[FS] * 700)
        rec.sample(1, TEXT + 0x1000, [KERNEL, TEXT + 0x1000, TEXT + 0x2010])
        sample(rec, *[FS] * 700)
        assert leaves(perfsym, rec, "--jobs", jobs) == (
            ["fs_read"] * 700 + ["vfs_read"] + ["fs_read" + mark] * 700)

    def test_also_after_rmmod_has_started(self, perfsym):
        cache_kallsyms(perfsym, self.symbols("other"))
        rec = recording(modules=[("fs", FS, 0x3000)])
        sample(rec, FS)
        rec.comm(9, "rmmod", exec=True)
        sample(rec, FS)
        assert leaves(perfsym, rec) == ["fs_read", "fs_read?"]

    def test_annotate_marks_it(self, perfsym):
        cache(perfsym, module_path("fs"), module_file("fs", FS_ID).to_bytes(), FS_ID, "elf")
        rec = recording(modules=[("fs", FS, 0x3000, FS_ID)])
        rec.comm(9, "rmmod", exec=True)
        sample(rec, FS)
        rec.write(perfsym.folder / "perf.data")
        assert "<fs_read>: (uncertain)" in perfsym("annotate")

    @pytest.mark.parametrize("start, name", [(FS, "fs_read?"), (FS + 0x1000, "fs_read")])
    def test_a_kallsyms_with_another_module_in_its_place(self, perfsym, start, name):
        cache(perfsym, module_path("fs"), module_file("fs", FS_ID).to_bytes(), FS_ID, "elf")
        rec = recording(modules=[("fs", FS, 0x3000, FS_ID)], osrelease="6.12.0")
        sample(rec, FS)
        assert leaves(perfsym, rec, *named(perfsym, image_symbols() + module_symbols("net", start))) == [name]

    @pytest.mark.parametrize("form", ["file", "pipe", "compressed"])
    @pytest.mark.parametrize("function, mark", [("other", ""), ("free_module", "?")])
    def test_maps_after_the_samples_count_for_all(self, perfsym, form, function, mark):
        cache_kallsyms(perfsym, self.symbols(function))
        rec = Recording()
        for address in FS, TEXT + 0x2000, TEXT + 0x1000:
            sample(rec, address)
            rec.round()
        rec.kernel_mmap(TEXT, 0x4000, build_id=ID)
        rec.kernel_mmap(FS, 0x3000, module_path("fs"))
        sample(rec, FS)
        if form == "compressed":
            rec.compress()
        assert leaves(perfsym, rec, pipe=form == "pipe") == [
            "fs_read" + mark, "alias", "vfs_read", "fs_read" + mark]


@pytest.mark.parametrize("jobs", [1, 4])
def test_each_description_in_a_pipe_names_the_samples_after_it(perfsym, jobs):
    cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS))
    rec, expected = Recording(), [None]
    sample(rec, TEXT + 0x1000)
    for slide in 0, 0, 0x200:
        rec.round()
        rec.round()
        rec.kernel_mmap(TEXT + slide * 0x1000, 0x4000, build_id=ID)
        rec.kernel_mmap(FS, 0x3000, module_path("fs"))
        sample(rec, *[TEXT + 0x1000, TEXT + 0x201200, FS] * 300)
        expected += ([None, "vfs_write", "fs_read"] if slide else ["vfs_read", None, "fs_read"]) * 300
    lines = perfsym("script", "-i", "-", "--json", "--jobs", jobs, stdin=rec.pipe()).splitlines()
    assert [json.loads(line)["frames"][0]["function"] for line in lines] == expected


class TestAnnotate:
    SLIDE = 0x1a00000
    # call .+5; mov %gs:0x351c0(%rip), %rax; ret
    LOAD = b"\x65\x48\x8b\x05" + ((0x351c0 - TEXT - 13) % 2**32).to_bytes(4, "little")
    BUILT = b"\xe8\0\0\0\0" + LOAD + b"\xc3"

    def annotate(self, perfsym, saved):
        elf = Elf(type=ET_EXEC, build_id=ID)
        elf.section(".text", self.BUILT, addr=TEXT)
        elf.symbol("_text", TEXT, 0)
        elf.symbol("work", TEXT, len(self.BUILT))
        elf.write(perfsym.folder / "vmlinux")
        rec = recording(TEXT + self.SLIDE)
        sample(rec, TEXT + self.SLIDE)
        symbols = image_symbols(TEXT + self.SLIDE, {"_text": 0, "work": 0, "next": len(self.BUILT)})
        files = {"kallsyms": kallsyms(symbols).encode(), **saved}
        rec.write_directory(perfsym.folder / "perf.data", kcore=files)
        return json.loads(perfsym("annotate", "-k", "vmlinux", "--json")), perfsym("annotate", "-k", "vmlinux")

    def test_recordings_of_one_build_add_up_whatever_the_slide(self, perfsym):
        self.annotate(perfsym, {})
        rec = recording()
        sample(rec, TEXT, TEXT + 5)
        rec.write(perfsym.folder / "other.data")
        inputs = "-i", "perf.data", "-i", "other.data"
        listing = json.loads(perfsym("annotate", "-k", "vmlinux", "--json", *inputs))
        assert [row["samples"] for row in listing["instructions"]] == [2, 1, 0]

    def test_kcore_comes_before_vmlinux(self, perfsym):
        ran = b"\x0f\x1f\x44\0\0" + self.BUILT[5:]
        listing, text = self.annotate(perfsym, {"kcore": kcore({TEXT + self.SLIDE: ran})})
        assert listing["instructions"][0]["text"].startswith("nop") and listing["patched"]
        assert "as it ran, from perf.data/kcore_dir/kcore" in text

    def test_vmlinux_is_said_to_be_unpatched_and_per_cpu_offsets_stay(self, perfsym):
        listing, text = self.annotate(perfsym, {})
        assert listing["instructions"][0]["text"].startswith("call") and not listing["patched"]
        assert listing["instructions"][1]["text"].endswith("# 351c0")
        assert "before the kernel patched it, from vmlinux" in text


def test_a_kallsyms_in_utf_16_is_refused_with_that_cause(perfsym):
    (perfsym.folder / "kallsyms").write_text(kallsyms(image_symbols()), encoding="utf-16")
    assert "NUL" in perfsym.run("resolve", "--kallsyms", "kallsyms", f"{TEXT:x}", status=None).stderr
