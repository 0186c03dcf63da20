// Gives each piece of generated code offsets of its own, and names them.
//
// A frame is named once for each offset, but several functions may have had one address in turn. So
// an offset is an address only where the answer can never change. Otherwise it says which entry of
// which file is meant, and how many names of that address to list, from that entry backwards:
//
//	bit  63   62        61..34   33..28   27..0
//	     1    in dump   entry    names    offset in the code
//
// With times, the entry of a dump is a load, so that a function stays the same when it is moved.
#include "object/jit_object.h"

#include <stdio.h>

#include "base/intern.h"
#include "base/sort.h"

#define BY_ENTRY (1ULL << 63)
#define IN_DUMP (1ULL << 62)
#define NO_CODE UINT64_MAX

enum { NAMES_SHIFT = 28, ENTRY_SHIFT = 34, MAX_CODE_SIZE = 1 << NAMES_SHIFT };
enum { NAMES_MASK = 63, TOO_MANY_NAMES = PSYM_MAX_JIT_NAMES + 1 };

struct jit_object {
	struct psym_object base;
	struct psym_jit_process process;
	struct psym_jit_files files;

	pthread_mutex_t name_lists_lock;
	struct psym_intern name_lists; // "a|b"

	char name[32], short_name[32];
	char dump_path[];
};

static struct jit_object *as_jit(const struct psym_object *object)
{
	return container_of(object, struct jit_object, base);
}

// From an address and a time to an offset

static uint64_t entry_offset(bool in_dump, uint64_t entry, uint64_t names, uint64_t offset)
{
	if (offset >= MAX_CODE_SIZE)
		return NO_CODE;
	return BY_ENTRY | (in_dump ? IN_DUMP : 0) | entry << ENTRY_SHIFT | names << NAMES_SHIFT |
	       offset;
}

static uint64_t candidates_offset(const struct psym_jit_table *table, bool in_dump,
				  const struct psym_jit_candidates *candidates, uint64_t addr)
{
	uint32_t last = candidates->entries[0];
	return entry_offset(in_dump, last, candidates->more ? TOO_MANY_NAMES : candidates->count,
			    addr - table->entries.data[last].start);
}

// Each find_in_*() narrows the times of `match`, and says whether its file tells what was there.

static bool find_in_timed_dump(const struct psym_jitdump *dump, uint64_t addr, uint64_t time,
			       struct psym_jit_match *match)
{
	const struct psym_jit_event *events = dump->events.data;
	size_t known = count_keys_up_to(events, dump->table.entries.count, sizeof(*events), time);
	struct psym_jit_cover cover = psym_jit_table_find(&dump->table, addr, known);
	if (cover.next != PSYM_NO_ENTRY)
		match->until = min_u64(match->until, events[cover.next].time - 1);
	if (cover.current == PSYM_NO_ENTRY)
		return false;
	const struct psym_jit_event *event = &events[cover.current];
	match->from = event->time;
	match->found = !event->leaves;
	if (match->found)
		match->offset = entry_offset(true, event->load, 1, addr - event->start);
	return true;
}

static bool dump_covers(const struct psym_jitdump *dump, uint64_t addr)
{
	return psym_jit_table_find(&dump->table, addr, SIZE_MAX).current != PSYM_NO_ENTRY;
}

static bool find_in_untimed_dump(const struct psym_jit_files *files, uint64_t addr,
				 struct psym_jit_match *match)
{
	const struct psym_jit_table *table = &files->dump.table;
	struct psym_jit_candidates candidates = psym_jit_table_candidates(table, addr, 0, SIZE_MAX);
	match->found = candidates.count;
	if (match->found && files->growing)
		match->offset = candidates_offset(table, true, &candidates, addr);
	return match->found;
}

static bool find_in_map(struct psym_jit_files *files, uint64_t addr, uint64_t time,
			struct psym_jit_match *match)
{
	uint64_t known_until = psym_jit_files_read_map(files, time);
	struct psym_perf_map_match found = psym_perf_map_find(&files->map, addr, time);
	match->found = found.candidates.count;
	if (match->found && (files->growing || files->map.has_times))
		match->offset =
			candidates_offset(&files->map.table, false, &found.candidates, addr);
	match->from = found.from;
	match->until = min_u64(match->until, min_u64(found.until, known_until));
	return match->found;
}

