// Loads libLLVM, and tidies the text that it gives for an instruction.
#include "disasm/disasm.h"

#include <stdio.h>

#include "base/dynlib.h"

enum { OLDEST_LLVM = 14, MNEMONIC_WIDTH = 7, MAX_TEXT = 256 };

// From llvm-c/Disassembler.h, which is stable. Declaring it here spares the build LLVM's headers.
enum { OPTION_HEXADECIMAL = 2, OPTION_OTHER_SYNTAX = 4 };
struct llvm {
	void *(*LLVMCreateDisasmCPUFeatures)(const char *triple, const char *cpu,
					     const char *features, void *context, int tag_type,
					     void (*operand_info)(void), void (*lookup)(void));
	int (*LLVMSetDisasmOptions)(void *decoder, uint64_t options);
	size_t (*LLVMDisasmInstruction)(void *decoder, const uint8_t *bytes, uint64_t size,
					uint64_t addr, char *text, size_t text_size);
	void (*LLVMDisasmDispose)(void *decoder);
};

struct psym_disassembler {
	struct llvm llvm;
	struct psym_llvm loaded;
	bool intel_syntax;
	void *decoders[PSYM_ISA_COUNT];
};

// LLVM decodes only the extensions that it is asked for, and complains of those that it lacks.
struct extensions {
	int since;
	const char *features;
};

static const struct extensions aarch64_extensions[] = {
	{ 14, "+v8.8a,+aes,+sha2,+sha3,+sm4,+fullfp16,+fp16fml,+sve2,+sve2-aes,+sve2-bitperm,+sme,"
	      "+mte,+rand,+spe,+ls64,+f32mm,+f64mm" },
	{ 15, "+all" },
	{ 0 },
};
static const struct extensions arm_extensions[] = {
	{ 14, "+neon,+fp-armv8,+crypto,+crc" },
	{ 0 },
};
static const struct extensions riscv_extensions[] = {
	{ 14, "+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbc,+zbs,+zbkb,+zfh" },
	{ 15, ",+zicbom,+zicbop,+zicboz,+zihintpause" },
	{ 17, ",+zawrs,+zcb" },
	{ 19, ",+zicond,+zfa,+zvbb" },
	{ 20, ",+zacas,+zabha" },
	{ 0 },
};

static const struct target {
	const char *name, *triple, *cpu;
	const struct extensions *extensions;
} targets[PSYM_ISA_COUNT] = {
	[PSYM_ISA_X86_64] = { "X86", "x86_64-linux-gnu", "" },
	[PSYM_ISA_I386] = { "X86", "i686-linux-gnu", "" },
	[PSYM_ISA_AARCH64] = { "AArch64", "aarch64-linux-gnu", "", aarch64_extensions },
	[PSYM_ISA_ARM] = { "ARM", "armv8a-linux-gnueabihf", "", arm_extensions },
	[PSYM_ISA_THUMB] = { "ARM", "thumbv8a-linux-gnueabihf", "", arm_extensions },
	[PSYM_ISA_PPC64LE] = { "PowerPC", "powerpc64le-linux-gnu", "pwr10" },
	[PSYM_ISA_PPC64] = { "PowerPC", "powerpc64-linux-gnu", "pwr10" },
	[PSYM_ISA_S390X] = { "SystemZ", "s390x-linux-gnu", "arch14" },
	[PSYM_ISA_RISCV64] = { "RISCV", "riscv64-linux-gnu", "", riscv_extensions },
	[PSYM_ISA_RISCV32] = { "RISCV", "riscv32-linux-gnu", "", riscv_extensions },
};

static bool import(const struct psym_disassembler *disassembler, const struct psym_import *imports,
		   size_t count, void *functions)
{
	const char *names[] = { disassembler->loaded.library, NULL };
	struct psym_error *err = psym_dynlib_load(names, "llvm", imports, count, functions);
	bool loaded = !err;
	psym_error_free(err);
	return loaded;
}

struct psym_error *psym_disassembler_create(bool intel_syntax, struct psym_disassembler **ret)
{
	static const struct psym_import imports[] = {
		IMPORT(struct llvm, LLVMCreateDisasmCPUFeatures),
		IMPORT(struct llvm, LLVMSetDisasmOptions),
		IMPORT(struct llvm, LLVMDisasmInstruction),
		IMPORT(struct llvm, LLVMDisasmDispose),
	};
	AUTO_FREE struct psym_disassembler *disassembler = calloc(1, sizeof(*disassembler));
	if (!disassembler)
		return psym_out_of_memory();
	disassembler->intel_syntax = intel_syntax;
	struct psym_error *err = psym_llvm_load(OLDEST_LLVM, imports, ARRAY_SIZE(imports),
						&disassembler->llvm, &disassembler->loaded);
	if (!err)
		*ret = take_ptr(disassembler);
	if (!err || err->code == PSYM_ERROR_MEMORY)
		return err;
	psym_error_free(err);
	return psym_errorf(PSYM_ERROR_NOT_FOUND,
			   "disassembly needs libLLVM %d or later: install the package llvm",
			   OLDEST_LLVM);
}

