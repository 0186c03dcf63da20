#include "object/jit_object.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "base/intern.h"
#include "perfdata/format/abi.h"
#include "symbols/jitdump.h"
#include "symbols/perf_map.h"

// The object's offsets are addresses, except for code that the dump places in time: there several
// functions may share an address, so the offset is IN_DUMP plus that of the code in the file.
#define IN_DUMP (1ULL << 63)

struct jit_object {
	struct psym_object base;
	struct psym_store *store;
	const struct psym_header *header;
	struct psym_jit_process process;

	struct psym_once dump_once, map_once;
	struct psym_jitdump dump;
	bool timed; // the times in `dump` are those of the samples
	struct psym_jit_table map;
	bool has_dump, has_map;

	pthread_mutex_t lock;
	struct psym_intern name_lists; // "a|b"; under the lock

	char name[32], short_name[32];
	char dump_path[];
};

static struct jit_object *as_jit(struct psym_object *object)
{
	return container_of(object, struct jit_object, base);
}

static bool clocks_match(const struct psym_header *header, const struct psym_jitdump *dump)
{
	const struct psym_time_conversion *conversion = &header->time_conversion;
	if (dump->counts_cycles && (!conversion->known || conversion->shift >= 64))
		return false;
	for (size_t i = 0; i < header->events.count; i++) {
		const struct psym_event *event = header->events.data[i];
		bool monotonic = event->use_clockid && event->clockid == CLOCK_MONOTONIC;
		if (!(event->sample_type & PERF_SAMPLE_TIME) ||
		    (dump->counts_cycles ? event->use_clockid : !monotonic))
			return false;
	}
	return true;
}

// By the formula in the kernel's description of perf_event_mmap_page.
static uint64_t cycles_to_time(const struct psym_time_conversion *conversion, uint64_t cycles)
{
	if (conversion->wraps)
		cycles = conversion->cycles + ((cycles - conversion->cycles) & conversion->mask);
	uint64_t low = cycles & ((1ULL << conversion->shift) - 1);
	return conversion->zero + (cycles >> conversion->shift) * conversion->multiplier +
	       (low * conversion->multiplier >> conversion->shift);
}

// For messages: the file may have been found far from where the runtime wrote it.
static const char *path_of(struct jit_object *jit, enum psym_role role)
{
	const char *path = psym_search_log_used_path(&jit->base.search_log, role);
	return path ? psym_store_shown_path(jit->store, path) : jit->name;
}

static struct psym_error *read_dump(struct jit_object *jit, const struct psym_file *file)
{
	struct psym_jitdump *dump = &jit->dump;
	struct psym_error *err = psym_jitdump_read(
		dump, file->bytes, path_of(jit, PSYM_ROLE_JITDUMP), psym_store_diag(jit->store));
	if (err)
		return err;
	jit->timed = jit->header && clocks_match(jit->header, dump);
	if (jit->timed && dump->counts_cycles) {
		vector_for_each(event, &dump->events)
			event->time = cycles_to_time(&jit->header->time_conversion, event->time);
		if (!psym_sort_by_key(dump->events.data, dump->events.count,
				      sizeof(*dump->events.data)))
			return psym_out_of_memory();
	}
	return psym_jitdump_index(dump, jit->timed);
}

static struct psym_jitdump *dump_of(struct jit_object *jit)
{
	if (once_begin(&jit->dump_once)) {
		const struct psym_file *file =
			jit->dump_path[0] ?
				psym_store_jitdump(jit->store, &jit->base.search_log,
						   jit->base.identity.pid, jit->dump_path) :
				NULL;
		struct psym_error *err = file ? read_dump(jit, file) : NULL;
		jit->has_dump = file && !err;
		if (err)
			psym_jitdump_free(&jit->dump);
		psym_warn_error(psym_store_diag(jit->store), err);
		once_end(&jit->dump_once);
	}
	return &jit->dump;
}

static const struct psym_jit_table *map_of(struct jit_object *jit)
{
	if (once_begin(&jit->map_once)) {
		const struct psym_diag *diag = psym_store_diag(jit->store);
		const struct psym_file *file =
			psym_store_perf_map(jit->store, &jit->base.search_log, jit->process.pid,
					    jit->process.start_time);
		jit->has_map = file;
		if (file) {
			psym_warn_error(diag,
					psym_perf_map_read(&jit->map, file->bytes,
							   path_of(jit, PSYM_ROLE_PERF_MAP), diag));
			psym_file_release(file, file->bytes);
		}
		once_end(&jit->map_once);
	}
	return &jit->map;
}

static bool has_files(struct jit_object *jit)
{
	dump_of(jit);
	if (jit->has_dump)
		return true;
	map_of(jit);
	return jit->has_map;
}

