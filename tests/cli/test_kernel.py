"""The names of kernel, module and BPF frames, in recordings of made-up kernels."""
import gzip
import lzma
import random
import re
import subprocess

import pytest

from support import TOOLS
from support.elfwriter import (DATA, EM_AARCH64, EM_ARM, EM_PPC64, EM_RISCV, EM_S390, ET_EXEC, STB_LOCAL,
                               STT_NOTYPE, Elf)
from support.kernel import (FUNCTIONS, ID, IMAGE, MODULES, TEXT, UNKNOWN, cache, cache_kallsyms,
                            image_symbols,
                            kallsyms, kcore, module_file, module_list, module_path, module_symbols, recording,
                            sample, vmlinux)
from support.perfdata import Recording, zstd_blocks

SLIDE = 0x1a00000
FS, NET = MODULES, MODULES + 0x10000
FS_ID = "22" * 20
FIRST, SECOND = "bpf_prog_0101010101010101_first", "bpf_prog_0202020202020202_second"


def run(perfsym, rec, addresses, flags=(), saved=None):
    """Runs `script`. `saved` is the contents of the recording's kcore_dir."""
    sample(rec, *addresses)
    path = perfsym.folder / "perf.data"
    if saved:
        rec.write_directory(path,
                            kcore={k: v.encode() if isinstance(v, str) else v for k, v in saved.items()})
    else:
        rec.write(path)
    return perfsym.run("script", "-i", path, *flags)


def frames_of(done):
    return re.findall(r"^\t *[0-9a-f]+ (\S+) \((\S+)\)$", done.stdout, re.MULTILINE)


def frames(perfsym, rec, *addresses, **options):
    return frames_of(run(perfsym, rec, addresses, **options))


def names(perfsym, rec, *addresses, **options):
    return [name for name, _ in frames(perfsym, rec, *addresses, **options)]


def named_kallsyms(perfsym, symbols, **options):
    (perfsym.folder / "kallsyms").write_text(kallsyms(symbols, **options))
    return ["--kallsyms", "kallsyms"]


def cache_module(perfsym, elf, name="fs", compress=bytes):
    cache(perfsym, module_path(name), compress(elf.to_bytes()), elf.build_id.hex(), "elf")


def code_and_symbols(perfsym, address):
    done = subprocess.run([TOOLS / "kernel_object", perfsym.folder / "perf.data", f"{address:x}"],
                          env=perfsym.env, capture_output=True, text=True, check=True)
    code, *symbols = done.stdout.splitlines()
    return code, [symbol.split()[1] for symbol in symbols]


def zstd(data):
    return zstd_blocks(data) + b"\x01\x00\x00"


