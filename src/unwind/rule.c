// Finds a frame's rule: from its table, or from the names of the functions where stacks begin.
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

// These go to another stack. Before Go 1.18 only their names tell.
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

const char *psym_place_name(struct psym_place place)
{
	struct psym_symbol symbol;
	return place.object && status_has_name(place.object->ops->symbol(place.object, place.offset,
									 &symbol)) ?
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
	const char *name = needs_name ? psym_place_name(place) : "";
	if ((has_row && row.slots[row.return_slot].kind == PSYM_RECOVER_UNDEFINED) ||
	    psym_name_is_listed(roots, name) || psym_cfi_is_entry_code(cfi, elf_addr))
		return (struct psym_rule){ .kind = PSYM_RULE_ROOT };
	if (!has_row)
		return (struct psym_rule){ .kind = PSYM_RULE_NO_TABLE,
					   .starts_threads =
						   psym_name_is_listed(thread_starters, name) ||
						   psym_cfi_is_thread_start(cfi, elf_addr) };
	struct psym_rule rule = psym_rule_of_row(psym_cfi_abi(cfi), &row);
	if (row.source == PSYM_FROM_GO) // any function with a frame does
		rule.keeps_record = psym_cfi_abi(cfi)->link == PSYM_NO_SLOT ? rule.fp_is_saved :
									      rule.return_is_saved;
	if (row.may_switch_stacks || psym_name_is_listed(stack_switchers, name))
		rule.kind = PSYM_RULE_OTHER_STACK;
	return rule;
}

void psym_compile_rule(struct psym_frame *frame)
{
	if (once_begin(&frame->unwind.rule_once)) {
		frame->unwind.rule = find_rule(frame->place);
		once_end(&frame->unwind.rule_once);
	}
}
