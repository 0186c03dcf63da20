"""A small made-up kernel: its kallsyms, files and recordings."""
from support.elfwriter import EM_X86_64, ET_CORE, ET_EXEC, ET_REL, Elf
from support.perfdata import KERNEL, Recording

ID = "11" * 20
TEXT = 0xffffffff81000000
MODULES = 0xffffffffc0000000
IMAGE = "[kernel.kallsyms]"
UNKNOWN = "[unknown]"
FUNCTIONS = {"_text": 0, "_stext": 0, "start_kernel": 0, "vfs_read": 0x1000, "vfs_write": 0x1200,
             "_etext": 0x4000}


def image_symbols(text=TEXT, functions=FUNCTIONS):
    return [(text + offset, "T", name) for name, offset in functions.items()]


def module_symbols(name, start, lead=0):
    """NAME_read, NAME_write and NAME_exit, unsorted as a kernel lists them."""
    return [(start + lead + offset, "t", f"{name}_{verb}", name)
            for verb, offset in (("write", 0x200), ("read", 0), ("exit", 0x400))]


def kallsyms(symbols, digits=16):
    """Each symbol is (address, type, name), and perhaps a module."""
    return "".join(f"{address:0{digits}x} {kind} {name}" + "".join(f"\t[{m}]" for m in module) + "\n"
                   for address, kind, name, *module in symbols)


def module_list(**modules):
    return "".join(f"{name} {size} 0 - Live 0x{start:016x}\n" for name, (start, size) in modules.items())


def vmlinux(text=TEXT, functions=FUNCTIONS, build_id=ID, **options):
    elf = Elf(type=ET_EXEC, build_id=build_id, **options)
    elf.section(".text", b"\xaa" * 0x2000, addr=text, size=functions["_etext"])
    for name, offset in functions.items():
        elf.symbol(name, text + offset, 0 if name.startswith("_") else 0x200)
    return elf


def module_file(name, build_id=None, machine=EM_X86_64, between=(), unloadable=True, offset=0, **options):
    """Has the symbols of module_symbols(), with the sections named in `between` after .text."""
    elf = Elf(machine, type=ET_REL, build_id=build_id, **options)
    text = elf.section(".text", b"\xbb" * 0x3f8, align=16)
    elf.symbol(f"{name}_read", 0, 0x200 + offset, text)
    elf.symbol(f"{name}_write", 0x200 + offset, 0x1f8 - offset, text)
    for section in between:
        elf.symbol("in" + section.replace(".", "_"), 0, 0x30, elf.section(section, size=0x30, align=16))
    elf.symbol(f"{name}_exit", 0, 0x20, elf.section(".exit.text", size=0x20, align=16))
    elf.section(".modinfo", b"vermagic=6.1.0-test SMP " + b"mod_unload " * unloadable + b"\0", flags=2)
    return elf


def kcore(segments, **options):
    elf = Elf(type=ET_CORE, **options)
    for address, data in segments.items():
        elf.segment(addr=address, data=data)
    return elf.to_bytes()


def recording(text=TEXT, size=0x4000, build_id=ID, modules=(), **options):
    """Each module is (name or path, start, size), and perhaps a build id."""
    rec = Recording(**options)
    rec.kernel_mmap(text, size, build_id=build_id)
    for name, start, length, *module_id in modules:
        path = name if name[0] in "/[" else module_path(name)
        rec.kernel_mmap(start, length, path, build_id=(*module_id, None)[0])
    return rec


def module_path(name):
    return f"/lib/modules/test/{name}.ko"


def sample(rec, *addresses):
    for address in addresses:
        rec.sample(1, address, [KERNEL, address])


def cache(perfsym, name, contents, build_id=ID, file="kallsyms"):
    """Puts a file in the build-id cache, as perf does."""
    root = perfsym.home / ".debug"
    entry = root / name.lstrip("/") / build_id
    (entry / file).parent.mkdir(parents=True, exist_ok=True)
    (entry / file).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    link = root / ".build-id" / build_id[:2] / build_id[2:]
    if name != "[kernel.kcore]" and not link.exists():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(entry)
    return entry / file


def cache_kallsyms(perfsym, symbols, **options):
    return cache(perfsym, IMAGE, kallsyms(symbols, **options))
