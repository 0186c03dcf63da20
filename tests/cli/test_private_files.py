"""No recording, archive or debug data leads to a file that the user did not mean to show or share."""
import io
import os
import shutil
import tarfile

import pytest

from support.finding import BASE, ID, NO_PID, program, record_spin, recording_of, sample, script
from support.perfdata import KERNEL, Recording
from support.toolchain import run

SECRET = "DECOY-SECRET"
TEXT, OTHER_USER = 0xffffffff81000000, 54321
KALLSYMS = f"{TEXT:x} T _text\n{TEXT + 0x100:x} T schedule\n{TEXT + 0x1000:x} T _etext\n"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's link")


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "secret").write_text(SECRET + "\n")
    return tmp_path / "secret"


def packed(perfsym, *flags):
    return perfsym("archive", "-o", "out.tar", *flags) + (perfsym.folder / "out.tar").read_text("latin-1")


def kernel_recording():
    rec = Recording()
    rec.kernel_mmap(TEXT, 0x1000)
    rec.sample(1, TEXT + 0x110, [KERNEL, TEXT + 0x110])
    return rec


def write_jit_recording(folder):
    rec = Recording()
    rec.mmap(NO_PID, BASE, 0x1000, folder / f"jit-{NO_PID}.dump")
    rec.mmap(NO_PID, BASE + 0x10000, 0x1000, "//anon", prot="rwx")
    sample(rec, BASE + 0x10010)
    rec.write(folder / "perf.data")


def with_manifest(source, target, change):
    with tarfile.open(source) as old, tarfile.open(target, "w") as new:
        for info in old:
            data = old.extractfile(info).read() if info.isfile() else b""
            if info.name == "perfsym-manifest":
                data = change(data.decode()).encode()
            info.size = len(data)
            new.addfile(info, io.BytesIO(data))


@pytest.mark.parametrize("field, contents", [(6, KALLSYMS + f"{TEXT + 0x200:x} t {SECRET}\n"),
                                             (7, f"{SECRET} 4096 0 - Live 0xffffffffc0000000\n")])
@pytest.mark.parametrize("extra", ["", "file {} a/b/c/d/e/f\n"], ids=["unlisted", "no such member"])
def test_manifest_leads_to_no_local_file(perfsym, tmp_path, secret, field, contents, extra):
    secret.write_text(contents)
    kernel_recording().write(tmp_path / "perf.data")
    (tmp_path / "table").write_text(KALLSYMS)
    perfsym("archive", "--kallsyms", "table", "-o", "first.tar")

    def change(text):
        lines = [line.split() for line in text.splitlines()]
        (offer,) = [line for line in lines if line[0] == "offered"]
        offer[field] = str(secret)
        return "".join(" ".join(line) + "\n" for line in lines) + extra.format(secret)

    with_manifest(tmp_path / "first.tar", tmp_path / "received.tar", change)
    done = perfsym.run("archive", "-i", "received.tar", "-o", "-", status=None, text=False)
    assert done.returncode in (0, 1)
    (tmp_path / "out.tar.zst").write_bytes(done.stdout)
    assert done.returncode or SECRET not in run("zstd", "-dcq", "out.tar.zst", cwd=tmp_path, errors="replace")


def test_offer_in_another_search_leads_to_no_local_file(perfsym, tmp_path, secret):
    secret.write_text(f"{TEXT:x} T {SECRET}\n")
    recording_of(program(tmp_path / "app"), build_id=ID).write(tmp_path / "perf.data")
    perfsym("archive", "-o", "first.tar")
    with_manifest(tmp_path / "first.tar", tmp_path / "received.tar", lambda text: text.replace(
        f"tried verified {tmp_path}/app -", f"offered verified {tmp_path}/app - named verified {secret} -"))
    assert b"offered verified" in (tmp_path / "received.tar").read_bytes()
    assert SECRET not in packed(perfsym, "-i", "received.tar")