class TestSources:
    def test_cached_kallsyms_names_the_image_and_its_modules(self, perfsym):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("a_b", FS))
        rec = recording(modules=[("/lib/modules/test/a-b.ko.xz", FS, 0x3000)])
        assert frames(perfsym, rec, TEXT, TEXT + 0x1010, FS + 0x204) == [
            ("start_kernel+0x0", IMAGE), ("vfs_read+0x10", IMAGE),
            ("a_b_write+0x4", "/lib/modules/test/a-b.ko.xz")]

    def test_the_recordings_own_kallsyms_comes_before_the_cache(self, perfsym):
        cache_kallsyms(perfsym, image_symbols())
        saved = {"kallsyms": kallsyms(image_symbols(functions={"_text": 0, "saved": 0x1000,
                                                               "_etext": 0x4000}))}
        assert names(perfsym, recording(), TEXT + 0x1000, saved=saved) == ["saved+0x0"]

    def test_kallsyms_beside_a_cached_kcore(self, perfsym):
        cache(perfsym, "[kernel.kcore]", kallsyms(image_symbols()), file="2024010100000000/kallsyms")
        assert names(perfsym, recording(), TEXT + 0x1000) == ["vfs_read+0x0"]

    def test_a_kallsyms_of_the_same_boot_is_preferred_for_modules(self, perfsym):
        other = image_symbols(TEXT + SLIDE)
        cache(perfsym, "[kernel.kcore]", kallsyms(other), file="2024010100000000/kallsyms")
        cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS))
        assert names(perfsym, recording(modules=[("fs", FS, 0x3000)]), FS) == ["fs_read+0x0"]

    def test_cached_vmlinux_alone(self, perfsym):
        cache(perfsym, "/boot/vmlinux", vmlinux().to_bytes(), file="elf")
        assert names(perfsym, recording(), TEXT + 0x1210, TEXT + 0x1400) == ["vfs_write+0x10", UNKNOWN]

    def test_a_vmlinux_may_be_ignored(self, perfsym):
        cache(perfsym, "/boot/vmlinux", vmlinux().to_bytes(), file="elf")
        assert frames_of(run(perfsym, recording(), [TEXT + 0x1210], ["--ignore-vmlinux"])) == [(UNKNOWN, IMAGE)]

    def test_a_vmlinux_of_another_build_is_refused(self, perfsym):
        vmlinux(build_id="99" * 20).write(perfsym.folder / "vmlinux")
        done = run(perfsym, recording(), [TEXT + 0x1000], ["-k", "vmlinux"])
        assert frames_of(done) == [(UNKNOWN, IMAGE)] and "vmlinux is not used" in done.stderr

    def test_without_build_ids_kallsyms_refutes_a_vmlinux(self, perfsym):
        vmlinux(functions={"_text": 0, "other": 0x1000, "_etext": 0x5000}).write(perfsym.folder / "vmlinux")
        flags = named_kallsyms(perfsym, image_symbols()) + ["-k", "vmlinux"]
        done = run(perfsym, recording(build_id=None), [TEXT + 0x1000], flags)
        assert frames_of(done) == [("vfs_read+0x0", IMAGE)] and "not the build that kallsyms" in done.stderr

    def test_the_recorded_builds_vmlinux_refutes_a_kallsyms(self, perfsym):
        vmlinux().write(perfsym.folder / "vmlinux")
        other = image_symbols(functions={"_text": 0, "other": 0x1000, "_etext": 0x5000})
        done = run(perfsym, recording(), [TEXT + 0x1000], named_kallsyms(perfsym, other) + ["-k", "vmlinux"])
        assert frames_of(done) == [("vfs_read+0x0", IMAGE)] and "not of the recorded build" in done.stderr

    @pytest.mark.parametrize("build_id", [ID, None])
    def test_the_running_kernel_does_not_name_another(self, perfsym, build_id):
        text = TEXT + 0x1234000
        rec = recording(text, 0x1000000, build_id, osrelease=None, hostname=None)
        assert frames(perfsym, rec, text + 0x100000) == [(UNKNOWN, IMAGE)]

    def test_without_a_build_id_the_cached_kallsyms_with_the_recorded_addresses_is_used(self, perfsym):
        def wrong(end):
            return {"_text": 0, "wrong": 0x1000, "_etext": end}
        for build_id, symbols in [("01" * 20, image_symbols(TEXT + SLIDE, wrong(0x4000)) +
                                   module_symbols("fs", FS)),
                                  ("02" * 20, image_symbols(TEXT, wrong(0x5000)) + module_symbols("fs", FS)),
                                  ("03" * 20, image_symbols(TEXT, wrong(0x4000)) + module_symbols("fs", NET)),
                                  ("04" * 20, image_symbols() + module_symbols("fs", FS))]:
            cache(perfsym, IMAGE, kallsyms(symbols), build_id)
            rec = recording(build_id=None, modules=[("fs", FS, 0x3000)])
            assert names(perfsym, rec, TEXT + 0x1000) == [
                "vfs_read+0x0" if build_id == "04" * 20 else UNKNOWN]

    def test_a_table_of_zeros_gives_no_names_and_one_message(self, perfsym):
        cache_kallsyms(perfsym, [(0, *rest) for _, *rest in image_symbols() + module_symbols("fs", FS)])
        done = run(perfsym, recording(modules=[("fs", FS, 0x3000)]), [TEXT, TEXT + 0x1000, FS])
        assert [name for name, _ in frames_of(done)] == [UNKNOWN] * 3
        assert done.stderr.count("every address is zero") == 1 and "kptr_restrict" in done.stderr

    def test_a_table_of_zeros_gives_way_to_vmlinux(self, perfsym):
        cache(perfsym, "/boot/vmlinux", vmlinux().to_bytes(), file="elf")
        cache_kallsyms(perfsym, [(0, *rest) for _, *rest in image_symbols()])
        done = run(perfsym, recording(), [TEXT + 0x1000])
        assert frames_of(done) == [("vfs_read+0x0", IMAGE)] and not done.stderr

    def test_a_missing_named_kallsyms_is_reported(self, perfsym):
        assert "absent: No such file" in run(perfsym, recording(), [TEXT], ["--kallsyms", "absent"]).stderr

    @pytest.mark.parametrize("change", [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff\n" + text.replace("\n", "\n \n").rstrip(),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace("\t", "   ").replace("\n", " \n  "),
        lambda text: re.sub(r"(?m)^\w+", lambda m: m[0].upper(), text),
        lambda text: re.sub(r"(?m)^(?=.)", "0x", text),
        lambda text: "".join(reversed(text.splitlines(True))),
    ], ids=["crlf", "blank_lines", "tabs", "spaces", "upper_case", "prefix", "reversed"])
    def test_kallsyms_as_users_save_it(self, perfsym, change):
        cache(perfsym, IMAGE, change(kallsyms(image_symbols(TEXT - SLIDE) + module_symbols("fs", FS))))
        assert names(perfsym, recording(modules=[("fs", FS, 0x3000)]), TEXT + 0x1204, FS + 0x404) == [
            "vfs_write+0x4", "fs_exit+0x4"]


