#!/usr/bin/env python3
"""Records a program in each language with perfsym and with perf, and prints how many stacks are whole."""
import argparse
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

from measure import Command, print_heading, print_row

SOURCES = Path(__file__).resolve().parent / "workloads/languages"
LOAD_SECONDS = "3"

# perf does not say whether a stack is whole. One that holds any of these is taken to be.
OUTERMOST = re.compile(r"\b(__libc_start_main|start_thread|_dl_start|_dl_init|runtime\.(goexit|mstart|mcall))")


@dataclass
class Workload:
    command: Command
    caller_of: dict[str, str]  # by the program's structure; both are patterns of names
    jit: bool = False
    perf_command: Command | None = None  # with the flags that `--jit` stands for
    needs_inject: bool = False
    load: Callable[[], None] | None = None  # loads a server, and then stops it


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, errors="replace", stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL).stdout


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def wait_until_it_succeeds(*command: str | Path) -> None:
    for _ in range(100):
        with contextlib.suppress(subprocess.CalledProcessError):
            run(*command)
            return
        time.sleep(0.1)
    raise SystemExit(f"{command[0]} finds no server")


def redis() -> Workload:
    port = free_port()
    server = ["-h", "127.0.0.1", "-p", port]

    def load() -> None:
        wait_until_it_succeeds("redis-cli", *server, "ping")
        run("redis-benchmark", *server, "-q", "-n", "150000", "-P", "16", "-r", "10000", "-t",
            "set,get,lpush,zadd,lrange_100")
        run("redis-cli", *server, "shutdown", "nosave")

    return Workload(["timeout", "120", "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
                    {"processCommand$": "processInputBuffer|processCommandAndResetClient", "aeMain$": "main"},
                    load=load)


def postgresql() -> Workload:
    tools, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    server = ["-h", "127.0.0.1", "-p", port, "-U", "bench"]
    as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
    os.mkdir("data")
    if as_user:
        shutil.chown("data", "nobody")
    run(*as_user, tools / "initdb", "--no-sync", "-A", "trust", "-U", "bench", "data")

    def load() -> None:
        wait_until_it_succeeds(tools / "pg_isready", *server)
        run(tools / "pgbench", *server, "-i", "postgres")
        run(tools / "pgbench", *server, "-c", "2", "-T", LOAD_SECONDS, "postgres")
        run(*as_user, tools / "pg_ctl", "-D", "data", "stop")

    return Workload(["timeout", "120", *as_user, tools / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-k", "",
                     "-p", port], {"PortalRun$": "PostgresMain|exec_|unknown", "PostmasterMain$": "main"}, load=load)


def go(tool: str) -> Workload:
    run("env", "CGO_ENABLED=1", "CC=gcc", tool, "build", "-ldflags=-s -w", "-o", "app", SOURCES / "work.go")
    return Workload(["./app"], {"main.leaf$": "main.mid", "main.viaC$": "main.mid", "main._Cfunc_": "main.viaC",
                                "runtime.asmcgocall": "runtime.(asm)?cgocall", "runtime.cgocall$": "main._Cfunc_"})


def python(tool: str) -> Workload:
    # Each Python function is a trampoline between two of the interpreter's.
    callers = {"_PyEval_EvalFrameDefault$": "py::|_?Py|object_vacall",
               "py::leaf:": "_PyEval_Vector|_PyFunction_Vector|PyObject_"}
    return Workload([tool, SOURCES / "work.py"], callers,
                    jit=True, perf_command=[tool, "-X", "perf_jit", SOURCES / "work.py"], needs_inject=True)


def node() -> Workload:
    return Workload(["node", SOURCES / "work.js"], {r"JS:\W?fibonacci ": r"JS:\W?(fibonacci|mid| )|Builtins_"},
                    jit=True, perf_command=["node", "--perf-basic-prof", SOURCES / "work.js"])


def java() -> Workload:
    run("javac", "-d", ".", SOURCES / "Work.java")
    flags = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Work::*", "Work"]
    return Workload(["java", *flags], {r"long Work\.leaf": r"long Work\.mid|Interpreter",
                                       r"long Work\.mid": r"void Work\.top|Interpreter"}, jit=True,
                    perf_command=["java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
                                  "-XX:+DumpPerfMapAtExit", *flags])


def rust() -> Workload:
    run("rustc", "-O", "-o", "app", SOURCES / "work.rs")
    return Workload(["./app"], {"work::leaf$": "work::mid", "work::mid$": "work::main"})


def record(recorder: Command, command: Command, workload: Workload) -> None:
    with subprocess.Popen([*recorder, "-q", "--", *command], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        if workload.load:
            workload.load()
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")


def user_stacks(program: Path) -> Iterator[tuple[list[str], bool]]:
    """The names in each, and whether it is whole."""
    for line in run(program, "--buildid-dir", "cache", "script", "--json", "--no-inline").splitlines():
        sample = json.loads(line)
        yield [frame.get("function") or "unknown" for frame in sample["frames"]], "cut" not in sample


def measure_perfsym(program: Path, workload: Workload) -> tuple[int, float, int, int]:
    """Stacks, the share that is whole, calls that were held against the structure, and wrong ones."""
    record([program, "--buildid-dir", "cache", "record", *["--jit"] * workload.jit], workload.command, workload)
    stacks = list(user_stacks(program))
    verdicts = [bool(re.match(expected, caller))
                for names, _ in stacks for callee, caller in zip(names, names[1:])
                for pattern, expected in workload.caller_of.items() if re.match(pattern, callee)]
    return len(stacks), sum(whole for _, whole in stacks) / len(stacks), len(verdicts), verdicts.count(False)


def measure_perf(perf: Path, workload: Workload) -> float:
    tool: Command = [perf, "--buildid-dir", "perf-cache"]
    record([*tool, "record", "-k", "mono", "-F", "999", "--call-graph", "dwarf", "-o", "theirs"],
           workload.perf_command or workload.command, workload)
    if workload.needs_inject:
        run(*tool, "inject", "--jit", "-i", "theirs", "-o", "injected")
        os.replace("injected", "theirs")
    text = run(*tool, "script", "-i", "theirs", "--no-inline", "--max-stack", "1024", "-F", "tid,ip,sym")
    stacks = text.strip().split("\n\n")
    return sum(bool(OUTERMOST.search(stack)) for stack in stacks) / len(stacks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda path: Path(path).resolve())
    parser.add_argument("--perf", type=lambda path: Path(path).resolve(), help="also record with this perf")
    parser.add_argument("--python", action="append", default=[], help="3.13 or later; may be repeated")
    parser.add_argument("--go", action="append", default=[], help="may be repeated")
    parser.add_argument("--only", default="", help="a pattern of the rows' titles")
    parser.add_argument("--keep", action="store_true", help="leave each row's folder, and print its path")
    given = parser.parse_args()
    rows: list[tuple[str, Callable[[], Workload]]] = [
        ("Redis", redis), ("PostgreSQL", postgresql),
        *((f"Go {run(tool, 'env', 'GOVERSION').strip()[2:]}", partial(go, tool)) for tool in given.go or ["go"]),
        *((run(tool, "--version").strip(), partial(python, tool)) for tool in given.python),
        ("Node", node), ("Java", java), ("Rust", rust)]
    print_heading("Program", "Stacks", "Whole", "Whole with perf", "Calls checked", "Wrong")
    for title, prepare in rows:
        if not re.search(given.only, title):
            continue
        folder = tempfile.mkdtemp()
        os.chmod(folder, 0o755)
        os.chdir(folder)
        try:
            workload = prepare()
            count, whole, checked, wrong = measure_perfsym(given.program, workload)
            theirs = f"{measure_perf(given.perf, workload):.1%}" if given.perf else ""
            print_row(title, f"{count:,}", f"{whole:.1%}", theirs, f"{checked:,}", wrong, *[folder] * given.keep)
        finally:
            if not given.keep:
                shutil.rmtree(folder)


if __name__ == "__main__":
    main()