void psym_disassembler_destroy(struct psym_disassembler *disassembler)
{
	for (size_t i = 0; i < PSYM_ISA_COUNT; i++)
		if (disassembler->decoders[i])
			disassembler->llvm.LLVMDisasmDispose(disassembler->decoders[i]);
	free(disassembler);
}

static bool initialize_target(const struct psym_disassembler *disassembler, const char *target)
{
	static const char *const parts[] = { "TargetInfo", "TargetMC", "Disassembler" };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char name[64];
		snprintf(name, sizeof(name), "LLVMInitialize%s%s", target, parts[i]);
		void (*initialize)(void);
		if (!import(disassembler, &(struct psym_import){ name, 0 }, 1, &initialize))
			return false;
		initialize();
	}
	return true;
}

static void list_features(const struct target *target, int version, struct psym_buf *out)
{
	for (const struct extensions *row = target->extensions;
	     row && row->since && row->since <= version; row++) {
		if (row->features[0] != ',') // it replaces those before
			out->size = 0;
		buf_string(out, row->features);
	}
}

static bool is_x86(enum psym_isa isa)
{
	return isa == PSYM_ISA_X86_64 || isa == PSYM_ISA_I386;
}

struct psym_error *psym_disassembler_prepare(struct psym_disassembler *disassembler,
					     enum psym_isa isa)
{
	if (disassembler->decoders[isa])
		return NULL;
	const struct llvm *llvm = &disassembler->llvm;
	const struct target *target = &targets[isa];
	AUTO_BUF features = { 0 };
	list_features(target, disassembler->loaded.version, &features);
	void *decoder = NULL;
	if (initialize_target(disassembler, target->name))
		decoder = llvm->LLVMCreateDisasmCPUFeatures(
			target->triple, target->cpu, psym_buf_text(&features), NULL, 0, NULL, NULL);
	if (!decoder)
		return psym_errorf(PSYM_ERROR_UNSUPPORTED, "%s was built without the target %s",
				   disassembler->loaded.library, target->name);
	// A change of syntax resets the other options.
	if (disassembler->intel_syntax && is_x86(isa))
		llvm->LLVMSetDisasmOptions(decoder, OPTION_OTHER_SYNTAX);
	llvm->LLVMSetDisasmOptions(decoder, OPTION_HEXADECIMAL);
	disassembler->decoders[isa] = decoder;
	return NULL;
}

void psym_disassemble_data(struct psym_span bytes, struct psym_buf *text)
{
	buf_string(text, ".byte  ");
	for (size_t i = 0; i < bytes.size; i++) {
		buf_string(text, i ? ", 0x" : " 0x");
		if (bytes.data[i] < 0x10)
			buf_char(text, '0');
		psym_buf_hex(text, bytes.data[i], 0);
	}
}

// LLVM parts its fields with tabs, and a prefix may have a line of its own.
static void append_tidily(struct psym_buf *text, const char *raw)
{
	static const char blanks[] = " \t\n";
	size_t start = text->size;
	for (raw += strspn(raw, blanks); *raw;) {
		size_t length = strcspn(raw, "\t\n");
		buf_bytes(text, raw, length);
		raw += length + strspn(raw + length, blanks);
		if (*raw) {
			psym_buf_align_left(text, start, MNEMONIC_WIDTH);
			buf_char(text, ' ');
		}
	}
}

static void drop_last_operand(struct psym_buf *text, size_t start)
{
	while (text->size > start && text->data[text->size - 1] != ' ')
		text->size--;
}

// In "0x10(%rip)" or "[rip - 0x10]".
static bool rip_displacement(const char *raw, uint64_t *ret)
{
	const char *found = strstr(raw, "(%rip)");
	if (found) {
		while (found > raw && !strchr(" \t*:", found[-1]))
			found--;
		*ret = (uint64_t)strtoll(found, NULL, 0);
		return true;
	}
	found = strstr(raw, "[rip");
	if (found) {
		uint64_t size = found[4] == ' ' && found[5] ? strtoull(found + 6, NULL, 0) : 0;
		*ret = size && found[5] == '-' ? -size : size;
	}
	return found;
}

struct psym_instruction psym_disassemble(struct psym_disassembler *disassembler, enum psym_isa isa,
					 struct psym_span bytes, uint64_t addr,
					 struct psym_buf *text)
{
	char raw[MAX_TEXT];
	struct psym_instruction instruction = { disassembler->llvm.LLVMDisasmInstruction(
		disassembler->decoders[isa], bytes.data, bytes.size, addr, raw, sizeof(raw)) };
	if (!instruction.size || instruction.size > bytes.size) {
		bytes.size = instruction.size = psym_isa_skip(isa, bytes);
		psym_disassemble_data(bytes, text);
		return instruction;
	}
	bytes.size = instruction.size;
	size_t start = text->size;
	append_tidily(text, raw);
	uint64_t displacement;
	if (psym_isa_target(isa, bytes, addr, &instruction.target)) {
		instruction.reference = PSYM_REFERS_BY_OPERAND;
		drop_last_operand(text, start);
	} else if (isa == PSYM_ISA_X86_64 && rip_displacement(raw, &displacement)) {
		instruction.reference = PSYM_REFERS_ASIDE;
		instruction.target = addr + instruction.size + displacement;
	}
	return instruction;
}