class TestAnotherBoot:
    def test_the_image_slides_and_bpf_lines_are_ignored(self, perfsym):
        cache_kallsyms(perfsym, image_symbols(TEXT + SLIDE) + [(NET, "t", FIRST, "bpf")])
        assert names(perfsym, recording(), TEXT + 0x1010, NET) == ["vfs_read+0x10", UNKNOWN]

    @pytest.mark.parametrize("slide", [0, SLIDE])
    def test_modules_in_another_order_keep_their_own_names(self, perfsym, slide):
        symbols = module_symbols("fs", NET, lead=8) + module_symbols("net", FS)
        cache_kallsyms(perfsym, image_symbols(TEXT + slide) + symbols + module_symbols("late", NET + 0x10000))
        rec = recording(modules=[("fs", FS, 0x3000), ("net", NET, 0x3000)])
        assert names(perfsym, rec, FS + 0x208, NET + 0x200, NET + 0x10000) == [
            "fs_write+0x0", "net_write+0x0", UNKNOWN]

    def test_a_module_whose_first_symbol_is_far_in_is_not_placed(self, perfsym):
        cache_kallsyms(perfsym, image_symbols(TEXT + SLIDE) + module_symbols("fs", NET, lead=0x1800))
        rec = recording(modules=[("fs", FS, 0x3000)])
        assert names(perfsym, rec, FS + 0x800, FS + 0x1800) == [UNKNOWN] * 2

    def test_a_saved_module_list_places_it(self, perfsym):
        symbols = image_symbols(TEXT + SLIDE) + module_symbols("fs", NET, lead=0x1800)
        cache(perfsym, "[kernel.kcore]", kallsyms(symbols), file="1/kallsyms")
        cache(perfsym, "[kernel.kcore]", module_list(fs=(NET, 0x3000)), file="1/modules")
        assert names(perfsym, recording(modules=[("fs", FS, 0x3000)]), FS + 0x1800) == ["fs_read+0x0"]

    def test_a_module_that_may_have_moved_by_a_page_is_not_placed(self, perfsym):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS + 0x1000))
        assert names(perfsym, recording(modules=[("fs", FS, 0x3000)]), FS, FS + 0x1000) == [UNKNOWN] * 2

    @pytest.mark.parametrize("lead, others", [(0x1968, []), (0x1008, [("net", NET, 0x3000)])])
    def test_pages_of_stubs_before_a_modules_code_are_not_a_move(self, perfsym, lead, others):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS, lead) + module_symbols("net", NET))
        assert names(perfsym, recording(modules=[("fs", FS, 0x3000), *others]), FS + lead) == ["fs_read+0x0"]

    def test_a_module_that_does_not_fit_its_map_is_not_placed(self, perfsym):
        symbols = module_symbols("fs", NET) + [(NET + 0x5000, "t", "fs_more", "fs")]
        cache_kallsyms(perfsym, image_symbols(TEXT + SLIDE) + symbols)
        assert names(perfsym, recording(modules=[("fs", FS, 0x3000)]), FS) == [UNKNOWN]

    def test_an_unloaded_module_does_not_name_its_successor(self, perfsym):
        flags = named_kallsyms(perfsym, image_symbols() + module_symbols("old", FS + 0x1000))
        assert frames(perfsym, recording(modules=[("fs", FS, 0x3000)]), FS + 0x1000, flags=flags) == [
            (UNKNOWN, module_path("fs"))]

    def test_a_rebuilt_module_is_named_by_its_file(self, perfsym):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS))
        cache_module(perfsym, module_file("fs", FS_ID, offset=0x80))
        rec = recording(modules=[("fs", FS, 0x3000, FS_ID)])
        assert names(perfsym, rec, FS + 0x240, FS + 0x280) == ["fs_read+0x240", "fs_write+0x0"]

    def test_a_file_without_a_recorded_id_gives_way_to_kallsyms(self, perfsym):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS))
        path = str(module_file("fs", offset=0x80).write(perfsym.folder / "fs.ko"))
        assert names(perfsym, recording(modules=[(path, FS, 0x3000)]), FS + 0x240) == ["fs_write+0x40"]


class TestModuleFiles:
    def names(self, perfsym, elf, *offsets, compress=bytes, start=FS, **options):
        cache_module(perfsym, elf, compress=compress)
        rec = recording(modules=[("fs", start, 0x3000, FS_ID)], **options)
        return names(perfsym, rec, *(start + offset for offset in offsets))

    @pytest.mark.parametrize("compress", [bytes, lzma.compress, gzip.compress, zstd])
    def test_compression(self, perfsym, compress):
        assert self.names(perfsym, module_file("fs", FS_ID), 0x204, compress=compress) == ["fs_write+0x4"]

    @pytest.mark.parametrize("release", ["6.1.0", "6.12.0"])
    def test_sections_follow_in_order_without_init_code(self, perfsym, release):
        elf = module_file("fs", FS_ID, between=[".init.text", ".text.unlikely"])
        assert self.names(perfsym, elf, 0x3f8, 0x400, 0x430, 0x450, osrelease=release) == [
            UNKNOWN, "in_text_unlikely+0x0", "fs_exit+0x0", UNKNOWN]

    @pytest.mark.parametrize("options, arch", [
        ({"between": [".plt"], "machine": EM_AARCH64}, "aarch64"),
        ({"between": [".init.text"], "machine": EM_PPC64}, "ppc64le"),
        ({"unloadable": False}, "x86_64"),
    ])
    def test_sections_whose_place_the_kernel_decides_are_left_out(self, perfsym, options, arch):
        elf = module_file("fs", FS_ID, **options)
        assert self.names(perfsym, elf, 0x200, 0x400, 0x430, arch=arch) == ["fs_write+0x0", UNKNOWN, UNKNOWN]

    def test_kallsyms_places_them(self, perfsym):
        symbols = module_symbols("fs", FS)[:2] + [(FS + 0x900, "t", "in_plt", "fs"),
                                                  (FS + 0xa00, "t", "fs_exit", "fs")]
        cache_kallsyms(perfsym, image_symbols() + symbols)
        elf = module_file("fs", FS_ID, between=[".plt"])
        assert self.names(perfsym, elf, 0xa10, 0xa20) == ["fs_exit+0x10", UNKNOWN]
        assert code_and_symbols(perfsym, FS + 0xa10) == (
            "00000000", ["fs_read", "fs_write", "in_plt", "fs_exit"])

    def test_a_file_of_another_build_is_refused(self, perfsym):
        path = str(module_file("fs", "99" * 20).write(perfsym.folder / "fs.ko"))
        assert names(perfsym, recording(modules=[(path, FS, 0x3000, FS_ID)]), FS) == [UNKNOWN]