// False if the process's own files know of no code there so far.
static bool find_own(struct jit_object *jit, uint64_t addr, uint64_t time,
		     struct psym_jit_match *ret)
{
	struct psym_jit_files *files = &jit->files;
	psym_jit_files_lock(files);
	*ret = (struct psym_jit_match){
		.object = &jit->base,
		.offset = addr < BY_ENTRY ? addr : NO_CODE,
		.until = psym_jit_files_read_dump(files, time),
	};
	bool told = files->timed ? find_in_timed_dump(&files->dump, addr, time, ret) :
				   find_in_untimed_dump(files, addr, ret);
	if (!told && !dump_covers(&files->dump, addr))
		told = find_in_map(files, addr, time, ret);
	psym_jit_files_unlock(files);
	return told;
}

static bool has_files(struct jit_object *jit)
{
	psym_jit_files_lock(&jit->files);
	bool exist = psym_jit_files_exist(&jit->files);
	psym_jit_files_unlock(&jit->files);
	return exist;
}

struct psym_jit_match psym_jit_object_find(struct psym_object *object, uint64_t addr, uint64_t time)
{
	struct jit_object *jit = as_jit(object);
	struct psym_jit_match match, inherited;
	bool told = find_own(jit, addr, time, &match);
	// A child has its parent's code as that was at the fork.
	for (; !told && jit->process.parent; jit = as_jit(jit->process.parent)) {
		told = find_own(as_jit(jit->process.parent), addr, jit->process.start_time,
				&inherited);
		// A child that wrote no file of its own lacks none.
		if (inherited.found || !has_files(as_jit(match.object))) {
			match.object = inherited.object;
			match.offset = inherited.offset;
			match.found = inherited.found;
		}
	}
	return match;
}

// From an offset to its code

struct jit_code {
	struct psym_symbol symbol; // with its bounds as offsets
	struct psym_jit_load *load; // NULL if it is from the map
	const struct psym_jit_table *table;
	struct psym_jit_candidates candidates; // in `table`, unless a time has settled it
};

static struct psym_symbol symbol_at(uint64_t start, uint64_t size, const char *name)
{
	return (struct psym_symbol){ start, start + min_u64(size, MAX_CODE_SIZE), name };
}

static bool take_candidates(struct psym_jit_files *files, bool in_dump, uint64_t addr, size_t end,
			    struct jit_code *ret)
{
	const struct psym_jitdump *dump = &files->dump;
	ret->table = in_dump ? &dump->table : &files->map.table;
	ret->candidates = psym_jit_table_candidates(ret->table, addr, 0, end);
	if (!ret->candidates.count)
		return false;
	uint32_t last = ret->candidates.entries[0];
	const struct psym_jit_entry *entry = &ret->table->entries.data[last];
	ret->symbol = (struct psym_symbol){ entry->start, entry->end, entry->name };
	ret->load = in_dump ? dump->loads.data[dump->events.data[last].load] : NULL;
	return true;
}

static bool decode_address(struct psym_jit_files *files, uint64_t addr, struct jit_code *ret)
{
	// In these cases psym_jit_object_find() gives an address only if it found nothing.
	if (files->growing)
		return false;
	if (dump_covers(&files->dump, addr))
		return !files->timed && take_candidates(files, true, addr, SIZE_MAX, ret);
	psym_jit_files_read_map(files, 0);
	return take_candidates(files, false, addr, SIZE_MAX, ret);
}

static bool decode_entry(struct psym_jit_files *files, uint64_t offset, struct jit_code *ret)
{
	bool in_dump = offset & IN_DUMP;
	size_t entry = (offset >> ENTRY_SHIFT) % PSYM_MAX_JIT_ENTRIES;
	uint32_t names = offset >> NAMES_SHIFT & NAMES_MASK;
	uint64_t inside = offset % MAX_CODE_SIZE, start = offset - inside;
	if (in_dump && files->timed) {
		if (entry >= files->dump.loads.count)
			return false;
		struct psym_jit_load *load = files->dump.loads.data[entry];
		*ret = (struct jit_code){ symbol_at(start, load->size, load->name), load };
		return inside < load->size;
	}
	const struct psym_jit_table *table = in_dump ? &files->dump.table : &files->map.table;
	if (entry >= table->entries.count ||
	    !take_candidates(files, in_dump, table->entries.data[entry].start + inside, entry + 1,
			     ret) ||
	    ret->candidates.entries[0] != entry)
		return false;
	ret->symbol = symbol_at(start, ret->symbol.end - ret->symbol.start, ret->symbol.name);
	ret->candidates.count = (uint32_t)min_u64(ret->candidates.count, names);
	ret->candidates.more = names == TOO_MANY_NAMES;
	return true;
}

