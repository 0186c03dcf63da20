// Reads /proc/kallsyms once for the image and its generated code, and hands the rest to the module
// follower and the BPF log.
#include "record/kernel_observer.h"

#include "kernel/facts.h"
#include "kernel/program.h"
#include "kernel/running_bpf.h"
#include "record/bpf_log.h"
#include "record/kernel_records.h"
#include "record/module_follower.h"
#include "store/cache/cache.h"
#include "store/search/host.h"

struct psym_kernel_observer {
	const char *cache;
	const struct psym_diag *diag;
	bool active;
	struct psym_module_follower modules;
	struct psym_bpf_log programs;
};

struct psym_error *psym_kernel_observer_create(const char *cache, const struct psym_diag *diag,
					       struct psym_kernel_observer **ret)
{
	struct psym_kernel_observer *observer = calloc(1, sizeof(*observer));
	if (!observer)
		return psym_out_of_memory();
	observer->cache = cache;
	observer->diag = diag;
	psym_module_follower_init(&observer->modules, cache, diag);
	*ret = observer;
	return NULL;
}

void psym_kernel_observer_destroy(struct psym_kernel_observer *observer)
{
	if (!observer)
		return;
	psym_module_follower_free(&observer->modules);
	psym_bpf_log_free(&observer->programs);
	free(observer);
}

// Where the addresses are hidden the map lies at zero, as perf's does, which tells a reader so.
static struct psym_error *describe_image(struct psym_capture *capture,
					 struct psym_kallsyms *kallsyms)
{
	struct psym_kernel_map map = { PSYM_KERNEL_NAME "_text", .id = psym_host_kernel_id() };
	if (!psym_kallsyms_address(kallsyms, &kallsyms->image, "_text", &map.start) &&
	    psym_kallsyms_address(kallsyms, &kallsyms->image, "_stext", &map.start))
		map.path = PSYM_KERNEL_NAME "_stext";
	map.offset = map.start;
	map.size = map.start ? kallsyms->image.last - map.start : 0;
	return psym_inject_kernel_map(capture, &map, 0);
}

struct generated_walk {
	struct psym_kernel_observer *observer;
	struct psym_capture *capture;
	uint16_t type;
	struct psym_error *err;
};

static bool describe_generated_symbol(void *context, const struct psym_symbol *symbol)
{
	enum { PAGE = 4096 };
	struct generated_walk *walk = context;
	uint64_t size = is_bpf_program(symbol->name) ?
				table_number(&walk->observer->programs.sizes, symbol->start) :
				min_u64(symbol->end - symbol->start, PAGE);
	struct psym_ksymbol ksymbol = { symbol->start,
					(uint32_t)(size ? size : symbol->end - symbol->start),
					walk->type, .name = symbol->name };
	walk->err = psym_inject_ksymbol(walk->capture, &ksymbol, 0);
	return !walk->err;
}

static struct psym_error *describe_generated(struct psym_kernel_observer *observer,
					     struct psym_capture *capture,
					     struct psym_kallsyms *kallsyms)
{
	struct generated_walk walk = { observer, capture };
	for (uint32_t id = 0; !walk.err && psym_running_bpf_next(&id);)
		walk.err = psym_bpf_log_add(&observer->programs, id, observer->diag);
	vector_for_each(part, &kallsyms->modules) {
		walk.type = strcmp(part->name, "bpf") ? PERF_RECORD_KSYMBOL_TYPE_OOL :
							PERF_RECORD_KSYMBOL_TYPE_BPF;
		if (part->generated && !walk.err)
			psym_kallsyms_each(kallsyms, part, describe_generated_symbol, &walk);
	}
	return walk.err;
}

static struct psym_error *save_symbols(struct psym_kernel_observer *observer,
				       struct psym_span kallsyms)
{
	struct psym_build_id id = psym_host_kernel_id();
	struct psym_error *err = NULL;
	if (observer->cache && id.size &&
	    !psym_cache_has_kallsyms(observer->cache, PSYM_CACHE_KALLSYMS, &id))
		err = psym_cache_add_kallsyms(observer->cache, &id, kallsyms);
	return err ? err :
		     psym_module_saver_save(&observer->modules.saver, &observer->modules.modules,
					    kallsyms);
}

static struct psym_error *start(void *context, struct psym_capture *capture)
{
	struct psym_kernel_observer *observer = context;
	observer->active = psym_capture_samples_kernel(capture);
	if (!observer->active)
		return NULL;
	struct psym_error *err = psym_module_follower_start(&observer->modules, capture);
	if (err)
		return err;
	AUTO_FILE text = { 0 };
	psym_warn_error(observer->diag, psym_error_prefix(psym_file_load("/proc/kallsyms", &text),
							  "the kernel will have no names"));
	CLEANUP(psym_kallsyms_close_guard) struct psym_kallsyms *kallsyms = NULL;
	if ((err = psym_kallsyms_open_memory(text.bytes, psym_arch_host()->thumb_bit, &kallsyms)))
		return err;
	kallsyms->diag = observer->diag;
	if ((err = describe_image(capture, kallsyms)) ||
	    (err = psym_module_follower_describe(&observer->modules, capture)) ||
	    (err = describe_generated(observer, capture, kallsyms)))
		return err;
	if (kallsyms->image.first)
		psym_warn_error(observer->diag,
				psym_error_prefix(save_symbols(observer, text.bytes),
						  "the kernel's symbols are not kept"));
	return NULL;
}

static struct psym_error *see_record(void *context, struct psym_capture *capture,
				     struct psym_span record)
{
	struct psym_kernel_observer *observer = context;
	(void)capture;
	struct psym_cursor cur = cursor_of(record, false);
	if (!observer->active || cursor_u32(&cur) != PERF_RECORD_BPF_EVENT)
		return NULL;
	cursor_skip(&cur, 4); // the rest of the header
	if (cursor_u16(&cur) != PERF_BPF_EVENT_PROG_LOAD)
		return NULL;
	cursor_skip(&cur, 2); // flags
	return psym_bpf_log_add(&observer->programs, cursor_u32(&cur), observer->diag);
}

static struct psym_error *end_round(void *context, struct psym_capture *capture)
{
	struct psym_kernel_observer *observer = context;
	return observer->active ? psym_module_follower_update(&observer->modules, capture) : NULL;
}

static struct psym_error *stop(void *context, struct psym_capture *capture)
{
	struct psym_kernel_observer *observer = context;
	(void)capture;
	psym_module_saver_finish(&observer->modules.saver);
	return NULL;
}

struct psym_capture_observer psym_kernel_observer_hooks(struct psym_kernel_observer *observer)
{
	return (struct psym_capture_observer){ observer, .start = start, .record = see_record,
					       .round = end_round, .stop = stop };
}

struct psym_error *psym_kernel_observer_write_features(struct psym_kernel_observer *observer,
						       struct psym_writer *writer)
{
	return psym_bpf_log_write(&observer->programs, writer);
}