class TestKaslr:
    @pytest.mark.parametrize("slide", [SLIDE, -0x200000])
    def test_vmlinux(self, perfsym, slide):
        vmlinux().write(perfsym.folder / "vmlinux")
        assert names(perfsym, recording(TEXT + slide), TEXT + slide + 0x1010, TEXT + 0x1010,
                     flags=["-k", "vmlinux"]) == ["vfs_read+0x10", UNKNOWN]

    @pytest.mark.parametrize("start", [0, SLIDE, TEXT + SLIDE + 0x198])
    def test_old_recorders_give_the_address_of_stext_in_the_offset_alone(self, perfsym, start):
        cache_kallsyms(perfsym, image_symbols(functions={**FUNCTIONS, "_stext": 0x198}))
        rec = Recording(osrelease="3.8.0")
        rec.kernel_mmap(start, MODULES - start, IMAGE + "_stext", TEXT + SLIDE + 0x198)
        rec.build_id(IMAGE, ID, "kernel", sized=False)
        assert names(perfsym, rec, TEXT + SLIDE + 0x1010) == ["vfs_read+0x10"]

    @pytest.mark.parametrize("slide, name", [(0, "vfs_read+0x0"), (0x1000, UNKNOWN)])
    def test_a_record_that_names_no_symbol_vouches_only_for_the_same_start(self, perfsym, slide, name):
        cache_kallsyms(perfsym, image_symbols(TEXT + slide))
        rec = Recording()
        rec.kernel_mmap(TEXT, 0x4000, IMAGE, 0, build_id=ID)
        assert names(perfsym, rec, TEXT + 0x1000) == [name]

    def test_a_slide_that_no_kernel_makes_refutes_a_file(self, perfsym):
        done = run(perfsym, recording(), [TEXT + 0x1000],
                   named_kallsyms(perfsym, image_symbols(TEXT + 0x198)))
        assert frames_of(done) == [(UNKNOWN, IMAGE)] and "another build" in done.stderr

    @pytest.mark.parametrize("has_map", [True, False])
    def test_without_the_address_only_a_named_kallsyms_is_believed(self, perfsym, has_map):
        def hidden():
            rec = Recording()
            rec.build_id(IMAGE, ID, "kernel")
            if has_map:
                rec.kernel_mmap(0, 0, offset=0)
                rec.kernel_mmap(0, 0x3000, module_path("fs"))
            return rec
        symbols = image_symbols() + module_symbols("fs", FS)
        cache_kallsyms(perfsym, symbols)
        assert names(perfsym, hidden(), TEXT + 0x1000, FS) == [UNKNOWN] * 2
        assert names(perfsym, hidden(), TEXT + 0x1000, FS, flags=named_kallsyms(perfsym, symbols)) == [
            "vfs_read+0x0", "fs_read+0x0"]


class TestBuildIds:
    @pytest.mark.parametrize("in_header", [True, False])
    def test_short_ids_identify_the_kernel_and_modules(self, perfsym, in_header):
        kernel_id, module_id = "33" * 8, "44" * 16
        cache(perfsym, IMAGE, kallsyms(image_symbols()), kernel_id)
        cache_module(perfsym, module_file("fs", module_id))
        if in_header:
            rec = recording(build_id=None, modules=[("fs", FS, 0x3000)])
            rec.build_id(IMAGE, kernel_id, "kernel")
            rec.build_id(module_path("fs"), module_id, "kernel")
        else:
            rec = recording(build_id=kernel_id, modules=[("fs", FS, 0x3000, module_id)])
        assert names(perfsym, rec, TEXT + 0x1000, FS) == ["vfs_read+0x0", "fs_read+0x0"]

    def test_a_stated_length_over_20_is_damage(self, perfsym):
        cache_kallsyms(perfsym, image_symbols())
        rec = recording()
        rec.records[0] = rec.records[0].replace(b"\x14\0\0\0\x11", b"\x15\0\0\0\x11")
        done = run(perfsym, rec, [TEXT + 0x1000])
        assert "vfs_read" not in done.stdout and "damaged MMAP2" in done.stderr

    def test_two_builds_of_a_module_at_one_path_stay_apart(self, perfsym):
        cache_module(perfsym, module_file("one", FS_ID))
        cache_module(perfsym, module_file("two", "55" * 20))
        rec = recording(modules=[("fs", FS, 0x3000, FS_ID)])
        sample(rec, FS)
        rec.kernel_mmap(FS, 0x3000, module_path("fs"), build_id="55" * 20, time=None)
        assert names(perfsym, rec, FS) == ["one_read+0x0", "two_read+0x0"]

    def test_two_builds_of_a_program_at_one_path_stay_apart(self, perfsym):
        rec = Recording()
        for pid, name in (1, "one"), (2, "two"):
            elf = Elf(build_id=f"0{pid}" * 12)
            text = elf.section(".text", addr=0x1000, size=0x100)
            elf.symbol(name, 0x1000, 0x100)
            cache(perfsym, "/bin/app", elf.to_bytes(), elf.build_id.hex(), "elf")
            rec.mmap(pid, 0x400000, 0x1000, "/bin/app", text.offset, build_id=elf.build_id)
            rec.sample(pid, 0x400000, [0x400000])
        assert names(perfsym, rec) == ["one+0x0", "two+0x0"]


