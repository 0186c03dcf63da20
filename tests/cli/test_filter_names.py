"""Names in --symbols, --dsos and --comms that match nothing, or only as a short form."""
import pytest

from support.stacks import Program, record

FUNCTIONS = ["main", "caller", "_ZN1m6crunchEv", "_ZN1n6crunchIiEEvT_", "_ZN1m4readEv", "read", "pkg.(*T).Serve",
             "helper.isra.0", "scrunch"]
COMMANDS = ["report", "script", "flamegraph -o x.svg", "export -o x.folded", "diff perf.data perf.data",
            "diff -p perf.data perf.data"]


@pytest.fixture(autouse=True)
def recording(tmp_path):
    program = Program(tmp_path / "libapp.so.1", FUNCTIONS)
    record(tmp_path / "perf.data", program, {f"main caller {name}": 1 for name in FUNCTIONS[2:]})
    return program


def chosen(perfsym, symbols, *flags):
    done = perfsym.run("script", "-G", "-F", "ip,sym", "-S", symbols, *flags)
    assert done.stderr == ""
    return sorted(line.split(None, 1)[1] for line in done.stdout.splitlines())


@pytest.mark.parametrize("typed, expected", [
    ("crunch", ["m::crunch", "n::crunch<int>"]), ("n::crunch", ["n::crunch<int>"]), ("Serve", ["pkg.(*T).Serve"]),
    ("helper", ["helper.isra.0"]), ("scrunch,m::crunch", ["m::crunch", "scrunch"]),
    ("scrunch,Serve", ["pkg.(*T).Serve", "scrunch"])])
def test_a_short_name_finds_its_functions(perfsym, typed, expected):
    assert chosen(perfsym, typed) == expected


def test_a_short_name_needs_no_parameters(perfsym):
    assert chosen(perfsym, "m::crunch", "-v") == ["m::crunch()"]


def test_a_function_of_just_that_name_wins(perfsym):
    assert chosen(perfsym, "read") == ["read"]


def test_the_report_says_which_function_it_was(perfsym):
    assert "[.] pkg.(*T).Serve" in perfsym("report", "-S", "Serve", "-g", "none")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("flag, typed, nearest", [
    ("--symbols", "cruch", "are scrunch, m::crunch and n::crunch<int>"), ("--dsos", "libapp", "is libapp.so.1"),
    ("--comms", "ap", "is app")])
def test_the_nearest_names_are_given(perfsym, command, flag, typed, nearest):
    errors = perfsym.run(*command.split(), flag, typed, status=None).stderr
    line, = (line for line in errors.splitlines() if "nearest" in line)
    assert line.startswith(f"perfsym: {flag}: no sample matches '{typed}'; the nearest ")
    assert sorted(line.split("nearest ")[1].replace(",", "").split()) == sorted(nearest.replace(",", "").split())


def test_only_the_names_that_miss_are_mentioned(perfsym, tmp_path):
    assert perfsym.run("report", "-S", "caller,read,0x10", "-d", tmp_path / "libapp.so.1").stderr == ""
    assert perfsym.run("report", "-S", "read,Main").stderr == \
        "perfsym: --symbols: no sample matches 'Main'; the nearest is main\n"
    errors = perfsym.run("report", "-S", "read," + ",".join(f"x{i}" for i in range(50))).stderr
    assert errors.count("\n") == 6 and "45 more names" in errors
    assert "--symbols" not in perfsym.run("report", "-c", "other", "-S", "read").stderr
    assert perfsym.run("report", "-q", "-S", "Main").stderr == ""


def test_a_name_need_be_in_only_one_recording(perfsym, tmp_path, recording):
    record(tmp_path / "old.data", recording, {"main read": 1})
    assert perfsym.run("diff", "-S", "scrunch,read", "-p", "old.data", "perf.data").stderr == ""