@pytest.mark.parametrize("name", [f"jit-{NO_PID}.dump", f"perf-{NO_PID}.map"])
def test_file_of_another_kind_is_not_packed(perfsym, tmp_path, secret, name):
    write_jit_recording(tmp_path)
    (tmp_path / name).symlink_to(secret)
    assert f"{name} is not used" in script(perfsym, "--debug-dir", tmp_path)[1]
    assert SECRET not in packed(perfsym, "--debug-dir", tmp_path)


def test_only_a_kallsyms_is_packed_as_one(perfsym, tmp_path, secret):
    kernel_recording().write(tmp_path / "perf.data")
    assert SECRET not in packed(perfsym, "--kallsyms", secret)
    secret.write_text(f"0000000000000000 T _text\n0000000000000000 T {SECRET}\n")
    assert SECRET in packed(perfsym, "--kallsyms", secret)


def test_dwo_of_another_build_is_not_packed(perfsym, tmp_path):
    record_spin(tmp_path, "-gsplit-dwarf")
    (dwo,) = tmp_path.glob("*.dwo")
    assert dwo.read_text("latin-1") in packed(perfsym).replace("\r\n", "\n")
    (tmp_path / "other.c").write_text("int DECOY_SECRET(void) { return 1; }")
    run("gcc", "-g", "-gsplit-dwarf", "-c", "other.c", cwd=tmp_path)
    shutil.move(tmp_path / "other.dwo", dwo)
    assert "DECOY_SECRET" not in packed(perfsym)


@pytest.mark.parametrize("member", ["data.7", "data.0.txt", "kcore_dir/modules", "kcore_dir/notes"])
@pytest.mark.parametrize("place", [os.symlink, shutil.copy])
def test_folder_gives_only_its_recording(perfsym, tmp_path, secret, member, place):
    kernel_recording().write_directory(tmp_path / "perf.data", [[]], {"kallsyms": KALLSYMS.encode()})
    place(secret, tmp_path / "perf.data" / member)
    assert script(perfsym)[0] == ["schedule"]
    assert (SECRET in packed(perfsym)) == (member == "data.7" and place is shutil.copy)


@pytest.mark.parametrize("member", ["data", "kcore_dir", "kcore_dir/kallsyms"])
def test_link_in_a_folder_is_not_followed(perfsym, tmp_path, member):
    kernel_recording().write_directory(tmp_path / "perf.data", [[]], {"kallsyms": KALLSYMS.encode()})
    shutil.move(tmp_path / "perf.data" / member, tmp_path / "elsewhere")
    (tmp_path / "perf.data" / member).symlink_to(tmp_path / "elsewhere")
    done = perfsym.run("script", status=1 if member == "data" else 0)
    assert f"{member}: a link, which is not followed" in done.stderr and "schedule" not in done.stdout


@needs_root
@pytest.mark.parametrize("linked", ["file", "folder"])
def test_link_of_another_user_leads_only_to_their_files(perfsym, tmp_path, linked):
    write_jit_recording(tmp_path)
    for folder in "private", "shared":
        (tmp_path / folder).mkdir()
    target = tmp_path / f"private/perf-{NO_PID}.map"
    target.write_text(f"{BASE + 0x10000:x} 100 generated\n")
    link = tmp_path / "shared" / (target.name if linked == "file" else "tmp")
    link.symlink_to(target if linked == "file" else target.parent)
    assert script(perfsym, "--debug-dir", "shared")[0] == ["generated"]
    os.lchown(link, OTHER_USER, OTHER_USER)
    names, errors = script(perfsym, "--debug-dir", "shared")
    assert names == ["[unknown]"] and "another user's link" in errors
    assert script(perfsym, "--debug-dir", "shared", "-f")[0] == ["generated"]