class TestKcoreAndBpf:
    PROGRAM = MODULES + 0x8010

    def saved(self, *symbols):
        return {"kallsyms": kallsyms(image_symbols() + module_symbols("fs", FS) + list(symbols)),
                "modules": module_list(fs=(FS, 0x3000)),
                "kcore": kcore({TEXT: b"\x01" * 0x4000, MODULES: b"\x02" * 0x8000 + b"\x03" * 0x2000})}

    def test_a_program_splits_the_kcore_map_for_its_lifetime(self, perfsym):
        rec = recording(modules=[("fs", FS, 0x3000), ("net", NET, 0x3000)])
        rec.ksymbol(self.PROGRAM, 0x100, FIRST, time=2_000_000_000)
        rec.ksymbol(self.PROGRAM, 0x100, FIRST, unregister=True, time=3_000_000_000)
        assert frames(perfsym, rec, FS, saved=self.saved()) == [("fs_read+0x0", module_path("fs"))]

        def maps(time):
            rows = [line.split()
                    for line in perfsym("maps", "-i", "perf.data", "--time", time).splitlines()[1:]]
            return [(*(int(end, 16) for end in row[0].split("-")), row[1]) for row in rows]
        before = [(TEXT, TEXT + 0x5000, IMAGE), (FS, FS + 0x3000, module_path("fs"))]
        after = [(NET, NET + 0x3000, module_path("net"))]
        assert maps("1.5") == maps("3.5") == before + [(FS + 0x3000, MODULES + 0xa000, IMAGE)] + after
        assert maps("2.5") == before + [
            (FS + 0x3000, self.PROGRAM, IMAGE), (self.PROGRAM, self.PROGRAM + 0x100, FIRST),
            (self.PROGRAM + 0x100, MODULES + 0xa000, IMAGE)] + after

    @pytest.mark.parametrize("jobs", [1, 4])
    def test_names_depend_on_the_time(self, perfsym, jobs):
        rec, expected, loaded = recording(), [], {}
        choices = random.Random(1)
        for step in range(3000):
            start = self.PROGRAM + 0x80 * choices.randrange(8)
            if choices.random() < 0.7:
                sample(rec, start + 4)
                holders = [f"{name}+{start + 4 - at:#x}" for at, name in loaded.items() if at <= start < at +
                           0x100]
                expected.append((*holders, UNKNOWN)[0])
            elif start in loaded:
                rec.ksymbol(start, 0x100, loaded.pop(start), unregister=True)
            elif all(abs(start - at) >= 0x100 for at in loaded):
                loaded[start] = f"bpf_prog_{step % 5:016x}_p"
                rec.ksymbol(start, 0x100, loaded[start])
        assert names(perfsym, rec, saved=self.saved(), flags=["--jobs", jobs]) == expected

    def test_a_late_unload_spares_the_successor(self, perfsym):
        rec = recording()
        rec.ksymbol(self.PROGRAM, 0x100, FIRST)
        rec.ksymbol(self.PROGRAM + 0x80, 0x100, SECOND)
        rec.ksymbol(self.PROGRAM, 0x100, FIRST, unregister=True)
        assert names(perfsym, rec, self.PROGRAM, self.PROGRAM + 0x80) == [UNKNOWN, SECOND + "+0x0"]

    def test_a_record_of_length_zero_names_nothing(self, perfsym):
        cache_kallsyms(perfsym, image_symbols())
        rec = recording()
        rec.ksymbol(TEXT + 0x1000, 0, FIRST)
        sample(rec, TEXT + 0x1000)
        rec.ksymbol(TEXT + 0x1000, 0, FIRST, unregister=True)
        assert frames(perfsym, rec, TEXT + 0x1000) == [("vfs_read+0x0", IMAGE)] * 2

    def test_a_kprobe_page_inside_the_image_comes_and_goes(self, perfsym):
        cache_kallsyms(perfsym, image_symbols())
        rec = recording()
        rec.ksymbol(TEXT + 0x2000, 0x1000, "kprobe_optinsn_page", type=2)
        sample(rec, TEXT + 0x2000)
        rec.ksymbol(TEXT + 0x2000, 0x1000, "kprobe_optinsn_page", type=2, unregister=True)
        assert names(perfsym, rec, TEXT + 0x2000) == ["kprobe_optinsn_page+0x0", "vfs_write+0xe00"]

    def test_kallsyms_names_a_program_only_until_a_record_unloads_it(self, perfsym):
        rec = recording()
        sample(rec, self.PROGRAM)
        rec.ksymbol(self.PROGRAM, 0x100, FIRST, unregister=True)
        assert frames(perfsym, rec, self.PROGRAM, saved=self.saved((self.PROGRAM, "t", FIRST, "bpf"))) == [
            (FIRST + "+0x0", FIRST), (UNKNOWN, IMAGE)]

    def test_kallsyms_names_no_program_where_the_recorder_listed_them(self, perfsym):
        cache_kallsyms(perfsym, image_symbols() + [(NET, "t", SECOND, "bpf"),
                                                   (FS, "t", "ftrace_trampoline", "__builtin__ftrace")])
        rec = recording()
        rec.ksymbol(self.PROGRAM, 0x100, FIRST, time=0)
        assert names(perfsym, rec, NET, FS) == [UNKNOWN, "ftrace_trampoline+0x0"]

    def test_code_comes_from_kcore(self, perfsym):
        rec = recording(modules=[("fs", FS, 0x3000)])
        rec.ksymbol(self.PROGRAM, 0x100, FIRST)
        rec.ksymbol(self.PROGRAM + 0x100, 0x100, SECOND)
        run(perfsym, rec, [], saved=self.saved((self.PROGRAM, "t", FIRST, "bpf")))
        assert code_and_symbols(perfsym, TEXT) == (
            "01010101", ["start_kernel", "vfs_read", "vfs_write", "_etext"])
        assert code_and_symbols(perfsym, FS) == ("02020202", ["fs_read", "fs_write", "fs_exit"])
        assert code_and_symbols(perfsym, self.PROGRAM) == ("03030303", [FIRST])
        # It was not loaded when kcore was copied.
        assert code_and_symbols(perfsym, self.PROGRAM + 0x100) == ("none", [SECOND])

    def test_code_comes_from_files_and_the_header(self, perfsym):
        cache(perfsym, "/boot/vmlinux", vmlinux(TEXT - SLIDE).to_bytes(), file="elf")
        cache_module(perfsym, module_file("fs", FS_ID))
        rec = recording(modules=[("fs", FS, 0x3000, FS_ID)])
        rec.bpf_program(1, [(self.PROGRAM, b"\x0a" * 16)], tag=b"\x01" * 8)
        rec.bpf_program(2, [(self.PROGRAM, b"\x0b" * 16)], tag=b"\x02" * 8)
        rec.ksymbol(self.PROGRAM, 16, SECOND)
        run(perfsym, rec, [])
        assert [code_and_symbols(perfsym, at)[0] for at in (TEXT + 0x1ffe, FS + 0x3f6, self.PROGRAM)] == [
            "aaaa0000", "bbbb", "0b0b0b0b"]

    def test_a_kcore_of_another_boot_is_refused(self, perfsym):
        for name, contents in self.saved().items():
            cache(perfsym, "[kernel.kcore]", contents, file=f"1/{name}")
        assert names(perfsym, recording(TEXT + 0x1000), TEXT + 0x2000) == ["vfs_read+0x0"]
        assert code_and_symbols(perfsym, TEXT + 0x2000)[0] == "none"


