// The mnemonics of each instruction set's calls, returns and indirect jumps, as LLVM spells them.
#include "disasm/branch_kind.h"

#include <stdio.h>

#include "base/text.h"

struct mnemonics {
	const char *calls, *returns, *jumps;
};

static const struct mnemonics x86 = { "call calll callq",
				      "ret retl retq iret iretl iretq sysret sysretl sysretq",
				      "jmp jmpl jmpq" },
			      aarch64 = { "bl blr blraa blrab blraaz blrabz",
					  "ret retaa retab eret", "br braa brab braaz brabz" },
			      arm = { "bl blx", "", "bx tbb tbh" },
			      ppc = { "bl bla bctrl blrl", "blr", "bctr" },
			      s390 = { "brasl bras basr", "", "br" },
			      riscv = { "jal jalr call", "ret", "jr" };

static const struct mnemonics *const by_isa[PSYM_ISA_COUNT] = {
	[PSYM_ISA_X86_64] = &x86,    [PSYM_ISA_I386] = &x86,   [PSYM_ISA_AARCH64] = &aarch64,
	[PSYM_ISA_ARM] = &arm,	     [PSYM_ISA_THUMB] = &arm,  [PSYM_ISA_PPC64LE] = &ppc,
	[PSYM_ISA_PPC64] = &ppc,     [PSYM_ISA_S390X] = &s390, [PSYM_ISA_RISCV64] = &riscv,
	[PSYM_ISA_RISCV32] = &riscv,
};

// These sets return by an ordinary jump or load.
static bool returns_by_operand(enum psym_isa isa, const char *mnemonic, const char *text)
{
	if (isa == PSYM_ISA_S390X)
		return strcmp(mnemonic, "br") == 0 && ends_with(text, "%r14");
	return by_isa[isa] == &arm && ((strcmp(mnemonic, "bx") == 0 && ends_with(text, " lr")) ||
				       (starts_with(mnemonic, "pop") && ends_with(text, "pc}")));
}

// Not every operand that is relative to its instruction is a branch's.
static bool refers_to_data(enum psym_isa isa, const char *mnemonic)
{
	if (isa == PSYM_ISA_S390X)
		return ends_with(mnemonic, "rl");
	return isa == PSYM_ISA_AARCH64 && strchr("alp", *mnemonic); // adr, ldr, prfm
}

enum psym_branch_kind psym_branch_kind_of(enum psym_isa isa, const char *text,
					  enum psym_reference reference)
{
	struct psym_text rest = text_of_string(text);
	char mnemonic[16];
	do {
		struct psym_text word = text_field(&rest);
		snprintf(mnemonic, sizeof(mnemonic), "%.*s", (int)text_length(word), word.pos);
	} while (text_length(rest) && word_in_list(mnemonic, "notrack rep repne cs ds data16"));
	const struct mnemonics *known = by_isa[isa];
	if (!*mnemonic)
		return PSYM_BRANCH_NONE;
	if (word_in_list(mnemonic, known->returns) || returns_by_operand(isa, mnemonic, text))
		return PSYM_BRANCH_RETURN;
	if (word_in_list(mnemonic, known->calls))
		return PSYM_BRANCH_CALL;
	bool is_direct = reference == PSYM_REFERS_BY_OPERAND && !refers_to_data(isa, mnemonic);
	return is_direct || word_in_list(mnemonic, known->jumps) ? PSYM_BRANCH_JUMP :
								   PSYM_BRANCH_NONE;
}
