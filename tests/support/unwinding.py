"""Made-up programs with call-frame information, and samples of their stacks, for any architecture.

    program = Program(ARCHES["arm64"])
    leaf, main = program.leaf("leaf"), program.function("main")
    task = Task(program)
    task.enter(program.root("start"), main, leaf)  # outermost first
    program.elf().write(path)
    task.recording(path).write("perf.data")
"""
from dataclasses import dataclass, field

from support import elfwriter
from support.elfwriter import Elf
from support.perfdata import Recording

PT_GNU_EH_FRAME = 0x6474e550
TEXT, HEADER, EH_FRAME = 0x1000, 0x4000, 0x5000
LOAD_ADDRESS, STACK_TOP = 0x10000000, 0x7f008000
FUNCTION_SIZE, RETURN_OFFSET, FRAME_SIZE = 64, 32, 256
PID = 10


@dataclass
class Arch:
    """Registers have DWARF's numbers. `perf` maps those that differ to perf's."""
    uname: str
    machine: int
    word: int
    sp: int
    fp: int
    spare: int  # a callee-saved register
    return_column: int
    call: str  # an indirect call, in hexadecimal
    perf: dict
    link: bool = True
    big_endian: bool = False
    cfa_bias: int = 0
    record: tuple = None  # (register, where the next record is, where the return address is)
    back_chain: int = None  # in place of a record: where in the caller's frame the return address is
    sigreturn: tuple = None  # (code, the offsets from sp of the interrupted pc, sp and link register)
    kernel_word: int = None

    @property
    def pc_column(self):
        """Where a signal frame's rules put the interrupted address."""
        return {elfwriter.EM_AARCH64: 32, elfwriter.EM_ARM: 15, elfwriter.EM_PPC64: 67, elfwriter.EM_S390: 65,
                elfwriter.EM_RISCV: 64}.get(self.machine, self.return_column)


I386 = dict(machine=elfwriter.EM_386, word=4, sp=4, fp=5, spare=3, return_column=8, call="ffd0", link=False,
            perf={3: 1, 4: 7, 5: 6, "pc": 8}, record=(5, 0, 4),
            sigreturn=("b8ad000000cd80", 160 + 56, 160 + 28, None))
ARM = dict(machine=elfwriter.EM_ARM, word=4, sp=13, fp=7, spare=4, return_column=14, call="33ff2fe1",
           record=(11, 0, 4), sigreturn=("7770a0e3000000ef", 32 + 60, 32 + 52, 32 + 56))
PPC64 = dict(machine=elfwriter.EM_PPC64, word=8, sp=1, fp=31, spare=30, return_column=65,
             perf={65: 36, "pc": 32}, back_chain=16)
ARCHES = {
    "x86-64": Arch("x86_64", elfwriter.EM_X86_64, 8, 7, 6, 3, 16, "ffd0", {3: 1, "pc": 8}, link=False,
                   record=(6, 0, 8), sigreturn=("48c7c00f0000000f05", 168, 160, None)),
    "i386": Arch("i686", **I386),
    "i386-on-x86-64": Arch("x86_64", kernel_word=8, **I386),
    "arm64": Arch("aarch64", elfwriter.EM_AARCH64, 8, 31, 29, 19, 30, "00003fd6", {"pc": 32},
                  record=(29, 0, 8), sigreturn=("681180d2010000d4", 568, 560, 552)),
    "arm": Arch("armv7l", perf={"pc": 15}, **ARM),
    "arm-on-arm64": Arch("aarch64", perf={"pc": 32}, kernel_word=8, **ARM),
    "ppc64le": Arch("ppc64le", call="2104804e", **PPC64),
    "ppc64": Arch("ppc64", call="4e800421", big_endian=True, **PPC64),
    "s390x": Arch("s390x", elfwriter.EM_S390, 8, 15, 11, 10, 14, "0de1", {"pc": 33}, big_endian=True,
                  cfa_bias=160, back_chain=112, sigreturn=("0aad", 344, 472, 464)),
    "riscv64": Arch("riscv64", elfwriter.EM_RISCV, 8, 2, 8, 9, 1, "8297", {"pc": 0}, record=(8, -16, -8),
                    sigreturn=("9308b00873000000", 304, 320, 312)),
}


def leb(value, signed=False):
    rest, low = value >> 7, value & 0x7f
    done = rest == (-(low >> 6) if signed else 0)
    return bytes([low]) if done else bytes([low | 0x80]) + leb(rest, signed)


