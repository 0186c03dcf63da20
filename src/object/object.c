#include "object/object.h"

const char *psym_object_kind_name(enum psym_object_kind kind)
{
	static const char *const names[] = {
		[PSYM_OBJECT_USER] = "user",	 [PSYM_OBJECT_JIT] = "jit",
		[PSYM_OBJECT_KERNEL] = "kernel", [PSYM_OBJECT_MODULE] = "module",
		[PSYM_OBJECT_BPF] = "bpf",
	};
	return names[kind];
}

const char *psym_name_status_text(enum psym_name_status name_status)
{
	static const char *const texts[PSYM_NAME_STATUS_COUNT] = {
		[PSYM_NAMED] = "named",
		[PSYM_NAMED_UNCERTAIN] = "uncertain",
		[PSYM_UNNAMED_UNMAPPED] = "not mapped",
		[PSYM_UNNAMED_FILE_MISSING] = "file missing",
		[PSYM_UNNAMED_FILE_DIFFERS] = "file differs",
		[PSYM_UNNAMED_FILE_DAMAGED] = "file damaged",
		[PSYM_UNNAMED_HIDDEN] = "addresses hidden",
		[PSYM_UNNAMED_STRIPPED] = "stripped",
		[PSYM_UNNAMED_NO_SYMBOL] = "no symbol",
	};
	return texts[name_status];
}