// Call it with the files locked.
static bool decode(struct psym_jit_files *files, uint64_t offset, struct jit_code *ret)
{
	psym_jit_files_read_dump(files, 0);
	if (offset == NO_CODE)
		return false;
	return offset & BY_ENTRY ? decode_entry(files, offset, ret) :
				   decode_address(files, offset, ret);
}

// Replaces the symbol's name with those of all its candidates.
static void list_names(struct jit_object *jit, struct jit_code *code)
{
	AUTO_BUF names = { 0 };
	psym_jit_table_print(code->table, &code->candidates, &names);
	const char *text = psym_buf_text(&names);
	pthread_mutex_lock(&jit->name_lists_lock);
	const char *kept = names.failed ? NULL : psym_intern_string(&jit->name_lists, text);
	pthread_mutex_unlock(&jit->name_lists_lock);
	if (kept)
		code->symbol.name = kept;
	else
		psym_note_out_of_memory(psym_store_diag(jit->files.store));
}

static enum psym_name_status why_unnamed(struct jit_object *jit)
{
	if (has_files(jit))
		return PSYM_UNNAMED_NO_SYMBOL;
	bool refused = psym_search_log_verdict(&jit->base.search_log, PSYM_ROLE_PERF_MAP) ==
		       PSYM_CONTRADICTED;
	return refused ? PSYM_UNNAMED_FILE_DIFFERS : PSYM_UNNAMED_FILE_MISSING;
}

static enum psym_name_status jit_symbol(struct psym_object *object, uint64_t offset,
					struct psym_symbol *ret)
{
	struct jit_object *jit = as_jit(object);
	struct jit_code code;
	psym_jit_files_lock(&jit->files);
	bool found = decode(&jit->files, offset, &code);
	bool uncertain = found && (code.candidates.count > 1 || code.candidates.more);
	if (uncertain)
		list_names(jit, &code);
	psym_jit_files_unlock(&jit->files);
	if (!found)
		return why_unnamed(jit);
	*ret = code.symbol;
	return uncertain ? PSYM_NAMED_UNCERTAIN : PSYM_NAMED;
}

static size_t jit_positions(struct psym_object *object, uint64_t offset, unsigned int detail,
			    struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	if (!(detail & PSYM_DETAIL_LINES))
		return 0;
	struct psym_jit_files *files = &as_jit(object)->files;
	struct jit_code code;
	const struct psym_jit_line *row = NULL;
	psym_jit_files_lock(files);
	if (decode(files, offset, &code) && code.load)
		row = psym_jitdump_line_at(&files->dump, code.load, offset - code.symbol.start);
	psym_jit_files_unlock(files);
	if (!row)
		return 0;
	positions[0] = (struct psym_position){ code.load->name, row->file, row->line, row->column };
	return 1;
}

static bool jit_row(struct psym_object *object, const struct psym_arch *arch, uint64_t offset,
		    struct psym_cfi_row *ret)
{
	// Any will do, but an entry for address 0 would be taken for one of discarded code.
	enum { CODE_ADDR = 1 << 16 };
	struct psym_jit_files *files = &as_jit(object)->files;
	struct jit_code code;
	psym_jit_files_lock(files);
	bool found = decode(files, offset, &code) && code.load && code.candidates.count <= 1;
	psym_jit_files_unlock(files);
	if (!found)
		return false;
	const struct psym_loose_frames frames = {
		.bytes = code.load->eh_frame,
		.addr = CODE_ADDR + ((code.load->size + 7) & ~7ULL),
		.word_size = arch->word_size,
		.swap = files->dump.big_endian != HOST_IS_BIG_ENDIAN,
	};
	return psym_cfi_find_loose(&frames, arch->abi, CODE_ADDR + (offset - code.symbol.start),
				   ret);
}

