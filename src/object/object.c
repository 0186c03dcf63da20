// What all kinds of object share, and the kind that has only a name.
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

struct plain_object {
	struct psym_object object;
	char name[];
};

static enum psym_name_status no_symbol(__attribute__((unused)) struct psym_object *object,
				       __attribute__((unused)) uint64_t offset,
				       __attribute__((unused)) struct psym_symbol *ret)
{
	return PSYM_UNNAMED_NO_SYMBOL;
}

static void destroy(struct psym_object *object)
{
	psym_search_log_free(&object->search_log);
	free(container_of(object, struct plain_object, object));
}

static const struct psym_object_ops plain_ops = { .symbol = no_symbol, .destroy = destroy };

struct psym_object *psym_plain_object_create(const char *name)
{
	size_t size = strlen(name) + 1;
	struct plain_object *plain = calloc(1, sizeof(*plain) + size);
	if (!plain)
		return NULL;
	memcpy(plain->name, name, size);
	plain->object.ops = &plain_ops;
	plain->object.kind = PSYM_OBJECT_USER;
	plain->object.name = plain->object.identity.path = plain->name;
	plain->object.short_name = base_name(plain->name);
	return &plain->object;
}
