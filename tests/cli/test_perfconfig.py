"""perf's configuration files: where they are, their syntax, and what each key does."""
import os
import re

import pytest

from support import ROOT
from support.toyprogram import Toy

FUNCTIONS = ["main", "parse", "emit", "copy"]


@pytest.fixture
def configure(perfsym, tmp_path):
    toy = Toy(tmp_path, app=FUNCTIONS)
    toy.sample("main parse copy", 90)
    toy.sample("main emit copy", 8)
    toy.sample("main emit", 2)
    toy.write()
    return lambda text: (perfsym.home / ".perfconfig").write_bytes(text if isinstance(text, bytes) else text.encode())


def without(perfsym, *arguments):
    return perfsym(*arguments, env={"PERF_CONFIG": os.devnull})


@pytest.mark.parametrize("settings, command, flags, overriding", [
    ("[report] children = false", "report", "--no-children", "--children"),
    ("[report] sort_order = dso", "report", "-s dso", "-s comm,dso,symbol"),
    ("[report] percent-limit = 20", "report", "--percent-limit 20", "--percent-limit 0.5"),
    ("[hist] percentage = relative", "report -S emit", "--percentage relative", "--percentage absolute"),
    ("[call-graph] print-type = folded", "report", "-g folded", "-g graph"),
    ("[call-graph] order = callee", "report", "-g callee", "-G"),
    ("[call-graph] sort-key = address", "report", "-g address", "-g function"),
    ("[call-graph] threshold = 9", "report", "-g 9", "--percent-limit 0.5"),
    ("[call-graph] print-limit = 1", "report", "-g 0.5,1", "-g 0.5,0"),
    ("[annotate] show_nr_samples = yes", "annotate copy", "-n", "--no-show-nr-samples"),
    ("[annotate] show_total_period", "annotate copy", "--show-total-period", "--no-show-total-period"),
    ("[annotate] disassembler_style = intel", "annotate copy", "-M intel", "-M att"),
])
def test_a_key_stands_for_a_flag_that_was_not_given(perfsym, configure, settings, command, flags, overriding):
    configure(settings)
    command = command.split()
    plain = without(perfsym, *command)
    assert perfsym(*command) == without(perfsym, *command, *flags.split()) != plain
    assert perfsym(*command, *overriding.split()) == plain


def test_words_of_g_add_to_the_configured_ones(perfsym, configure):
    configure("[call-graph]\nprint-type = folded\nthreshold = 5")
    assert perfsym("report", "-g", "callee") == without(perfsym, "report", "-g", "folded,5,callee")


def test_defaults_never_make_a_command_fail(perfsym, configure, tmp_path):
    configure("[call-graph] print-type = flat\n[report] group = true\n[annotate] show_nr_samples = 1")
    assert perfsym("report", "--json", "-g", "graph") == without(perfsym, "report", "--json")
    period = "annotate", "--show-total-period", "copy"
    assert perfsym(*period) == without(perfsym, *period)


@pytest.mark.parametrize("settings, flags, shown", [
    ("[report] group = true\n[call-graph] print-type = fractal", [], "? help"),
    ("[tui] report = off", [], "# Overhead"),
    ("[tui] report = off", ["--tui"], "? help"),
])
def test_only_tui_keys_keep_the_browser_shut(configure, terminal, settings, flags, shown):
    configure(settings)
    terminal.start("--no-pager", "report", "--no-children", "-g", "none", *flags, until=shown)


@pytest.mark.parametrize("text", [
    b"\xef\xbb\xbf[report]\r\n\tsort_order = dso,symbol\r\n",
    b"# notes\n\n  [REPORT]  ; more\n    Sort_Order=dso,symbol   # why",
    b'[report]\nsort_order = "dso,"\\\r\nsymbol\n[man "a \\" ]"]\ncmd = x',
    b"[report]\nsort_order = comm\n[colors]\ntop = red, default\n[report]\nsort_order = dso,symbol\n",
])
def test_a_file_as_people_save_it(perfsym, configure, text):
    configure(text)
    done = perfsym.run("report")
    assert (done.stdout, done.stderr) == (without(perfsym, "report", "-s", "dso,symbol"), "")


def test_a_bad_line_costs_only_itself(perfsym, configure):
    configure('early = 1\n[report\n[report]\nchildren = maybe\nsort_order = "comm\n= 3\n'
              "percent-limit = 200\nsort_order = dso\n")
    done = perfsym.run("report")
    assert done.stdout == without(perfsym, "report", "-s", "dso")
    assert sorted(re.findall(r"/\.perfconfig:(\d): ", done.stderr)) == list("124567")
    assert "children = maybe is skipped, as it takes one of: true false" in done.stderr


