// Knows by their names the places that are entered without a call.
#include "unwind/traits.h"

// Code that is returned to without having been called from.
static const char *const planted[] = {
	// The kernel
	"ret_from_*", "ret_fast_syscall", "__ret_fast_syscall", "__sys_trace_return*",
	"ret_to_user", "psw_idle_exit", "return_to_handler", "arch_rethook_trampoline",
	"kretprobe_trampoline", "__kretprobe_trampoline",
	// Signal trampolines
	"__kernel_sigreturn*", "__kernel_rt_sigreturn*", "__kernel_sigtramp*",
	"__vdso_rt_sigreturn", "__restore", "__restore_rt", "__default_sa_restorer",
	"__default_rt_sa_restorer", "runtime.sigreturn*",
	// makecontext()
	"__start_context", "__startcontext", NULL
};

bool psym_name_is_listed(const char *const *patterns, const char *name)
{
	for (; patterns && *patterns; patterns++) {
		const char *pattern = *patterns;
		size_t i = 0;
		while (name[i] && name[i] == pattern[i])
			i++;
		if (pattern[i] == '*' || pattern[i] == name[i])
			return true;
	}
	return false;
}

// A call that never returns may be a function's last instruction, so a return address at the
// start of a symbol is not enough.
static bool no_call_ends_at(const struct psym_frame *frame)
{
	struct psym_object *object = frame->place.object;
	const struct psym_function *function = frame->function;
	uint64_t next = frame->place.offset + 1;
	// All of the kernel's code has names. Its thunks put the target of a jump on the stack.
	if (!object ||
	    (!function && object->kind != PSYM_OBJECT_USER && object->kind != PSYM_OBJECT_JIT))
		return true;
	if (function ? next < function->end :
		       frame->name_status != PSYM_UNNAMED_NO_SYMBOL &&
			       frame->name_status != PSYM_UNNAMED_STRIPPED)
		return false;

	struct psym_symbol symbol;
	if (!status_has_name(object->ops->symbol(object, next, &symbol)) || symbol.start != next)
		return false;
	bool is_padding = function ? starts_with(function->linkage_name, "__pfx_") :
				     frame->name_status == PSYM_UNNAMED_NO_SYMBOL;
	return is_padding || psym_name_is_listed(planted, symbol.name);
}

uint8_t psym_find_traits(const struct psym_arch *arch, struct psym_frame *frame)
{
	uint8_t traits = PSYM_TRAITS_KNOWN;
	if (no_call_ends_at(frame))
		traits |= PSYM_TRAIT_NO_CALL;
	if (frame->function && frame->place.object->kind == PSYM_OBJECT_KERNEL &&
	    psym_name_is_listed(arch->exception_entries, frame->function->linkage_name))
		traits |= PSYM_TRAIT_EXCEPTION;
	atomic_store_explicit(&frame->unwind.traits, traits, memory_order_relaxed);
	return traits;
}
