"""What is installed works outside the checkout."""
import os
import re
import subprocess

import pytest

from support import BUILD, ROOT, SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized build is not for installing")

DEMO = ROOT / "demo/demo.tar.zst"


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
    for command in re.findall(r"^  (\S+)  ", perfsym("--help"), re.M):
        text = page(f"perfsym-{command}")
        assert f"perfsym-{command}(1)" in index and "warning:" not in text
        assert all(flag in text for flag in re.findall(r"^ .{5}(--\S+)", perfsym(command, "--help"), re.M))
    assert "perfsym_symbolize" in page("3 libperfsym")


@pytest.mark.parametrize("line, offered", [
    ("perfsym scr", "script"),
    ("perfsym --buildid-dir report script --no-i", "--no-inline"),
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


def test_the_package_names_its_dependencies(tmp_path):
    shell('cpack --config "$BUILD/CPackConfig.cmake" -B . >log', tmp_path, BUILD=BUILD)
    depends = shell("dpkg-deb -f *.deb Depends", tmp_path)
    assert all(name in depends for name in ("libelf1", "libzstd1", "libarchive13"))
    assert "count_words" in shell('dpkg -x *.deb root; root/usr/bin/perfsym script -i "$DEMO"', tmp_path, DEMO=DEMO)
