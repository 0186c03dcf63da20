// Recognises each architecture's PLT stubs, and finds the GOT slot that one jumps through.
#include "symbols/plt_stub.h"

#include "base/bits.h"
#include "base/cursor.h"

static struct psym_cursor little_endian_code(const struct psym_stub_site *site)
{
	return cursor_of(site->code, HOST_IS_BIG_ENDIAN);
}

static size_t consumed(const struct psym_stub_site *site, const struct psym_cursor *cur)
{
	return cur->failed ? 0 : site->code.size - cursor_left(cur);
}

// Passes over the next bytes if they are these.
static bool accept_bytes(struct psym_cursor *cur, const char *bytes, size_t size)
{
	return cursor_left(cur) >= size && memcmp(cur->pos, bytes, size) == 0 &&
	       cursor_take(cur, size);
}
#define ACCEPT(cur, literal) accept_bytes(cur, literal, sizeof(literal) - 1)

// Passes over the next word if its bits under `mask` are `pattern`, and gives it. Else 0.
static uint32_t accept_word(struct psym_cursor *cur, uint32_t mask, uint32_t pattern)
{
	bool matches = cursor_left(cur) >= 4 && (load_u32(cur->pos, cur->swap) & mask) == pattern;
	return matches ? cursor_u32(cur) : 0;
}

static bool accept_exactly(struct psym_cursor *cur, uint32_t word)
{
	return accept_word(cur, UINT32_MAX, word);
}

static size_t decode_x86(const struct psym_stub_site *site, uint64_t *ret_slot)
{
	struct psym_cursor cur = little_endian_code(site);
	bool wide = site->elf->machine == EM_X86_64;
	(void)(wide ? ACCEPT(&cur, "\xf3\x0f\x1e\xfa") : ACCEPT(&cur, "\xf3\x0f\x1e\xfb")); // endbr
	if (wide ? ACCEPT(&cur, "\x41\xbb") : ACCEPT(&cur, "\xb9")) // mold: mov $index, register
		cursor_skip(&cur, 4);
	ACCEPT(&cur, "\xf2"); // bnd
	uint64_t base;
	if (ACCEPT(&cur, "\xff\x25")) // jmp *slot(%rip), or on i386 jmp *slot
		base = wide ? site->elf_addr + consumed(site, &cur) + 4 : 0;
	else if (site->got_base && ACCEPT(&cur, "\xff\xa3")) // jmp *slot(%ebx)
		base = site->got_base;
	else
		return 0;
	*ret_slot = base + extend_sign(cursor_u32(&cur), 32);
	size_t size = consumed(site, &cur);
	return size > 8 || ACCEPT(&cur, "\x68") ? 16 : size ? 8 : 0; // a lazy stub goes on to push
}

static uint64_t i386_got_base(const struct psym_elf *elf)
{
	struct psym_section *dynamic = psym_elf_section_of_type(elf, SHT_DYNAMIC);
	struct psym_cursor cur = cursor_of(psym_elf_section_data(elf, dynamic), elf->swap);
	while (cursor_left(&cur)) {
		uint32_t tag = cursor_u32(&cur), value = cursor_u32(&cur);
		if (tag == DT_PLTGOT)
			return value;
	}
	return 0;
}

