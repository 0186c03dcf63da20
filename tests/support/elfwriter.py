"""Writes ELF files of any class, byte order, machine and type.

    elf = Elf(machine=EM_S390, big_endian=True, build_id=b"\\x11" * 20)
    text = elf.section(".text", addr=0x1000, size=0x100)
    elf.symbol("main", 0x1000, 0x40)
    elf.write(path)  # afterwards text.offset is its place in the file

Each allocated section gets a PT_LOAD of its own, unless segment() is called or the type is ET_REL.
By default a section's file offset is congruent to its address modulo 4096, and as low as possible.
"""
import struct
from dataclasses import dataclass
from pathlib import Path

ET_REL, ET_EXEC, ET_DYN, ET_CORE = 1, 2, 3, 4
EM_386, EM_PPC64, EM_S390, EM_ARM, EM_X86_64, EM_AARCH64, EM_RISCV = 3, 21, 22, 40, 62, 183, 243
PT_LOAD, PT_NOTE = 1, 4
PF_X, PF_W, PF_R = 1, 2, 4
SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS = 1, 2, 3, 4, 7, 8
SHT_REL, SHT_DYNSYM = 9, 11
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR = 1, 2, 4
CODE, DATA = SHF_ALLOC | SHF_EXECINSTR, SHF_ALLOC | SHF_WRITE
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_SECTION, STT_GNU_IFUNC = 0, 1, 2, 3, 10
STB_LOCAL, STB_GLOBAL, STB_WEAK = 0, 1, 2
SHN_UNDEF, SHN_ABS = 0, 0xfff1
PAGE = 4096


@dataclass(eq=False)
class Section:
    name: str
    data: bytes = b""
    addr: int = 0
    size: int = 0
    type: int = SHT_PROGBITS
    flags: int = 0
    offset: int = None
    align: int = 1
    link: int = 0
    info: int = 0
    entry_size: int = 0
    index: int = 0


@dataclass(eq=False)
class Symbol:
    name: str
    value: int
    size: int
    section: int
    type: int
    bind: int
    other: int


class Strings:
    def __init__(self):
        self.data = bytearray(1)

    def add(self, text):
        offset = len(self.data) if text else 0
        if text:
            self.data += (text.encode() if isinstance(text, str) else text) + b"\0"
        return offset