@pytest.mark.parametrize("settings, arguments", [
    ("[report]\nsort_order = colour", "report"), ("[record]\ncall-graph = all", "record true")])
def test_a_refused_value_is_traced_to_its_line(perfsym, configure, settings, arguments):
    configure(settings)
    assert "/.perfconfig:2: " in perfsym.run(*arguments.split(), status=2).stderr
    assert "perfconfig" not in perfsym.run("report", "-s", "colour", status=2).stderr


@pytest.mark.parametrize("text, message", [("[report]".encode("utf-16"), "NUL"), (b"\n" * (2 << 20), "over 1 MiB")],
                         ids=["utf-16", "large"])
def test_a_file_that_cannot_be_one_is_named(perfsym, configure, text, message):
    configure(text)
    assert re.search(rf"/\.perfconfig.*{message}", perfsym.run("report").stderr)


def test_which_file_is_read(perfsym, configure, tmp_path):
    configure("[report] children = false")
    (tmp_path / "other").write_text("[report] sort_order = dso")
    plain = without(perfsym, "report")
    assert perfsym("report", env={"PERF_CONFIG": "other"}) == without(perfsym, "report", "-s", "dso")
    assert perfsym("report", env={"PERF_CONFIG_NOGLOBAL": "1"}) == plain
    assert "absent: No such file" in perfsym.run("report", env={"PERF_CONFIG": "absent"}).stderr
    if os.geteuid() == 0:
        os.chown(perfsym.home / ".perfconfig", 12345, -1)
        done = perfsym.run("report")
        assert done.stdout == plain and "another user's" in done.stderr


def test_the_cache(perfsym, configure, tmp_path):
    configure("[buildid] dir = ~/far away")
    perfsym("buildid-cache", "--add", "app")
    assert (perfsym.home / "far away/.build-id").is_dir() and not (perfsym.home / ".debug").exists()
    toy = Toy(tmp_path, app=FUNCTIONS)
    toy.recording.build_id(tmp_path / "app", perfsym("buildid-list", "-i", "app").strip())
    toy.sample("main parse")
    toy.write()
    (tmp_path / "app").unlink()
    assert "parse" in perfsym("report")
    assert "parse" not in perfsym("--buildid-dir", "none", "report")
    assert "parse" not in perfsym("report", env={"PERF_BUILDID_DIR": "none"})


def recorded(perfsym, *flags):
    """The header of a new recording, and the messages."""
    said = perfsym.run("record", "-q", "--keep-stacks", *flags, "sh", "-c",
                       "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done").stderr
    return perfsym("script", "--header-only"), said


@pytest.mark.parametrize("settings, flags, stack", [
    ("[call-graph] record-mode = fp", "", None),
    ("[record] call-graph = dwarf,2048\n[call-graph] record-mode = fp\ndump-size = 512", "", 2048),
    ("[call-graph] dump-size = 512\n[top] call-graph = fp", "", 512),
    ("[call-graph] record-mode = fp\ndump-size = 512", "--call-graph dwarf", 512),
])
def test_how_stacks_are_recorded(perfsym, configure, settings, flags, stack):
    configure(settings)
    sizes = re.findall(r"sample_stack_user = (\d+)", recorded(perfsym, *flags.split())[0])
    assert sizes == ([str(stack)] if stack else [])


@pytest.mark.parametrize("settings, cached", [
    ("[record] build-id = cache", True), ("[record] build-id = no-cache", False), ("[buildid] dir = /dev/null", False)])
def test_whether_files_are_cached(perfsym, configure, settings, cached):
    configure(settings)
    assert recorded(perfsym)[1] == "" and (perfsym.home / ".debug").exists() == cached


def test_the_manual_lists_every_key():
    keys = set(re.findall(r'^\t\{ "([\w.-]+)"', (ROOT / "src/cli/perfconfig.c").read_text(), re.M))
    section = (ROOT / "docs/perf-compatibility.md").read_text().split("## Configuration")[1].split("\n## ")[0]
    cells = " ".join(re.findall(r"^\| (.*?) \|", section, re.M))
    assert set(re.findall(r"`([\w-]+\.[\w-]+)`", cells)) == keys and "buildid.dir" in keys