static bool jit_code(struct psym_object *object, uint64_t offset, uint64_t size,
		     struct psym_code *ret)
{
	struct psym_jit_files *files = &as_jit(object)->files;
	struct jit_code code;
	psym_jit_files_lock(files);
	bool found = decode(files, offset, &code) && code.load && code.load->code.size;
	psym_jit_files_unlock(files);
	if (!found)
		return false;
	uint64_t skipped = offset - code.symbol.start;
	// Runtimes disagree on the header's machine field, so the recording's own is used.
	*ret = (struct psym_code){
		.bytes = span_slice(code.load->code, skipped,
				    min_u64(size, code.load->code.size - skipped)),
		.listed_addr = code.load->addr + skipped,
		.big_endian = files->dump.big_endian,
	};
	uint16_t machine = files->dump.machine;
	if (machine == EM_386 || machine == EM_ARM) { // also under a 64-bit kernel
		ret->machine = machine;
		ret->word_size = 4;
	}
	return true;
}

// The function of that number in the dump or the map. Its name is NULL if it is only a move's end.
static bool numbered_symbol(struct psym_jit_files *files, bool in_dump, size_t number,
			    struct psym_symbol *ret)
{
	if (in_dump)
		psym_jit_files_read_dump(files, 0);
	else
		psym_jit_files_read_map(files, 0);
	uint64_t start = entry_offset(in_dump, number, 1, 0);
	if (in_dump && files->timed) {
		if (number >= files->dump.loads.count)
			return false;
		const struct psym_jit_load *load = files->dump.loads.data[number];
		*ret = symbol_at(start, load->size, load->name);
		return true;
	}
	const struct psym_jit_table *table = in_dump ? &files->dump.table : &files->map.table;
	if (number >= table->entries.count)
		return false;
	const struct psym_jit_entry *entry = &table->entries.data[number];
	*ret = files->growing ? symbol_at(start, entry->end - entry->start, entry->name) :
				(struct psym_symbol){ entry->start, entry->end, entry->name };
	return true;
}

// `visit` may ask the object further questions, so it runs without the lock.
static bool visit_file(struct psym_jit_files *files, bool in_dump,
		       bool (*visit)(void *context, const struct psym_symbol *symbol),
		       void *context)
{
	for (size_t number = 0;; number++) {
		struct psym_symbol symbol;
		psym_jit_files_lock(files);
		bool exists = numbered_symbol(files, in_dump, number, &symbol);
		psym_jit_files_unlock(files);
		if (!exists)
			return true;
		if (symbol.name && !visit(context, &symbol))
			return false;
	}
}

static void jit_each_symbol(struct psym_object *object,
			    bool (*visit)(void *context, const struct psym_symbol *symbol),
			    void *context)
{
	struct psym_jit_files *files = &as_jit(object)->files;
	if (visit_file(files, true, visit, context))
		visit_file(files, false, visit, context);
}

static void jit_destroy(struct psym_object *object)
{
	struct jit_object *jit = as_jit(object);
	psym_jit_files_free(&jit->files);
	psym_intern_free(&jit->name_lists);
	pthread_mutex_destroy(&jit->name_lists_lock);
	psym_search_log_free(&object->search_log);
	free(jit);
}

static const struct psym_object_ops jit_ops = {
	.symbol = jit_symbol,
	.positions = jit_positions,
	.row = jit_row,
	.code = jit_code,
	.each_symbol = jit_each_symbol,
	.destroy = jit_destroy,
};

struct psym_object *psym_jit_object_create(struct psym_store *store,
					   const struct psym_header *header,
					   const struct psym_jit_process *process,
					   const char *dump_path)
{
	size_t path_size = dump_path ? strlen(dump_path) + 1 : 0;
	struct jit_object *jit = calloc(1, sizeof(*jit) + path_size);
	if (!jit)
		return NULL;
	snprintf(jit->name, sizeof(jit->name), "/tmp/perf-%d.map", process->pid);
	snprintf(jit->short_name, sizeof(jit->short_name), "[JIT] tid %d", process->pid);
	jit->base = (struct psym_object){
		.ops = &jit_ops,
		.kind = PSYM_OBJECT_JIT,
		.name = jit->name,
		.short_name = jit->short_name,
		.identity = { .path = jit->name, .pid = process->pid, .executable = true },
	};
	jit->process = *process;
	psym_jit_files_init(&jit->files, store, &jit->base.search_log, header, &jit->process,
			    dump_path ? memcpy(jit->dump_path, dump_path, path_size) : NULL);
	pthread_mutex_init(&jit->name_lists_lock, NULL);
	return &jit->base;
}

struct psym_object *psym_jit_object_parent(const struct psym_object *object)
{
	return as_jit(object)->process.parent;
}