class Elf:
    def __init__(self, machine=EM_X86_64, bits=64, big_endian=False, type=ET_DYN, build_id=None, flags=0,
                 entry=0):
        self.machine, self.bits, self.big_endian, self.type = machine, bits, big_endian, type
        self.build_id = bytes.fromhex(build_id) if isinstance(build_id, str) else build_id
        self.flags, self.entry = flags, entry
        self.sections = [Section("", type=0, offset=0, align=0)]
        self.segments, self.symbols, self.dynamic_symbols, self.relocations = [], [], [], {}

    def pack(self, layout, *values):
        """As struct.pack in the file's byte order. W is an unsigned word, and w a signed one."""
        layout = layout.translate(str.maketrans("Ww", "Qq" if self.bits == 64 else "Ii"))
        return struct.pack((">" if self.big_endian else "<") + layout, *values)

    def section(self, name, data=b"", addr=0, size=None, flags=CODE, **fields):
        """Adds a section, and returns it. `size` pads the data with zeros."""
        size = len(data) if size is None else size
        self.sections.append(Section(name, data, addr, size, flags=flags, index=len(self.sections), **fields))
        return self.sections[-1]

    def segment(self, *sections, type=PT_LOAD, flags=PF_R | PF_X, addr=None, data=None, memory_size=None):
        """Adds a segment that spans `sections`, or one that holds `data` at `addr`, as in a core file."""
        if not sections:
            sections = [Section("", data, addr or 0, len(data))]
        self.segments.append((type, flags, sections, memory_size))

    def symbol(self, name, value, size=0, section=None, type=STT_FUNC, bind=STB_GLOBAL, other=0,
               dynamic=False):
        """Adds a symbol. `section` is a Section or an index; by default the one that holds `value`."""
        if section is None:
            holders = [s for s in self.sections if s.flags & SHF_ALLOC and s.addr <= value <= s.addr + s.size]
            section = max(holders, key=lambda s: (s.addr, -s.index), default=SHN_ABS)
        symbol = Symbol(name, value, size, getattr(section, "index", section), type, bind, other)
        (self.dynamic_symbols if dynamic else self.symbols).append(symbol)
        return symbol

    def relocation(self, section, offset, type, symbol, addend=0):
        """Adds an entry to .rela + the section's name. `symbol` is one that symbol() returned, or None."""
        self.relocations.setdefault(section, []).append((offset, type, symbol, addend))

    def note(self, name, type, description):
        name = name.encode() + b"\0"
        return self.pack("III", len(name), len(description), type) + b"".join(
            part + bytes(-len(part) % 4) for part in (name, description))

    def write(self, path, **options):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.to_bytes(**options))
        return path

    def to_bytes(self, strip=False, debug_only=False):
        """`strip` leaves out .symtab. `debug_only` leaves out the code and data, as a debug file does."""
        sections, segments = list(self.sections), self.segments or self._default_segments()
        if self.build_id:
            note = self.note("GNU", 3, self.build_id)
            sections.append(Section(".note.gnu.build-id", note, size=len(note), type=SHT_NOTE, align=4))
            if self.type != ET_REL:
                segments = [*segments, (PT_NOTE, PF_R, sections[-1:], None)]
        self._add_table(sections, self.dynamic_symbols, ".dynsym", ".dynstr", SHT_DYNSYM)
        self._add_table(sections, [] if strip else self.symbols, ".symtab", ".strtab", SHT_SYMTAB)
        names = Strings()
        sections.append(Section(".shstrtab", type=SHT_STRTAB))
        name_offsets = [names.add(section.name) for section in sections]
        sections[-1].data, sections[-1].size = bytes(names.data), len(names.data)

        header_size, segment_size, section_size = (64, 56, 64) if self.bits == 64 else (52, 32, 40)
        bare = [part for segment in segments for part in segment[2] if part not in sections]
        image = self._lay_out(header_size + segment_size * len(segments), sections[1:] + bare, debug_only)
        table = len(image)
        for name, s in zip(name_offsets, sections):
            type = SHT_NOBITS if debug_only and s.flags & SHF_ALLOC else s.type
            image += self.pack("IIWWWWIIWW", name, type, s.flags, s.addr, s.offset, s.size, s.link, s.info,
                               s.align, s.entry_size)
        head = b"\x7fELF" + bytes([self.bits // 32, 1 + self.big_endian, 1]) + bytes(9) + self.pack(
            "HHIWWWIHHHHHH", self.type, self.machine, 1, self.entry, header_size if segments else 0, table,
            self.flags, header_size, segment_size, len(segments), section_size, len(sections),
            len(sections) - 1)
        head += b"".join(self._pack_segment(*segment, debug_only) for segment in segments)
        image[:len(head)] = head
        return bytes(image)

    def _default_segments(self):
        return [(PT_LOAD, PF_R | (PF_X if s.flags & SHF_EXECINSTR else PF_W), [s], None)
                for s in self.sections if s.flags & SHF_ALLOC and self.type != ET_REL]

    def _add_table(self, sections, symbols, name, strings_name, type):
        if not symbols:
            return
        symbols = [None, *sorted(symbols, key=lambda symbol: symbol.bind != STB_LOCAL)]
        strings, index = Strings(), len(sections)
        entries = [self._pack_symbol(strings.add(s.name), s) for s in symbols[1:]]
        data = bytes(len(entries[0])) + b"".join(entries)
        sections.append(Section(name, data, size=len(data), type=type, align=8, link=index + 1,
                                info=1 + sum(s.bind == STB_LOCAL for s in symbols[1:]),
                                entry_size=len(entries[0])))
        sections.append(Section(strings_name, bytes(strings.data), size=len(strings.data), type=SHT_STRTAB))
        shift = 32 if self.bits == 64 else 8
        for target, items in self.relocations.items():
            if all(item[2] in symbols for item in items):
                data = b"".join(self.pack("WWw", offset, symbols.index(symbol) << shift | kind, addend)
                                for offset, kind, symbol, addend in items)
                sections.append(Section(".rela" + target.name, data, size=len(data), type=SHT_RELA, align=8,
                                        link=index, info=target.index, entry_size=3 * self.bits // 8))

    def _pack_symbol(self, name, s):
        if self.bits == 64:
            return self.pack("IBBHQQ", name, s.bind << 4 | s.type, s.other, s.section, s.value, s.size)
        return self.pack("IIIBBH", name, s.value, s.size, s.bind << 4 | s.type, s.other, s.section)

    def _lay_out(self, start, parts, debug_only):
        """Gives each part an offset. One that the caller chose, or an earlier call did, stays if it can."""
        image = bytearray(start)
        for part in parts:
            if part.offset is None or part.offset < len(image):
                placed = part.addr and self.type != ET_REL
                part.offset = len(image) + (part.addr - len(image)) % (PAGE if placed else part.align or 1)
            image += bytes(part.offset - len(image))
            if part.type != SHT_NOBITS:
                data = b"" if debug_only and part.flags & SHF_ALLOC else part.data
                image += data.ljust(part.size, b"\0")
        return image + bytes(-len(image) % 8)

    def _pack_segment(self, type, flags, parts, memory_size, debug_only):
        first, last = parts[0], parts[-1]
        stored = [p for p in parts if p.type != SHT_NOBITS and not (debug_only and p.flags & SHF_ALLOC)]
        size = stored[-1].offset + stored[-1].size - first.offset if stored else 0
        memory_size = memory_size or last.addr + last.size - first.addr
        align = PAGE if type == PT_LOAD else 4
        if self.bits == 64:
            return self.pack("IIQQQQQQ", type, flags, first.offset, first.addr, first.addr, size, memory_size,
                             align)
        return self.pack("8I", type, first.offset, first.addr, first.addr, size, memory_size, flags, align)