class TestSymbolEnds:
    def test_no_symbol_spans_the_gap_on_powerpc(self, perfsym):
        text, module = 0xc000000000000000, 0xc008000000260000
        symbols = image_symbols(text) + [(text + 0x2000010, "t", "last")]
        cache_kallsyms(perfsym, symbols + module_symbols("fs", module))
        rec = recording(text, module - text, modules=[("fs", module, 0x10000)], arch="ppc64le")
        assert names(perfsym, rec, text + 0x2001fff, text + 0x2002000, module - 8, module + 0x1fff,
                     module + 0x2000) == ["last+0x1fef", UNKNOWN, UNKNOWN, "fs_exit+0x1bff", UNKNOWN]

    @pytest.mark.parametrize("source", ["kallsyms", "vmlinux"])
    def test_init_text_lies_beyond_the_recorded_length(self, perfsym, source):
        text = 0xc0300000
        if source == "kallsyms":
            cache_kallsyms(perfsym, image_symbols(text) + [(text + 0x100000, "t", "early")], digits=8)
        else:
            elf = vmlinux(text, machine=EM_ARM, bits=32)
            elf.section(".init.text", addr=text + 0x100000, size=0x100)
            elf.symbol("early", text + 0x100000, 0x100)
            cache(perfsym, "/boot/vmlinux", elf.to_bytes(), file="elf")
        assert names(perfsym, recording(text, arch="armv7l", word_size=4), text + 0x100004, text +
                     0x80000) == [
            "early+0x4", UNKNOWN]

    def test_a_last_symbol_ends_with_its_map(self, perfsym):
        cache_kallsyms(perfsym, image_symbols()[:-1] + module_symbols("fs", FS))
        rec = recording(size=0x1300, modules=[("fs", FS, 0x500)])
        assert names(perfsym, rec, TEXT + 0x12ff, TEXT + 0x1300, FS + 0x4ff, FS + 0x500) == [
            "vfs_write+0xff", UNKNOWN, "fs_exit+0xff", UNKNOWN]

    def test_a_modules_exit_function_does_not_reach_into_an_unlisted_neighbour(self, perfsym):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS) +
                       [(FS + 0x800, "t", "cleanup_module", "fs")])
        rec = recording(modules=[("fs", FS, 0x3000)], osrelease="7.2.0")
        assert frames(perfsym, rec, FS + 0x810, FS + 0x1000) == [
            ("cleanup_module+0x10", module_path("fs")), (UNKNOWN, UNKNOWN)]

    def test_a_function_is_preferred_to_a_sections_marker(self, perfsym):
        functions = {"_text": 0, "first": 0x100, "last": 0x100, "__irqentry_text_start": 0x100,
                     "_etext": 0x4000}
        cache_kallsyms(perfsym, image_symbols(functions=functions))
        assert names(perfsym, recording(), TEXT, TEXT + 0x100) == ["_text+0x0", "last+0x0"]

    def test_per_cpu_offsets_are_not_part_of_the_image(self, perfsym):
        cache_kallsyms(perfsym, [(0x1000, "D", "per_cpu"), (0x2000, "A", "absolute"), *image_symbols()])
        assert frames(perfsym, recording(), 0x1000, TEXT - 1) == [(UNKNOWN, UNKNOWN)] * 2

    def test_since_6_4_a_modules_size_includes_parts_that_lie_elsewhere(self, perfsym):
        data = [(FS + 0x40000, "d", "fs_table", "fs"), (FS + 0x50000, "r", "fs_names", "fs")]
        cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS) + module_symbols("net", NET) +
                       data)
        rec = recording(modules=[("net", NET, 0x3000), ("fs", FS, 0x30000)], osrelease="6.12.0")
        assert frames(perfsym, rec, FS + 0x4000, NET, NET + 0x8000, FS + 0x40008, FS + 0x48000) == [
            (UNKNOWN, UNKNOWN), ("net_read+0x0", module_path("net")), (UNKNOWN, UNKNOWN),
            ("fs_table+0x8", module_path("fs")), (UNKNOWN, UNKNOWN)]