// What lies at an offset.
struct jit_code {
	struct psym_symbol symbol; // with its bounds as offsets
	const struct psym_jit_load *load; // NULL if it is from the map
	const struct psym_jit_table *ambiguous; // the table, if it has other names there too
};

// The last entry at `addr`, whatever the time.
static bool find_last(struct jit_object *jit, uint64_t addr, struct jit_code *ret)
{
	const struct psym_jitdump *dump = dump_of(jit);
	const struct psym_jit_table *table = &dump->table;
	struct psym_jit_cover cover = psym_jit_table_find(table, addr, SIZE_MAX);
	bool in_dump = cover.current != PSYM_NO_ENTRY;
	if (in_dump && jit->timed) // psym_jit_object_find() saw nothing there at its time
		return false;
	if (!in_dump) {
		table = map_of(jit);
		cover = psym_jit_table_find(table, addr, SIZE_MAX);
	}
	if (cover.current == PSYM_NO_ENTRY)
		return false;
	const struct psym_jit_entry *entry = &table->entries.data[cover.current];
	*ret = (struct jit_code){
		.symbol = { entry->start, entry->end, entry->name },
		.load = in_dump ? &dump->loads.data[dump->events.data[cover.current].load] : NULL,
		.ambiguous = cover.ambiguous ? table : NULL,
	};
	return true;
}

static struct psym_symbol timed_symbol(const struct psym_jit_load *load)
{
	uint64_t start = IN_DUMP + load->offset;
	return (struct psym_symbol){ start, start + load->code.size, load->name };
}

static bool find_code(struct jit_object *jit, uint64_t offset, struct jit_code *ret)
{
	if (offset < IN_DUMP)
		return find_last(jit, offset, ret);
	const struct psym_jit_load *load = psym_jitdump_load_at(dump_of(jit), offset - IN_DUMP);
	if (load)
		*ret = (struct jit_code){ timed_symbol(load), load };
	return load;
}

// What the process's own files say. `*ret_untold` is set if they know of no code there so far.
static struct psym_jit_match find_own(struct jit_object *jit, uint64_t addr, uint64_t time,
				      bool *ret_untold)
{
	const struct psym_jitdump *dump = dump_of(jit);
	struct psym_jit_match match = { .object = &jit->base,
					.offset = addr < IN_DUMP ? addr : UINT64_MAX,
					.until = UINT64_MAX };
	const struct psym_jit_event *events = dump->events.data;
	struct psym_jit_cover cover = { PSYM_NO_ENTRY, PSYM_NO_ENTRY };
	if (jit->timed)
		cover = psym_jit_table_find(&dump->table, addr,
					    count_keys_up_to(events, dump->events.count,
							     sizeof(*events), time));
	if (cover.next != PSYM_NO_ENTRY)
		match.until = events[cover.next].time - 1;
	if (cover.current == PSYM_NO_ENTRY) {
		struct jit_code code;
		match.found = find_code(jit, match.offset, &code);
		*ret_untold = !match.found;
		return match;
	}
	const struct psym_jit_event *event = &events[cover.current];
	*ret_untold = false;
	match.from = event->time;
	match.found = !event->leaves;
	if (match.found)
		match.offset =
			IN_DUMP + dump->loads.data[event->load].offset + (addr - event->start);
	return match;
}

struct psym_jit_match psym_jit_object_find(struct psym_object *object, uint64_t addr, uint64_t time)
{
	struct jit_object *jit = as_jit(object);
	bool untold;
	struct psym_jit_match match = find_own(jit, addr, time, &untold);
	// A child has its parent's code as that was at the fork.
	for (; untold && jit->process.parent; jit = as_jit(jit->process.parent)) {
		struct psym_jit_match inherited = find_own(as_jit(jit->process.parent), addr,
							   jit->process.start_time, &untold);
		// A child that wrote no file of its own lacks none.
		struct jit_object *owner = as_jit(match.object);
		if (inherited.found || !has_files(owner)) {
			match.object = inherited.object;
			match.offset = inherited.offset;
			match.found = inherited.found;
		}
	}
	return match;
}

// All that `table` calls `addr`, as "a|b". NULL without memory.
static const char *list_names(struct jit_object *jit, const struct psym_jit_table *table,
			      uint64_t addr)
{
	AUTO_BUF names = { 0 };
	psym_jit_table_names(table, addr, &names);
	const char *text = psym_buf_text(&names);
	pthread_mutex_lock(&jit->lock);
	const char *kept = names.failed ? NULL : psym_intern_string(&jit->name_lists, text);
	pthread_mutex_unlock(&jit->lock);
	if (!kept)
		psym_note_out_of_memory(psym_store_diag(jit->store));
	return kept;
}