static size_t decode_aarch64(const struct psym_stub_site *site, uint64_t *ret_slot)
{
	struct psym_cursor cur = little_endian_code(site);
	accept_exactly(&cur, 0xd503245f); // bti c
	uint64_t page = (site->elf_addr + consumed(site, &cur)) & ~0xfffULL;
	uint32_t adrp = accept_word(&cur, 0x9f00001f, 0x90000010); // adrp x16, slot
	uint32_t load = accept_word(&cur, 0xffc003ff, 0xf9400211); // ldr x17, [x16, #slot]
	accept_word(&cur, 0xffc003ff, 0x91000210); // add x16, x16, #slot
	accept_exactly(&cur, 0xd503219f); // autia1716
	if (!adrp || !load || !accept_exactly(&cur, 0xd61f0220)) // br x17
		return 0;
	uint64_t pages = extend_sign((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), 21);
	*ret_slot = page + (pages << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
	return consumed(site, &cur);
}

static uint32_t arm_immediate(uint32_t instruction)
{
	uint32_t value = instruction & 0xff, rotation = instruction >> 7 & 0x1e;
	return value >> rotation | value << (-rotation & 31);
}

static size_t decode_arm(const struct psym_stub_site *site, uint64_t *ret_slot)
{
	struct psym_cursor cur = little_endian_code(site);
	accept_word(&cur, 0xffff, 0x4778); // Thumb's way in: bx pc
	uint64_t slot = site->elf_addr + consumed(site, &cur) + 8;
	uint32_t add = accept_word(&cur, 0xfffff000, 0xe28fc000); // add ip, pc, #part
	if (!add)
		return 0;
	for (int i = 0; add && i < 3; i++) {
		slot += arm_immediate(add);
		add = accept_word(&cur, 0xfffff000, 0xe28cc000); // add ip, ip, #part
	}
	uint32_t load = accept_word(&cur, 0xfffff000, 0xe5bcf000); // ldr pc, [ip, #part]!
	*ret_slot = slot + (load & 0xfff);
	return load && !add ? consumed(site, &cur) : 0;
}

static size_t decode_riscv(const struct psym_stub_site *site, uint64_t *ret_slot)
{
	struct psym_cursor cur = little_endian_code(site);
	uint32_t upper = accept_word(&cur, 0xfff, 0xe17); // auipc t3, slot
	uint32_t load = accept_word(&cur, 0xfefff, 0xe2e03); // ld or lw t3, slot(t3)
	if (!upper || !load || !accept_exactly(&cur, 0x000e0367)) // jalr t1, t3
		return 0;
	*ret_slot = site->elf_addr + extend_sign(upper & ~0xfffU, 32) + extend_sign(load >> 20, 12);
	return 16;
}

static size_t decode_s390(const struct psym_stub_site *site, uint64_t *ret_slot)
{
	struct psym_cursor cur = cursor_of(site->code, site->elf->swap);
	if (!ACCEPT(&cur, "\xc0\x10")) // larl %r1, slot
		return 0;
	*ret_slot = site->elf_addr + 2 * extend_sign(cursor_u32(&cur), 32);
	if (!ACCEPT(&cur, "\xe3\x10\x10\x00\x00\x04")) // lg %r1, 0(%r1)
		return 0;
	return ACCEPT(&cur, "\x07\xf1\x0d\x10") ? 32 : 0; // br %r1; basr %r1, %r0
}

static size_t decode_ppc64(const struct psym_stub_site *site, uint64_t *ret_slot)
{
	enum { R2 = 2, BRANCH = 18, BRANCH_IF = 16, BRANCH_TO_REGISTER = 19, MAX_TAIL = 6 };
	struct psym_cursor cur = cursor_of(site->code, site->elf->swap);
	// std r2, 24(r1), or in the first ABI 40(r1)
	if (!site->got_base ||
	    !(accept_exactly(&cur, 0xf8410018) || accept_exactly(&cur, 0xf8410028)))
		return 0;
	uint32_t upper = accept_word(&cur, 0xfc1f0000, 0x3c020000); // addis rN, r2, slot
	uint32_t base = upper ? upper >> 21 & 31 : R2;
	uint32_t load = accept_word(&cur, 0xffff0003, 0xe9800000 | base << 16); // ld r12, slot(rN)
	*ret_slot = site->got_base + (extend_sign(upper, 16) << 16) + extend_sign(load, 16);
	for (int i = 0; load && i < MAX_TAIL; i++) {
		if (accept_exactly(&cur, 0x4e800420) ||
		    accept_exactly(&cur, 0x4ce20420)) // bctr, bnectr+
			return consumed(site, &cur);
		uint32_t opcode = cursor_u32(&cur) >> 26;
		if (opcode == BRANCH || opcode == BRANCH_IF || opcode == BRANCH_TO_REGISTER)
			break;
	}
	return 0;
}

// The first word of .got is the TOC pointer. Beyond 64 KiB a linker may use several.
static uint64_t ppc64_got_base(const struct psym_elf *elf)
{
	struct psym_section *got = psym_elf_section(elf, ".got");
	struct psym_cursor cur = cursor_of(psym_elf_section_data(elf, got), elf->swap);
	uint64_t toc = cursor_u64(&cur);
	return got && got->size <= 0x10000 && toc == got->elf_addr + 0x8000 ? toc : 0;
}

const struct psym_stub_format *psym_stub_format_of(uint16_t machine)
{
	static const struct psym_stub_format formats[] = {
		{ EM_X86_64, 8, false, R_X86_64_IRELATIVE, decode_x86 },
		{ EM_386, 8, false, R_386_IRELATIVE, decode_x86, i386_got_base },
		{ EM_AARCH64, 4, false, R_AARCH64_IRELATIVE, decode_aarch64 },
		{ EM_ARM, 4, false, R_ARM_IRELATIVE, decode_arm },
		{ EM_RISCV, 16, false, R_RISCV_IRELATIVE, decode_riscv },
		{ EM_S390, 16, false, R_390_IRELATIVE, decode_s390 },
		{ EM_PPC64, 4, true, R_PPC64_IRELATIVE, decode_ppc64, ppc64_got_base },
	};
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].machine == machine)
			return &formats[i];
	return NULL;
}