class TestWhereTheKernelStarts:
    def branch_names(self, perfsym, rec, user, *samples):
        """Each sample is a mode and a branch's source. A program lies at `user`."""
        elf = Elf(EM_S390 if rec.big_endian else EM_AARCH64, big_endian=rec.big_endian, type=ET_EXEC,
                  build_id=FS_ID)
        text = elf.section(".text", addr=user, size=0x1000)
        elf.symbol("main", user, 0x1000)
        cache(perfsym, "/bin/app", elf.to_bytes(), FS_ID, "elf")
        rec.mmap(1, user, 0x1000, "/bin/app", text.offset, build_id=FS_ID)
        for mode, source in samples:
            rec.sample(1, source, mode=mode, branch_stack=[(source, source)])
        rec.write(perfsym.folder / "perf.data")
        return re.findall(r"(?m)^\s*([^/+\s]+)", perfsym("script", "-F", "brstacksym"))

    def recording(self, text, modules=(), **options):
        rec = Recording(**options)
        rec.event(fields="ip tid time period branch_stack")
        rec.kernel_mmap(text, 0x4000, build_id=ID)
        for name, start in modules:
            rec.kernel_mmap(start, 0x3000, module_path(name))
        return rec

    def test_on_x86_64_it_is_the_top_bit(self, perfsym):
        cache_kallsyms(perfsym, image_symbols())
        rec = self.recording(TEXT)
        rec.ksymbol(0xffffa00000000000, 0x100, FIRST)
        assert self.branch_names(perfsym, rec, 0x400000, ("user", TEXT + 0x1000), ("kernel", 0x400000),
                                 ("user", 0xffffa00000000000)) == ["vfs_read", "main", FIRST]

    @pytest.mark.parametrize("arch, text", [("armv7l", 0xc0300000), ("aarch64", 0xffff800080000000)])
    def test_on_arm_modules_and_programs_lie_below_the_image(self, perfsym, arch, text):
        module, late, program = text - 0x1000000, text - 0x1100000, text - 0x1200000
        cache_kallsyms(perfsym, image_symbols(text) + module_symbols("fs", module) +
                       module_symbols("late", late))
        rec = self.recording(text, [("fs", module)], arch=arch)
        rec.ksymbol(program, 0x100, FIRST)
        assert self.branch_names(perfsym, rec, 0x400000, ("user", module), ("user", late), ("user", program),
                                 ("kernel", 0x400000)) == ["fs_read", "late_read", FIRST, "main"]

    def test_on_s390_the_samples_own_space_comes_first(self, perfsym):
        cache_kallsyms(perfsym, image_symbols(0x100000))
        rec = self.recording(0x100000, arch="s390x", big_endian=True)
        assert self.branch_names(perfsym, rec, 0x100000, ("user", 0x100010), ("kernel", 0x100010),
                                 ("user", 0x101000)) == ["main", "start_kernel", "vfs_read"]


