"""What is installed works outside the checkout."""
import ctypes
import os
import re
import subprocess

import pytest

from support import BUILD, ROOT, SANITIZED
from support.toolchain import run

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized build is not for installing")

DEMO = ROOT / "demo/demo.tar.zst"
VERSION = re.search(r"^## (\d+\.\d+\.\d+)$", (ROOT / "CHANGELOG.md").read_text(), re.M)[1]
SOVERSION = 1
LIBRARY = f"libperfsym{SOVERSION}"


def shell(command, folder, **variables):
    return subprocess.check_output(["bash", "-ec", command], cwd=folder, text=True,
                                   env={**os.environ, **{name: str(v) for name, v in variables.items()}})


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    shell("cmake --install .", BUILD, DESTDIR=stage)
    return next(stage.rglob("bin/perfsym")).parents[1]


def test_the_command_reads_a_recording(prefix):
    assert "count_words" in shell('bin/perfsym script -i "$DEMO"', prefix, DEMO=DEMO)


@pytest.mark.parametrize("link", [
    "$(pkg-config --libs perfsym) -Wl,-rpath,$(pkg-config --variable=libdir perfsym)",
    "$(pkg-config --static --libs perfsym | sed s/-lperfsym/-l:libperfsym.a/)"])
def test_pkg_config(prefix, tmp_path, link):
    printed = shell(f'cc "$SOURCE" $(pkg-config --cflags perfsym) {link} && ./a.out "$DEMO"', tmp_path, DEMO=DEMO,
                    SOURCE=ROOT / "examples/stacks.c", PKG_CONFIG_PATH=next(prefix.rglob("pkgconfig")))
    assert ";count_words" in printed


def test_cmake(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(perfsym 0.1 REQUIRED)\n" + "".join(
            f'add_executable(with_{kind} "{ROOT}/examples/stacks.c")\n'
            f"target_link_libraries(with_{kind} perfsym::{kind})\n" for kind in ("perfsym", "static")))
    shell("cmake . && cmake --build .", tmp_path, CMAKE_PREFIX_PATH=prefix)
    for program in "with_perfsym", "with_static":
        assert ";count_words" in shell(f'./{program} "$DEMO"', tmp_path, DEMO=DEMO)


def test_each_command_has_a_manual_page_with_all_its_flags(prefix, perfsym):
    def page(name):
        return shell(f"man --warnings {name} 2>&1", prefix, MANPATH=prefix / "share/man", MANWIDTH=200, LC_ALL="C")
    index = page("perfsym")
    commands = re.findall(r"^  (\S+)  ", perfsym("--help"), re.M)
    assert "report" in commands
    for command in commands:
        text = page(f"perfsym-{command}")
        assert f"perfsym-{command}(1)" in index and "warning:" not in text
        assert all(flag in text for flag in re.findall(r"^ .{5}(--\S+)", perfsym(command, "--help"), re.M))
    assert "perfsym_symbolize" in page("3 libperfsym")


@pytest.mark.parametrize("line, offered", [
    ("perfsym scr", "script"),
    ("perfsym --buildid-dir report script --no-inl", "--no-inline"),
    ("perfsym --buildid-dir = dir script --rel", "--reltime"),
    ("perfsym script -i per", ""),
])
def test_bash_completion(prefix, line, offered):
    script = (f". share/bash-completion/completions/perfsym; COMP_WORDS=({line}); "
              'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); set +e; _perfsym; echo "${COMPREPLY[*]}"')
    assert shell(script, prefix) == offered + "\n"


def test_zsh_completion(prefix, tmp_path):
    script = f"""zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell 'fpath=({next(prefix.rglob("_perfsym")).parent} $fpath); autoload compinit; compinit -uD'
        zpty -w shell 'perfsym() {{ echo "$*" >completed; exit }}'
        zpty -w shell $'perfsym scri\\t--relt\\t'
        zpty -r shell"""
    shell('timeout 60 zsh -fc "$SCRIPT; true"', tmp_path, SCRIPT=script)
    assert (tmp_path / "completed").read_text() == "script --reltime\n"


