"""The manual agrees with the command: its tables of flags, its examples and its links."""
import re
import shlex

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = (ROOT / "docs/perf-compatibility.md").read_text().split("\n## Flags\n")[1].split("\n## ")[0]
INTRODUCTION, *SECTIONS = FLAGS.split("\n### ")
TABLES = {section.split()[0]: dict(re.findall(r"^\| (\w[\w ]*) \| (.*) \|$", section, re.M)) for section in SECTIONS}


def flags_in(text):
    return set(re.findall(r"`(--?\w[\w-]*)", text))


def refused_by(command):
    """Each flag's long name, or its letter if it has none."""
    source = (ROOT / f"src/cli/cmd_{command.replace('-', '_')}.c").read_text()
    strings = re.search(r'\.refused =((?:\s*"[^"]*")+)', source)
    return {flag.split(",")[-1] for flag in re.sub(r'"\s*"|"', "", strings[1]).split()} if strings else set()


def commands(perfsym):
    return re.findall(r"^  ([a-z]\S+)  ", perfsym("--help"), re.M)


def test_each_command_has_a_table_or_is_said_to_be_new(perfsym):
    assert {command for command in commands(perfsym) if f"`{command}`" not in INTRODUCTION} == set(TABLES)


@pytest.mark.parametrize("command", TABLES)
def test_a_table_has_the_flags_of_its_command(perfsym, command):
    spellings = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", perfsym(command, "--help"), re.M)
    long_name = {spelling: name for letter, name in spellings for spelling in (letter, name)}
    rows = TABLES[command]
    listed = flags_in(rows.get("As in perf", "") + rows.get("New", ""))
    explained = {long_name.get(flag) for flag in flags_in(rows.get("Different", "") + INTRODUCTION)}
    assert listed <= set(long_name.values()) <= listed | explained | {"--help"}
    assert flags_in(rows.get("Refused", "")) == refused_by(command)
    for flag in refused_by(command):
        assert "does not have" in perfsym.run(command, flag, status=2).stderr


def examples(page):
    """The arguments of each perfsym in a block of shell commands."""
    for block in re.findall(r"^```(?:sh|console)\n(.*?)^```", page.read_text(), re.M | re.S):
        for line in re.findall(r"(?:^|\$ |sudo |\| |&& )perfsym (.*?)(?= \| | && | > |$)", block, re.M):
            yield shlex.split(line, comments=True)


def test_the_flags_of_every_example_parse(perfsym):
    lines = [words for page in PAGES for words in examples(page)]
    assert len(lines) > 50
    for command, *arguments in lines:
        assert perfsym(command, "--help", *arguments).startswith(f"usage: perfsym {command}")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
