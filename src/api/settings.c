// Turns a caller's options, of whatever version, into a session's.
#include "api/handle.h"

enum { KNOWN_FLAGS = 2 * PERFSYM_FILE_OFFSETS - 1 };

// Reads as much of the caller's structure as both sides know.
static struct psym_error *read_options(const struct perfsym_options *given,
				       struct perfsym_options *ret)
{
	if (given->size < sizeof(given->size))
		return psym_errorf(PSYM_ERROR_USAGE, "the options do not state their size");
	memcpy(ret, given, min_u64(given->size, sizeof(*ret)));
	bool too_new = ret->flags & ~(uint64_t)KNOWN_FLAGS;
	for (size_t i = sizeof(*ret); i < given->size; i++)
		too_new |= ((const uint8_t *)given)[i];
	if (too_new)
		return psym_errorf(PSYM_ERROR_UNSUPPORTED,
				   "an option needs a libperfsym later than " PERFSYM_VERSION);
	return NULL;
}

static bool copy_string(struct psym_arena *arena, const char *text, const char **ret)
{
	*ret = text ? psym_arena_string(arena, text) : NULL;
	return *ret || !text;
}

static bool copy_places(struct psym_arena *arena, const struct perfsym_options *options,
			struct psym_store_options *store)
{
	size_t count = 0;
	while (options->debug_dirs && options->debug_dirs[count])
		count++;
	const char **dirs = psym_arena_array(arena, count, sizeof(*dirs));
	for (size_t i = 0; dirs && i < count; i++)
		if (!copy_string(arena, options->debug_dirs[i], &dirs[i]))
			return false;
	store->debug_dirs = dirs;
	store->debug_dir_count = count;
	return dirs && copy_string(arena, options->buildid_dir, &store->buildid_dir) &&
	       copy_string(arena, options->symfs, &store->symfs) &&
	       copy_string(arena, options->kallsyms, &store->kallsyms) &&
	       copy_string(arena, options->vmlinux, &store->vmlinux);
}

struct psym_error *psym_settings_init(struct psym_settings *settings,
				      const struct perfsym_options *options, const char *input)
{
	struct perfsym_options known = { 0 };
	struct psym_error *err = options ? read_options(options, &known) : NULL;
	if (err)
		return err;
	settings->flags = known.flags;
	settings->session.diag = (struct psym_diag){ known.warn, known.warn_context };
	settings->session.frames = (struct psym_frame_options){
		.demangling = known.flags & PERFSYM_NO_DEMANGLING ? PSYM_DEMANGLE_NONE :
			      known.flags & PERFSYM_PARAMETERS	  ? PSYM_DEMANGLE_FULL :
								    PSYM_DEMANGLE_NAME,
		.inlines = !(known.flags & PERFSYM_NO_INLINES),
		.lines = !(known.flags & PERFSYM_NO_LINES),
	};
	if (!copy_places(&settings->arena, &known, &settings->session.store) ||
	    !copy_string(&settings->arena, input, &settings->session.input))
		return psym_out_of_memory();
	return NULL;
}

const char *perfsym_version(void)
{
	return PERFSYM_VERSION;
}