def block(data):
    return leb(len(data)) + data


# Call-frame instructions, for a code factor of 1 and a data factor of -1.

def advance(size):
    return b"\x02" + bytes([size])


def def_cfa(register, offset):
    return b"\x0c" + leb(register) + leb(offset)


def saved_at(register, offset):
    return b"\x11" + leb(register) + leb(-offset, signed=True)


def undefined(register):
    return b"\x07" + leb(register)


def cfa_expression(expression):
    return b"\x0f" + block(expression)


def saved_at_expression(register, expression):
    return b"\x10" + leb(register) + block(expression)


def breg(register, offset):
    return b"\x92" + leb(register) + leb(offset, signed=True)


DEREF = b"\x06"


@dataclass
class Function:
    """`rules` of None leaves it out of the tables. `base` is the register that its frame is found by."""
    name: str
    addr: int
    rules: bytes
    code: bytes
    kind: str = "plain"
    base: int = None
    signal: bool = False

    @property
    def start(self):
        return LOAD_ADDRESS + self.addr

    @property
    def body(self):
        """Where its call returns to."""
        return self.start + RETURN_OFFSET


@dataclass
class Program:
    arch: Arch
    functions: list = field(default_factory=list)
    entry: int = 0

    def add(self, name, rules, code=None, **options):
        code = bytes.fromhex(self.arch.call).rjust(RETURN_OFFSET, b"\0") if code is None else code
        self.functions.append(Function(name, TEXT + FUNCTION_SIZE * len(self.functions), rules, code,
                                       **options))
        return self.functions[-1]

    def leaf(self, name):
        return self.add(name, b"", kind="leaf")

    def root(self, name="start"):
        return self.add(name, undefined(self.arch.return_column))

    def saves(self):
        """A frame's top holds the return address, the frame pointer and the spare register."""
        arch = self.arch
        return b"".join(saved_at(register, -arch.cfa_bias - arch.word * (1 + n))
                        for n, register in enumerate((arch.return_column, arch.fp, arch.spare)))

    def function(self, name, base=None):
        register, size = (self.arch.sp, FRAME_SIZE) if base is None else (base, 64)
        return self.add(name, advance(8) + def_cfa(register, size + self.arch.cfa_bias) + self.saves(),
                        base=base)

    def elf(self, tables=".eh_frame", header="sound"):
        """`header` may also be None, "unsorted", "misleading" or "empty"."""
        arch = self.arch
        elf = Elf(arch.machine, arch.word * 8, arch.big_endian, build_id=b"\x11" * 20, entry=self.entry)
        code = b"".join(function.code.ljust(FUNCTION_SIZE, b"\0") for function in self.functions)
        elf.segment(elf.section(".text", code, TEXT, offset=TEXT))
        for function in self.functions:
            elf.symbol(function.name, function.addr, FUNCTION_SIZE)
        if tables == ".eh_frame":
            data, places = self.frame_table(elf, is_eh=True)
            if header:
                index = elf.section(".eh_frame_hdr", search_table(elf, places, header), HEADER,
                                    flags=elfwriter.SHF_ALLOC)
                elf.segment(index, flags=elfwriter.PF_R)
                elf.segment(index, type=PT_GNU_EH_FRAME)
            elf.segment(elf.section(tables, data, EH_FRAME, flags=elfwriter.SHF_ALLOC), flags=elfwriter.PF_R)
        elif tables:
            elf.section(".debug_frame", self.frame_table(elf, False, wide=tables == ".debug_frame64")[0],
                        flags=0)
        return elf

    def frame_table(self, elf, is_eh, wide=False):
        """The section's bytes, and the address of each function with its entry's offset."""
        arch, data, places = self.arch, b"", []
        initial = def_cfa(arch.sp, arch.cfa_bias) if arch.link else (
            def_cfa(arch.sp, arch.word) + saved_at(arch.return_column, -arch.word))

        def entry(id, body):
            body = elf.pack("q" if wide else "i", id) + body + bytes(-len(body) % 4)
            return (elf.pack("iQ", -1, len(body)) if wide else elf.pack("I", len(body))) + body

        for function in (f for f in self.functions if f.rules is not None):
            column = arch.pc_column if function.signal else arch.return_column
            cie, factors = len(data), bytes([1, 0x7f, column])
            if is_eh:
                data += entry(0, b"\x01zR" + b"S" * function.signal + b"\0" + factors + block(b"\x1b")
                              + initial)
                places.append((function.addr, len(data)))
                extent = elf.pack("ii", function.addr - (EH_FRAME + len(data) + 8), FUNCTION_SIZE)
                data += entry(len(data) + 4 - cie, extent + b"\0" + function.rules)
            else:
                data += entry(-1, bytes([4, 0, arch.word, 0]) + factors + initial)
                data += entry(cie, elf.pack("WW", function.addr, FUNCTION_SIZE) + function.rules)
        return data + bytes(4 * is_eh), places


