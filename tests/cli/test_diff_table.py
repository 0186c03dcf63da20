"""`diff` with perf's flags. The expected text has the layout of perf 7.2."""
import subprocess

import pytest

from support import PROGRAM
from support.stacks import Program, record


@pytest.fixture(autouse=True)
def recordings(tmp_path):
    old = Program(tmp_path / "v1/app", ["main", "steady", "hot", "dropped"])
    new = Program(tmp_path / "v2/app", ["added", "hot", "steady", "main"], base=0x555500000000)
    record(tmp_path / "perf.data.old", old, {"main steady": 10, "main hot": 8, "main dropped": 2})
    record(tmp_path / "perf.data", new, {"main steady": 10, "main hot": 24, "main added": 6})
    record(tmp_path / "third.data", old, {"main steady": 1, "main dropped": 3})


def cells(perfsym, *flags):
    return [[cell.strip() for cell in line.split(",")]
            for line in perfsym("diff", "-q", "-t", ",", "-s", "symbol", *flags).splitlines()]


def order(perfsym, *flags):
    return " ".join(row[-1].removeprefix("[.] ") for row in cells(perfsym, *flags))


def test_ratio(perfsym):
    assert perfsym("diff", "-c", "ratio") == """\
# Event 'cpu-clock'
#
# Baseline           Ratio  Shared Object  Symbol     \n\
# ........  ..............  .............  ...........
#
    40.00%        3.000000  app            [.] hot
    50.00%        1.000000  app            [.] steady
                       N/A  app            [.] added
    10.00%                  app            [.] dropped
"""


def test_three_recordings(perfsym):
    assert perfsym("diff", "-d", "app", "perf.data.old", "perf.data", "third.data") == """\
# Event 'cpu-clock'
#
# Data files:
#  [0] perf.data.old (Baseline)
#  [1] perf.data \n\
#  [2] third.data \n\
#
# Baseline/0  Delta Abs/1  Delta Abs/2  Symbol     \n\
# ..........  ...........  ...........  ...........
#
      50.00%      -25.00%      -25.00%  [.] steady
      40.00%      +20.00%               [.] hot
                  +15.00%               [.] added
      10.00%                   +65.00%  [.] dropped
"""


def test_a_separator(perfsym):
    assert perfsym("diff", "-t", ";", "-s", "dso", "-p") == """\
# Event 'cpu-clock'
#
# Baseline;   Base period;Delta Abs;        Period;Shared Object
100.00  ;20000         ;+0.00%   ;40000         ;app          \n"""


@pytest.mark.parametrize("flags, expected", [
    ("-c delta-abs", "steady hot added dropped"), ("-c delta", "hot added steady dropped"),
    ("-c wdiff:1,-1", "steady hot added dropped"), ("-o 0 -c delta", "steady hot dropped added"),
    ("--order 2 perf.data.old perf.data third.data", "dropped steady hot added"),
    ("-b perf.data.old perf.data third.data", "steady hot dropped"), ("--percent-limit 15", "steady hot added"),
    ("--children -o 0", "main steady hot dropped added")])
def test_rows_and_their_order(perfsym, flags, expected):
    assert order(perfsym, *flags.split()) == expected


@pytest.mark.parametrize("flags, expected", [
    ("-F", ["40.00", "+20.00%", "(24000 * 100 / 40000) - (8000 * 100 / 20000)"]),
    ("-F -c ratio", ["40.00", "3.000000", "24000 / 8000"]),
    ("-F -c wdiff:4,1", ["40.00", "-8000", "(24000 * 1) - (8000 * 4)"]),
    ("-b", ["44.44", "+20.00%"]), ("-S hot,dropped", ["40.00", "+20.00%"]),
    ("-S hot,dropped --percentage relative", ["80.00", "+20.00%"])])
def test_the_numbers(perfsym, flags, expected):
    assert [*expected, "[.] hot"] in cells(perfsym, *flags.split())


def test_each_recording_may_have_its_own_time(perfsym):
    assert cells(perfsym, "-p", "--time", "0,800:0,900") == cells(perfsym, "-p")
    assert order(perfsym, "-o", 0, "--time", "0,800:900,901") == "steady hot dropped"


def test_under_the_name_perf_it_is_the_default(perfsym, tmp_path):
    (tmp_path / "perf").symlink_to(PROGRAM)
    done = subprocess.run([tmp_path / "perf", "diff"], cwd=tmp_path, env={"HOME": perfsym.home}, text=True,
                          capture_output=True, check=True)
    assert done.stdout == perfsym("diff", "-c", "delta-abs")


def test_the_configuration_gives_defaults_but_does_not_choose_the_table(perfsym, tmp_path):
    ours, expected = perfsym("diff"), perfsym("diff", "-c", "ratio", "-o", 0)
    (tmp_path / "home/.perfconfig").write_text("[diff]\ncompute = ratio\norder = 0\n")
    assert perfsym("diff") == ours and perfsym("diff", "-s", "dso,symbol") == expected


@pytest.mark.parametrize("flags, message", [
    ("-c cycles", "--compute takes"), ("-c wdiff", "wdiff:W1,W2"), ("-c wdiff:0,1", "wdiff:W1,W2"),
    ("-c ratio:1", "--compute takes"), ("-o 2", "from 0 to 1"), ("--order x", "not a number"),
    ("-s nothing", "unsupported key"), ("-b --json", "perf's table"), ("--time 1,2:1,2:1,2", "one for each")])
def test_usage(perfsym, flags, message):
    assert message in perfsym.run("diff", *flags.split(), status=2).stderr