static enum psym_name_status jit_symbol(struct psym_object *object, uint64_t offset,
					struct psym_symbol *ret)
{
	struct jit_object *jit = as_jit(object);
	struct jit_code code;
	if (find_code(jit, offset, &code)) {
		*ret = code.symbol;
		const char *names = code.ambiguous ? list_names(jit, code.ambiguous, offset) : NULL;
		if (names)
			ret->name = names;
		return code.ambiguous ? PSYM_NAMED_UNCERTAIN : PSYM_NAMED;
	}
	if (has_files(jit))
		return PSYM_UNNAMED_NO_SYMBOL;
	return psym_search_log_verdict(&object->search_log, PSYM_ROLE_PERF_MAP) ==
			       PSYM_CONTRADICTED ?
		       PSYM_UNNAMED_FILE_DIFFERS :
		       PSYM_UNNAMED_FILE_MISSING;
}

static size_t jit_positions(struct psym_object *object, uint64_t offset, unsigned int detail,
			    struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	struct jit_object *jit = as_jit(object);
	struct jit_code code;
	if (!(detail & PSYM_DETAIL_LINES) || !find_code(jit, offset, &code) || !code.load)
		return 0;
	const struct psym_jit_line *row =
		psym_jitdump_line_at(&jit->dump, code.load->offset + (offset - code.symbol.start));
	if (!row)
		return 0;
	positions[0] = (struct psym_position){ code.load->name, row->file, row->line, row->column };
	return 1;
}

static bool jit_code(struct psym_object *object, uint64_t offset, uint64_t size,
		     struct psym_code *ret)
{
	struct jit_object *jit = as_jit(object);
	struct jit_code code;
	if (!find_code(jit, offset, &code) || !code.load)
		return false;
	uint64_t skipped = offset - code.symbol.start;
	// Runtimes disagree on the header's machine field, so the recording's own is used.
	*ret = (struct psym_code){
		.bytes = span_slice(code.load->code, skipped,
				    min_u64(size, code.load->code.size - skipped)),
		.listed_addr = code.load->addr + skipped,
		.big_endian = jit->dump.big_endian,
	};
	uint16_t machine = jit->dump.machine;
	if (machine == EM_386 || machine == EM_ARM) { // also under a 64-bit kernel
		ret->machine = machine;
		ret->word_size = 4;
	}
	return true;
}

static bool visit_entries(const struct psym_jit_table *table,
			  bool (*visit)(void *context, const struct psym_symbol *symbol),
			  void *context)
{
	for (size_t i = 0; i < table->entries.count; i++) {
		const struct psym_jit_entry *entry = &table->entries.data[i];
		if (entry->name &&
		    !visit(context, &(struct psym_symbol){ entry->start, entry->end, entry->name }))
			return false;
	}
	return true;
}

static void jit_each_symbol(struct psym_object *object,
			    bool (*visit)(void *context, const struct psym_symbol *symbol),
			    void *context)
{
	struct jit_object *jit = as_jit(object);
	const struct psym_jitdump *dump = dump_of(jit);
	for (size_t i = 0; jit->timed && i < dump->loads.count; i++) {
		struct psym_symbol symbol = timed_symbol(&dump->loads.data[i]);
		if (!visit(context, &symbol))
			return;
	}
	if (jit->timed || visit_entries(&dump->table, visit, context))
		visit_entries(map_of(jit), visit, context);
}

static void jit_destroy(struct psym_object *object)
{
	struct jit_object *jit = as_jit(object);
	psym_jitdump_free(&jit->dump);
	psym_jit_table_free(&jit->map);
	psym_intern_free(&jit->name_lists);
	pthread_mutex_destroy(&jit->lock);
	psym_search_log_free(&object->search_log);
	free(jit);
}

static const struct psym_object_ops jit_ops = {
	.symbol = jit_symbol,
	.positions = jit_positions,
	.code = jit_code,
	.each_symbol = jit_each_symbol,
	.destroy = jit_destroy,
};

struct psym_object *psym_jit_object_create(struct psym_store *store,
					   const struct psym_header *header,
					   const struct psym_jit_process *process,
					   const char *dump_path)
{
	int32_t pid = process->pid;
	size_t path_size = dump_path ? strlen(dump_path) + 1 : 1;
	struct jit_object *jit = calloc(1, sizeof(*jit) + path_size);
	if (!jit)
		return NULL;
	if (dump_path)
		memcpy(jit->dump_path, dump_path, path_size);
	snprintf(jit->name, sizeof(jit->name), "/tmp/perf-%d.map", pid);
	snprintf(jit->short_name, sizeof(jit->short_name), "[JIT] tid %d", pid);
	jit->store = store;
	jit->header = header;
	jit->process = *process;
	pthread_mutex_init(&jit->lock, NULL);
	jit->base = (struct psym_object){
		.ops = &jit_ops,
		.kind = PSYM_OBJECT_JIT,
		.name = jit->name,
		.short_name = jit->short_name,
		.identity = { .path = jit->name, .pid = pid, .executable = true },
	};
	return &jit->base;
}