def write_program_with_source(folder, source):
    (folder / "main.c").write_text(f'#line 1 "{source}"\nint main(void) {{ return 0; }}\n')
    run("gcc", "-g", "-no-pie", f"-Wl,--build-id=0x{ID}", "main.c", "-o", "app", cwd=folder)
    main = next(int(line.split()[0], 16) for line in run("nm", "app", cwd=folder).splitlines()
                if line.endswith(" main"))
    rec = Recording()
    rec.mmap(NO_PID, main & ~0xfff, 0x1000, folder / "app", main & 0xf000, build_id=ID)
    sample(rec, main)
    rec.write(folder / "perf.data")


@pytest.mark.parametrize("source", ["/src/../../secret.c", "/link/../secret.c", "{}/secret.c", "{}/project/../secret.c",
                                    "{}/project-2/secret.c"])
def test_received_source_path_stays_in_the_named_folder(perfsym, tmp_path, secret, source):
    for folder in "project/src", "project-2":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "project/link").symlink_to(tmp_path / "project-2")
    shutil.copy(secret.rename(tmp_path / "secret.c"), tmp_path / "project-2")
    write_program_with_source(tmp_path, source.format(tmp_path))
    perfsym("archive", "-o", "received.tar")
    for flag in "--source-dir", "--debug-dir", "--symfs":
        listing = perfsym("annotate", "-i", "received.tar", flag, tmp_path / "project")
        assert "main" in listing and SECRET not in listing


def test_source_path_may_turn_inside_the_named_folder(perfsym, tmp_path):
    (tmp_path / "project/build").mkdir(parents=True)
    (tmp_path / "project/a.c").write_text("the source\n")
    write_program_with_source(tmp_path, "/gone/build/../a.c")
    perfsym("archive", "-o", "received.tar")
    assert "the source" in perfsym("annotate", "-i", "received.tar", "--source-dir", "project/")


def test_output_of_perf_archive_leads_to_no_local_source(perfsym, tmp_path, secret):
    write_program_with_source(tmp_path, secret.rename(tmp_path / "secret.c"))
    assert SECRET in perfsym("annotate")
    with tarfile.open(tmp_path / "received.tar", "w") as tar:
        tar.add(tmp_path / "app", f"srv/app/{ID}/elf")
    (tmp_path / "app").unlink()
    listing = perfsym("annotate", "--archive", "received.tar")
    assert "main" in listing and SECRET not in listing
    assert SECRET in perfsym("annotate", "--archive", "received.tar", "--source-dir", tmp_path)


def outputs_with_sources(perfsym, *flags):
    perfsym("flamegraph", "--sources", "-o", "page.html", *flags)
    return [perfsym("annotate", *flags), perfsym("annotate", "--json", *flags), packed(perfsym, "--sources", *flags),
            (perfsym.folder / "page.html").read_text()]


@pytest.mark.parametrize("name", [".ssh/id_rsa", "etc/shadow", "key.pem", ".env", ".secrets.js", "settings.py",
                                  "include/../token", "a.c/token", "token."])
@pytest.mark.parametrize("linked", [False, True])
def test_debug_data_leads_only_to_source_code(perfsym, tmp_path, secret, name, linked):
    for folder in ".ssh", "etc", "include", "a.c":
        (tmp_path / folder).mkdir()
    named = secret.rename(tmp_path / name)
    if linked:
        (tmp_path / "innocent.c").symlink_to(named)
    write_program_with_source(tmp_path, tmp_path / "innocent.c" if linked else named)
    for flags in [], ["--source-dir", tmp_path]:
        assert not any(SECRET in text for text in outputs_with_sources(perfsym, *flags))
    assert "not named like source code" in perfsym.run("annotate").stderr
    assert SECRET in perfsym("annotate", "-f")


@pytest.mark.parametrize("name", ["a.c", "entry.S", ".cargo/registry/lib.rs", "include/c++/12/vector", "x.pb.cc"])
def test_source_code_is_known_by_its_name(perfsym, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("the-source\n")
    write_program_with_source(tmp_path, tmp_path / name)
    assert all("the-source" in text for text in outputs_with_sources(perfsym))
    assert "the-source" in perfsym("annotate", "-i", "out.tar")
