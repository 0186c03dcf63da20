"""Runs compilers and other programs, and reads what they made."""
import subprocess


def run(*command, **options):
    """Returns the standard output of a program that succeeds."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def addresses_of(path):
    """From each symbol's name to its address."""
    rows = (line.split() for line in run("llvm-nm", "--defined-only", path).splitlines())
    return {row[2]: int(row[0], 16) for row in rows if len(row) == 3}


def build_id_of(path):
    """In hexadecimal, or None."""
    notes = run("readelf", "-n", path)
    return notes.split("Build ID: ")[1].split()[0] if "Build ID: " in notes else None
