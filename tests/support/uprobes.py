"""Runs an x86-64 program under ptrace with the definitions of uprobes, and does with them what the kernel would."""
import ctypes
import os
import re
import signal
import subprocess

TRACEME, CONT, SINGLESTEP, GETREGS, SETREGS = 0, 7, 9, 12, 13
REGISTERS = "r15 r14 r13 r12 bp bx r11 r10 r9 r8 ax cx dx si di orig_ax ip cs flags sp".split()
IP = REGISTERS.index("ip")

libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


class Tracee:
    def __init__(self, path):
        self.process = subprocess.Popen([path], preexec_fn=lambda: libc.ptrace(TRACEME, 0, None, None))
        self.pid = self.process.pid
        assert self.wait()
        self.memory = os.open(f"/proc/{self.pid}/mem", os.O_RDWR)
        self.registers = (ctypes.c_uint64 * 27)()
        with open(f"/proc/{self.pid}/maps") as maps:
            row = next(row for row in map(str.split, maps) if "x" in row[1] and row[-1] == str(path))
        self.base = int(row[0].split("-")[0], 16) - int(row[2], 16)

    def wait(self):
        """False once it has exited."""
        status = os.waitpid(self.pid, 0)[1]
        assert os.WIFEXITED(status) or os.WSTOPSIG(status) == signal.SIGTRAP, status
        return not os.WIFEXITED(status)

    def resume(self, how):
        libc.ptrace(how, self.pid, None, None)
        return self.wait()

    def address_of(self, fetch):
        if fetch.startswith("@+"):
            return self.base + int(fetch[2:], 16)
        offset, inner = re.fullmatch(r"([+-]\d+)\((.*)\)", fetch).groups()
        return self.word(inner, 8) + int(offset)

    def word(self, fetch, size):
        if fetch[0] in "%\\":
            return (self.registers[REGISTERS.index(fetch[1:])] if fetch[0] == "%" else int(fetch[1:])) % 256**size
        return int.from_bytes(os.pread(self.memory, size, self.address_of(fetch)), "little")

    def value(self, text):
        fetch, _, type = text.partition(":")
        if type == "string":
            return os.pread(self.memory, 64, self.address_of(fetch)).split(b"\0")[0].decode()
        if type.startswith("b"):
            width, shift, bits = map(int, re.findall(r"\d+", type))
            return self.word(fetch, bits // 8) >> shift & (1 << width) - 1
        bits = int(type[1:] or 64)
        value = self.word(fetch, bits // 8)
        return value - (1 << bits) if type.startswith("s") and value >> bits - 1 else value


def hits_of(path, definitions):
    """Each hit in order, as the event's name and its arguments' values."""
    tracee, probes, hits = Tracee(path), {}, []
    for head, place, *arguments in map(str.split, definitions.splitlines()):
        addr = tracee.base + int(place.rpartition(":")[2].partition("(")[0], 16)
        probes.setdefault(addr, []).append((head.partition("/")[2], [text.split("=") for text in arguments]))
    code = {addr: os.pread(tracee.memory, 1, addr) for addr in probes}
    for addr in probes:
        os.pwrite(tracee.memory, b"\xcc", addr)
    while tracee.resume(CONT):
        libc.ptrace(GETREGS, tracee.pid, None, tracee.registers)
        tracee.registers[IP] = addr = tracee.registers[IP] - 1
        hits += [(event, {name: tracee.value(text) for name, text in arguments}) for event, arguments in probes[addr]]
        libc.ptrace(SETREGS, tracee.pid, None, tracee.registers)
        os.pwrite(tracee.memory, code[addr], addr)
        assert tracee.resume(SINGLESTEP)
        os.pwrite(tracee.memory, b"\xcc", addr)
    os.close(tracee.memory)
    tracee.process.returncode = 0
    return hits