def search_table(elf, places, kind):
    places = {"sound": places, "unsorted": places[::-1], "empty": [],
              "misleading": [(addr, places[0][1]) for addr, _ in places]}[kind]
    return b"\x01\x1b\x03\x3b" + elf.pack("iI", EH_FRAME - HEADER - 4, len(places)) + b"".join(
        elf.pack("ii", addr - HEADER, EH_FRAME + offset - HEADER) for addr, offset in places)


class Task:
    """Registers and a stack, which change as the program's functions would change them."""

    def __init__(self, program):
        self.program, self.arch = program, program.arch
        self.memory, self.pc = {}, 0
        self.registers = {self.arch.sp: STACK_TOP - 256, self.arch.fp: 0x11, self.arch.spare: 0x22}

    @property
    def sp(self):
        return self.registers[self.arch.sp]

    @sp.setter
    def sp(self, value):
        self.registers[self.arch.sp] = value

    def call(self, target):
        """Returns the caller's stack pointer."""
        top = self.sp
        if self.arch.link:
            self.registers[self.arch.return_column] = self.pc
        else:
            self.sp -= self.arch.word
            self.memory[self.sp] = self.pc
        self.pc = target
        return top

    def enter(self, *functions):
        """Calls each in turn, and stops in the body of the last."""
        arch = self.arch
        for function in functions:
            caller, top = self.pc, self.call(function.body)
            if function.kind == "leaf":
                continue
            for n, value in enumerate((caller, self.registers[arch.fp], self.registers[arch.spare])):
                self.memory[top - arch.word * (1 + n)] = value
            self.sp = top - FRAME_SIZE
            self.registers.update({arch.fp: 0x33, arch.spare: 0x44})
            if arch.link:
                self.registers[arch.return_column] = function.body
            if function.base is not None:
                self.registers[function.base] = top - 64
                self.sp -= 96
        return self

    def enter_with_record(self, body):
        """Calls a function that keeps a frame pointer."""
        caller, top = self.pc, self.call(body)
        self.sp = top - FRAME_SIZE
        if self.arch.back_chain:
            self.memory.update({self.sp: top, top + self.arch.back_chain: caller})
            return self
        register, next_at, return_at = self.arch.record
        pointer = top - return_at - self.arch.word
        self.memory.update({pointer + next_at: self.registers.get(register, 0), pointer + return_at: caller})
        self.registers[register] = pointer
        return self

    def signal(self, trampoline, offsets):
        """What the kernel does before it runs a handler."""
        values = self.pc, self.sp, self.registers.get(self.arch.return_column)
        self.sp -= 1024
        self.memory.update({self.sp + at: value for at, value in zip(offsets, values) if at is not None})
        self.pc = trampoline
        return self

    def recording(self, path, copy=8192, filled=None, maps=(), callchain=()):
        arch = self.arch
        rec = Recording(arch.uname, arch.big_endian, arch.kernel_word or arch.word)
        registers = {arch.perf.get(name, name): value
                     for name, value in {**self.registers, "pc": self.pc}.items()}
        rec.event(fields="ip tid time period callchain regs_user stack_user", regs_user=list(registers),
                  stack_user=copy)
        rec.comm(PID, "app")
        rec.mmap(PID, LOAD_ADDRESS + TEXT, 0x2000, path, offset=TEXT, build_id="11" * 20)
        for start, size, name, prot in maps:
            rec.mmap(PID, start, size, name, prot=prot)
        layout = "Q" if arch.word == 8 else "I"
        stack = b"".join(rec.pack(layout, self.memory.get(at, 0x55))
                         for at in range(self.sp, STACK_TOP, arch.word))
        rec.sample(PID, self.pc, callchain, regs_user=registers, abi=arch.word // 4,
                   stack_user=stack[:copy if filled is None else filled])
        return rec
