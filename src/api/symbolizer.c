// Names single addresses: in an ELF file, in a kernel, or in a running process.
#include "api/handle.h"
#include "machine/live.h"
#include "machine/resolver.h"
#include "object/file_object.h"

struct perfsym_symbolizer {
	struct psym_settings settings;
	struct psym_session *session;
	pthread_mutex_t lock;

	struct psym_object *object; // an ELF file, whose offsets are its addresses

	// Else a kernel, and perhaps a process.
	struct psym_resolver *resolver;
};

DEFINE_GUARD(struct perfsym_symbolizer, perfsym_symbolizer_close)
#define AUTO_SYMBOLIZER CLEANUP(perfsym_symbolizer_close_guard) struct perfsym_symbolizer

// `*ret` must be closed also after a failure.
static struct psym_error *create(const struct perfsym_options *options,
				 struct perfsym_symbolizer **ret)
{
	struct perfsym_symbolizer *symbolizer = *ret = calloc(1, sizeof(*symbolizer));
	if (!symbolizer)
		return psym_out_of_memory();
	pthread_mutex_init(&symbolizer->lock, NULL);
	struct psym_error *err = psym_settings_init(&symbolizer->settings, options, NULL);
	return err ? err : psym_session_open(&symbolizer->settings.session, &symbolizer->session);
}

struct perfsym_error *perfsym_symbolizer_open_elf(const char *path,
						  const struct perfsym_options *options,
						  struct perfsym_symbolizer **ret)
{
	if (!path)
		return export_error(psym_errorf(PSYM_ERROR_USAGE, "no file is named"));
	AUTO_SYMBOLIZER *symbolizer = NULL;
	struct psym_error *err = create(options, &symbolizer);
	if (err ||
	    (err = psym_file_object_open(symbolizer->session->store, path, &symbolizer->object)))
		return export_error(err);
	const struct psym_elf *elf = psym_file_object_elf(symbolizer->object);
	if (elf->type == ET_REL)
		return export_error(psym_errorf(PSYM_ERROR_UNSUPPORTED,
						"%s: a relocatable file has no addresses", path));
	symbolizer->object->name = elf->path;
	symbolizer->object->identity.build_id = elf->build_id;
	*ret = take_ptr(symbolizer);
	return NULL;
}

static struct psym_error *open_running(int32_t pid, const struct perfsym_options *options,
				       struct perfsym_symbolizer **ret)
{
	AUTO_SYMBOLIZER *symbolizer = NULL;
	struct psym_error *err = create(options, &symbolizer);
	if (err ||
	    (pid && (err = psym_machine_add_live_process(symbolizer->session->machine, pid))))
		return err;
	struct psym_machine *machine = symbolizer->session->machine;
	const struct psym_thread *thread = psym_machine_thread(machine, pid, pid);
	struct psym_resolver *resolver = symbolizer->resolver = calloc(1, sizeof(*resolver));
	if (!thread || !resolver)
		return psym_out_of_memory();
	psym_resolver_init(resolver, symbolizer->session->frames, psym_machine_kernel(machine));
	resolver->arch = psym_machine_arch(machine);
	psym_kernel_start_sampling(resolver->kernel);
	resolver->moment = (struct psym_moment){ *thread->space,
						 *psym_kernel_space(resolver->kernel), UINT64_MAX };
	*ret = take_ptr(symbolizer);
	return NULL;
}

struct perfsym_error *perfsym_symbolizer_open_kernel(const struct perfsym_options *options,
						     struct perfsym_symbolizer **ret)
{
	return export_error(open_running(0, options, ret));
}

struct perfsym_error *perfsym_symbolizer_open_process(int32_t pid,
						      const struct perfsym_options *options,
						      struct perfsym_symbolizer **ret)
{
	if (pid <= 0)
		return export_error(psym_errorf(PSYM_ERROR_USAGE, "%d is not a process id", pid));
	return export_error(open_running(pid, options, ret));
}

static bool is_loaded(const struct psym_elf *elf, uint64_t elf_addr)
{
	for (size_t i = 0; i < elf->segment_count; i++)
		if (elf->segments[i].type == PT_LOAD &&
		    elf_addr - elf->segments[i].elf_addr < elf->segments[i].memory_size)
			return true;
	return false;
}

// A kernel that hides its addresses claims any that it is asked about, so beside a process it is
// asked only about its own range. Alone, it may be of another architecture, with another range.
static bool is_kernels(struct psym_resolver *resolver, uint64_t address)
{
	const struct psym_moment *moment = &resolver->moment;
	if (!moment->user.root)
		return true;
	return !space_find(&moment->user, address) &&
	       psym_kernel_owns(resolver->kernel, &moment->kernel, resolver->arch, address);
}

static const struct psym_frame *find_frame(struct perfsym_symbolizer *symbolizer, uint64_t address)
{
	struct psym_resolver *resolver = symbolizer->resolver;
	if (resolver)
		return resolver_lookup(resolver, is_kernels(resolver, address), address);
	const struct psym_elf *elf = psym_file_object_elf(symbolizer->object);
	bool inside = symbolizer->settings.flags & PERFSYM_FILE_OFFSETS ?
			      psym_elf_offset_to_addr(elf, address, &address) :
			      is_loaded(elf, address);
	struct psym_place place = { inside ? symbolizer->object : NULL, address };
	return psym_frames_get(symbolizer->session->frames, place, false);
}

struct perfsym_error *perfsym_symbolize(struct perfsym_symbolizer *symbolizer, uint64_t address,
					const struct perfsym_frame **ret)
{
	pthread_mutex_lock(&symbolizer->lock);
	const struct psym_frame *frame = find_frame(symbolizer, address);
	pthread_mutex_unlock(&symbolizer->lock);
	if (psym_session_check(symbolizer->session))
		return export_error(psym_out_of_memory());
	*ret = export_frame(frame);
	return NULL;
}

void perfsym_symbolizer_close(struct perfsym_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	free(symbolizer->resolver);
	psym_object_destroy(symbolizer->object);
	psym_session_close(symbolizer->session);
	psym_arena_free(&symbolizer->settings.arena);
	pthread_mutex_destroy(&symbolizer->lock);
	free(symbolizer);
}