class TestLateModulesAndQuirks:
    def test_a_late_module_is_named_by_a_kallsyms_of_the_same_boot(self, perfsym):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("late", FS + 0x1000) +
                       module_symbols("fs", FS))
        rec = recording(modules=[("fs", FS, 0x3000)], osrelease="6.12.0")
        assert frames(perfsym, rec, FS + 0x1200) == [("late_write+0x0", "[late]")]

    def test_also_if_a_cached_kcore_is_older(self, perfsym):
        symbols = image_symbols() + module_symbols("fs", FS)
        cache(perfsym, "[kernel.kcore]", kallsyms(symbols), file="1/kallsyms")
        cache(perfsym, "[kernel.kcore]", module_list(fs=(FS, 0x3000)), file="1/modules")
        cache_kallsyms(perfsym, symbols + module_symbols("late", NET))
        assert names(perfsym, recording(modules=[("fs", FS, 0x3000)]), NET) == ["late_read+0x0"]

    def test_it_gets_its_path_from_the_header(self, perfsym):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("a_b", FS))
        rec = recording()
        rec.build_id(module_path("a-b"), FS_ID, "kernel")
        assert frames(perfsym, rec, FS) == [("a_b_read+0x0", module_path("a-b"))]

    def test_not_by_a_cached_one_that_is_older_than_the_recording(self, perfsym):
        cache_kallsyms(perfsym, image_symbols() + module_symbols("gone", NET))
        assert frames(perfsym, recording(modules=[("fs", FS, 0x3000)]), NET) == [(UNKNOWN, UNKNOWN)]

    @pytest.mark.parametrize("recorded", [True, False])
    def test_x86_entry_trampolines(self, perfsym, recorded):
        alias = 0xfffffe0000006000 + 3 * 0x2c000 if not recorded else 0xfffffe0000123000
        symbols = image_symbols(functions={"_text": 0, "_entry_trampoline": 0x2000,
                                           "entry_SYSCALL_64_trampoline": 0x2000, "_etext": 0x4000})
        cache_kallsyms(perfsym, [(alias, "t", "__entry_SYSCALL_64_trampoline"), *symbols])
        rec = recording()
        if recorded:
            rec.kernel_mmap(alias, 0x1000, "__entry_SYSCALL_64_trampoline", TEXT + 0x2000)
        assert names(perfsym, rec, alias + 0x10, alias + 0x1000) == [
            "entry_SYSCALL_64_trampoline+0x10", UNKNOWN]

    @pytest.mark.parametrize("source", ["file", "kallsyms", "another boot"])
    def test_an_s390_module_starts_at_its_text(self, perfsym, source):
        start = 0x3ff80001058
        if source == "file":
            cache_module(perfsym, module_file("fs", FS_ID, EM_S390, big_endian=True))
        else:
            moved = 0x600000 * (source != "kallsyms")
            cache_kallsyms(perfsym, image_symbols(0x100000 + moved) + module_symbols("fs", start + 2 * moved))
        rec = recording(0x100000, modules=[("fs", start, 0x2fa8, FS_ID)], arch="s390x", big_endian=True)
        assert names(perfsym, rec, start, start + 0x200) == ["fs_read+0x0", "fs_write+0x0"]

    def test_ppc64_function_descriptors(self, perfsym):
        text = 0xc000000000000000
        elf = Elf(EM_PPC64, big_endian=True, type=ET_EXEC, build_id=ID, flags=1)
        elf.section(".text", addr=text, size=0x4000)
        elf.symbol("_text", text, type=STT_NOTYPE)
        elf.section(".opd", elf.pack("QQQ", text + 0x1000, 0, 0), addr=text + 0x8000, flags=DATA)
        elf.symbol("vfs_read", text + 0x8000, 0x200)
        cache(perfsym, "/boot/vmlinux", elf.to_bytes(), file="elf")
        assert names(perfsym, recording(text, arch="ppc64", big_endian=True), text + 0x1010) == [
            "vfs_read+0x10"]

    def test_the_thumb_bit(self, perfsym):
        text, module = 0xc0300000, 0xbf000000
        symbols = image_symbols(text, {"_text": 0, "arm": 0x100, "thumb": 0x201, "_etext": 0x4000})
        cache_kallsyms(perfsym, symbols + module_symbols("fs", module, lead=1), digits=8)
        rec = recording(text, modules=[("fs", module, 0x3000)], arch="armv7l", word_size=4)
        assert names(perfsym, rec, text + 0x200, module + 0x200) == ["thumb+0x0", "fs_write+0x0"]

    @pytest.mark.parametrize("source", ["file", "kallsyms"])
    def test_mapping_symbols_and_local_labels(self, perfsym, source):
        labels = ["$x", "$xrv64i2p1_m2p0", "$d", ".L0 ", ".LVL2"]
        if source == "file":
            elf = module_file("fs", FS_ID, EM_RISCV)
            for index, label in enumerate(labels):
                elf.symbol(label, 4 * index, 0, elf.sections[1], STT_NOTYPE, STB_LOCAL)
            cache_module(perfsym, elf)
        else:
            cache_kallsyms(perfsym, image_symbols() + module_symbols("fs", FS) + [
                (FS + 4 * index, "t", label, "fs") for index, label in enumerate(labels)])
        rec = recording(modules=[("fs", FS, 0x3000, FS_ID)], arch="riscv64")
        assert names(perfsym, rec, FS, FS + 0x20) == ["fs_read+0x0", "fs_read+0x20"]