def test_the_version_is_the_changelogs_everywhere(prefix):
    assert shell("bin/perfsym --version", prefix) == f"perfsym {VERSION}\n"
    assert shell("pkg-config --modversion perfsym", prefix,
                 PKG_CONFIG_PATH=next(prefix.rglob("pkgconfig"))) == VERSION + "\n"
    assert f'set(PACKAGE_VERSION "{VERSION}")' in next(prefix.rglob("perfsym-config-version.cmake")).read_text()
    pages = list(prefix.glob("share/man/man?/*"))
    assert len(pages) > 2 and all(page.read_text().splitlines()[0].endswith(f'"perfsym {VERSION}"') for page in pages)

    library = next(prefix.rglob("libperfsym.so")).resolve()
    version = ctypes.CDLL(library).perfsym_version
    version.restype = ctypes.c_char_p
    assert version().decode() == VERSION and library.name == f"libperfsym.so.{SOVERSION}.{VERSION}"
    described = run("readelf", "-W", "--dynamic", "--dyn-syms", library)
    assert f"soname: [libperfsym.so.{SOVERSION}]" in described
    assert set(re.findall(r"perfsym_\w+@@(\w+)", described)) == {f"PERFSYM_{SOVERSION}"}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """From each package's name to its file."""
    folder = tmp_path_factory.mktemp("packages")
    shell('cpack --config "$BUILD/CPackConfig.cmake" -B . >log', folder, BUILD=BUILD)
    return {field(path, "Package"): path for path in folder.glob("*.deb")}


def field(package, name):
    return run("dpkg-deb", "-f", package, name).strip()


def test_each_package_has_its_own_files(packages, tmp_path):
    files = {}
    for name, package in packages.items():
        assert field(package, "Version") == VERSION
        run("dpkg-deb", "-x", package, tmp_path / name)
        files[name] = {path.name for path in (tmp_path / name).rglob("*") if not path.is_dir()}
    assert files.keys() == {"perfsym", LIBRARY, "libperfsym-dev"}
    assert files[LIBRARY] == {f"libperfsym.so.{SOVERSION}", f"libperfsym.so.{SOVERSION}.{VERSION}"}
    assert files["libperfsym-dev"] >= {"perfsym.h", "libperfsym.so", "libperfsym.a", "perfsym.pc", "libperfsym.3"}
    assert not any(name.startswith("libperfsym") for name in files["perfsym"])
    assert "count_words" in run(tmp_path / "perfsym/usr/bin/perfsym", "script", "-i", DEMO)


@pytest.mark.parametrize("name, program", [("perfsym", "perfsym"), (LIBRARY, "libperfsym.so")])
def test_a_package_names_each_library_that_is_linked_or_loaded(packages, name, program):
    named = re.findall(r"[\w.+-]+", field(packages[name], "Depends") + " " + field(packages[name], "Recommends"))
    sonames = set(re.findall(rb"\0lib([a-z]+)\.so\.(\d+)(?=\0)", (BUILD / program).read_bytes()))
    assert {(b"elf", b"1"), (b"archive", b"13")} <= sonames
    for stem, number in sonames - {(b"perfsym", b"%d" % SOVERSION)}:
        owners = run("dpkg-query", "-S", f"*/lib{stem.decode()}.so.{number.decode()}")
        assert set(re.findall(r"^[^:]+", owners, re.M)) & set(named), owners
    assert any(package.startswith("libllvm") for package in named)


def test_the_headers_need_their_own_library(packages):
    assert f"{LIBRARY} (= {VERSION})" in field(packages["libperfsym-dev"], "Depends")


def test_make_names_all_that_is_missing_and_installs_nothing(tmp_path):
    (tmp_path / "apt-get").write_text(f"#!/bin/sh\ntouch {tmp_path}/installed\n")
    (tmp_path / "dpkg-query").write_text("#!/bin/sh\n")
    flags = " ".join([f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
                      *(f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY"))])
    said = shell('chmod +x *; ! make -C "$ROOT" BUILD="$PWD/build" CMAKE_FLAGS="$FLAGS" 2>&1', tmp_path, ROOT=ROOT,
                 FLAGS=flags, MAKEFLAGS="", PKG_CONFIG_LIBDIR=tmp_path, PATH=f"{tmp_path}:{os.environ['PATH']}")
    advised = re.search(r"apt-get install (.*)", said)[1].split()
    assert sorted(advised) == sorted(run(ROOT / "scripts/install-packages", "--list", "libraries").split())
    assert "libelf, with its libelf.pc" in said and not (tmp_path / "installed").exists()
