#include "unwind/rule.h"

#include "unwind/traits.h"

// Where stacks begin, among the functions whose tables do not say so.
static const char *const roots[] = {
	"runtime.goexit",  "runtime.goexit.*", "runtime.mstart",    "runtime.mstart.*",
	"runtime.rt0_go*", "runtime.mcall*",   "runtime.morestack", "runtime.morestack.*",
	"runtime.clone*",  "__start_context",  "__startcontext",    NULL,
};

// Where these have no tables, they are the caller of a new thread or coroutine.
static const char *const thread_starters[] = { "clone",	 "clone@*",	 "__clone*",
					       "clone3", "makecontext*", "__makecontext*",
					       NULL };

// Go's tables do not follow these to the other stack.
static const char *const stack_switchers[] = {
	"runtime.systemstack",
	"runtime.systemstack.*",
	"runtime.asmcgocall*",
	"runtime.cgocallback.*",
	"runtime.nanotime1*",
	"runtime.walltime*",
	"time.now",
	"time.now.abi0",
	NULL,
};

// Takes in a register that is untouched, or stored near enough.
static bool fits(const struct psym_recovery *recovery, int16_t *ret_offset)
{
	if (recovery->kind != PSYM_RECOVER_AT_OFFSET)
		return recovery->kind == PSYM_RECOVER_SAME;
	*ret_offset = (int16_t)recovery->offset;
	return *ret_offset == recovery->offset;
}

struct psym_rule psym_rule_of_row(const struct psym_abi *abi, const struct psym_cfi_row *row)
{
	const struct psym_recovery *cfa = &row->cfa,
				   *return_address = &row->slots[row->return_slot];
	bool is_sum = cfa->kind == PSYM_RECOVER_REGISTER;
	struct psym_rule rule = {
		.cfa_offset = is_sum ? (int32_t)cfa->offset : 0,
		.cfa_from_fp = cfa->slot == abi->fp,
		.return_is_saved = return_address->kind != PSYM_RECOVER_SAME &&
				   return_address->kind != PSYM_RECOVER_REGISTER,
		.fp_is_saved = row->slots[abi->fp].kind != PSYM_RECOVER_SAME,
		.sp_is_saved = row->slots[abi->sp].kind != PSYM_RECOVER_SAME,
		.has_frame = !is_sum || cfa->slot != abi->sp || cfa->offset != abi->cfa_bias,
		.is_signal_frame = row->is_signal_frame,
		.is_doubtful = row->source == PSYM_FROM_EXIDX,
	};
	bool is_simple = is_sum && rule.cfa_offset == cfa->offset && !row->is_signal_frame &&
			 (cfa->slot == abi->sp || cfa->slot == abi->fp) &&
			 (row->return_slot == abi->link ||
			  (abi->link == PSYM_NO_SLOT && row->return_slot == PSYM_SLOT_PC &&
			   rule.return_is_saved)) &&
			 fits(return_address, &rule.return_offset) &&
			 fits(&row->slots[abi->fp], &rule.fp_offset) &&
			 fits(&row->slots[abi->sp], &rule.sp_offset);
	rule.kind = is_simple ? PSYM_RULE_SIMPLE : PSYM_RULE_COMPLEX;
	return rule;
}

// Asks the object, since frames may have been made without names.
static const char *name_at(struct psym_place place)
{
	struct psym_symbol symbol;
	return status_has_name(place.object->ops->symbol(place.object, place.offset, &symbol)) ?
		       symbol.name :
		       "";
}

static struct psym_rule find_rule(struct psym_place place)
{
	uint64_t elf_addr;
	struct psym_cfi *cfi = place_cfi(place, &elf_addr);
	if (!cfi) {
		bool is_generated = place.object && place.object->kind == PSYM_OBJECT_JIT;
		return (struct psym_rule){ .kind = is_generated ? PSYM_RULE_NO_TABLE :
								  PSYM_RULE_NO_OBJECT };
	}
	struct psym_cfi_row row;
	bool has_row = psym_cfi_find(cfi, elf_addr, &row);
	// Go writes no .eh_frame, and a planted return address is a function's first byte.
	bool needs_name = !has_row || row.source != PSYM_FROM_EH_FRAME ||
			  row.function_start == elf_addr;
	const char *name = needs_name ? name_at(place) : "";
	if ((has_row && row.slots[row.return_slot].kind == PSYM_RECOVER_UNDEFINED) ||
	    psym_name_is_listed(roots, name) || psym_cfi_is_entry_code(cfi, elf_addr))
		return (struct psym_rule){ .kind = PSYM_RULE_ROOT };
	if (psym_name_is_listed(stack_switchers, name))
		return (struct psym_rule){ .kind = PSYM_RULE_OTHER_STACK };
	if (!has_row)
		return (struct psym_rule){ .kind = PSYM_RULE_NO_TABLE,
					   .starts_threads =
						   psym_name_is_listed(thread_starters, name) };
	return psym_rule_of_row(psym_cfi_abi(cfi), &row);
}

void psym_compile_rule(struct psym_frame *frame)
{
	if (once_begin(&frame->rule.once)) {
		struct psym_rule rule = find_rule(frame->place);
		memcpy(frame->rule.words, &rule, sizeof(rule));
		once_end(&frame->rule.once);
	}
}
