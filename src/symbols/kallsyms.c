// Looks symbols up by walking the lines of a kallsyms from the nearest indexed one.
#include "symbols/kallsyms.h"

#include "symbols/kallsyms_index.h"
#include "symbols/kallsyms_line.h"

// Runs hold 32-bit offsets.
#define SIZE_LIMIT ((size_t)1 << 30)

// Reads a part's symbols in ascending order, one line ahead.
struct walk {
	const struct psym_kallsyms *kallsyms;
	const struct psym_kallsyms_part *part;
	size_t next_run;
	struct psym_text rest; // of the current run
	struct kallsyms_line line;
	bool more; // `line` is valid
};

// All the aliases at one address, as one.
struct entry {
	struct kallsyms_line line;
	uint64_t end;
};

static void advance(struct walk *walk)
{
	for (;;) {
		struct psym_text line;
		while (text_line(&walk->rest, &line))
			if (parse_kallsyms_line(line, walk->kallsyms->thumb_bit, &walk->line))
				return;
		if (walk->next_run == walk->part->runs.count) {
			walk->more = false;
			return;
		}
		const struct psym_kallsyms_run *run = &walk->part->runs.data[walk->next_run++];
		const char *start = (const char *)walk->kallsyms->file.bytes.data + run->offset;
		walk->rest = (struct psym_text){ start, start + run->size };
	}
}

static size_t runs_up_to(const struct psym_kallsyms_part *part, uint64_t addr)
{
	return count_keys_up_to(part->runs.data, part->runs.count, sizeof(*part->runs.data), addr);
}

// A walk that passes over no alias of the last symbol at or below `addr`.
static struct walk walk_from(const struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
			     uint64_t addr)
{
	if (once_begin(&part->sorted)) {
		if (!psym_sort_by_key(part->runs.data, part->runs.count,
				      sizeof(*part->runs.data))) {
			part->runs.count = 0;
			psym_note_out_of_memory(kallsyms->diag);
		}
		once_end(&part->sorted);
	}
	// Aliases of a run's first symbol may end the runs before it.
	size_t count = runs_up_to(part, addr);
	if (count)
		count = runs_up_to(part, part->runs.data[count - 1].addr - 1);
	struct walk walk = { kallsyms, part, count ? count - 1 : 0, .more = true };
	advance(&walk);
	return walk;
}

static bool marks_an_end(struct psym_text name)
{
	return name.pos[0] == '_' && (text_equals(name, "_etext") || text_equals(name, "_edata") ||
				      text_equals(name, "_einittext") || text_equals(name, "_end"));
}

// The linker's labels for the bounds of sections, such as __irqentry_text_start.
static bool marks_a_section(struct psym_text name)
{
	if (name.pos[0] != '_')
		return false;
	struct psym_text tail = name;
	tail.pos = memmem(name.pos, text_length(name), "text_", strlen("text_"));
	return (tail.pos && (text_equals(tail, "text_start") || text_equals(tail, "text_end"))) ||
	       text_equals(name, "_text") || text_equals(name, "_stext") || marks_an_end(name);
}

static int alias_rank(const struct kallsyms_line *line)
{
	return 2 * (int)line->kind + !marks_a_section(line->name);
}

// Whether all that lies between a symbol and the next can be taken to be the first one's.
static bool reaches(const struct psym_kallsyms_part *part, const struct kallsyms_line *symbol,
		    const struct kallsyms_line *next)
{
	if (part->generated || next->addr - symbol->addr > KALLSYMS_GAP)
		return false;
	// Since Linux 6.4, each kind of a module's memory is allocated on its own.
	if (part->name)
		return symbol->kind == KALLSYMS_CODE && next->kind == KALLSYMS_CODE;
	return !marks_an_end(symbol->name);
}

static bool next_entry(struct walk *walk, struct entry *ret)
{
	if (!walk->more)
		return false;
	ret->line = walk->line;
	for (advance(walk); walk->more && walk->line.addr == ret->line.addr; advance(walk))
		if (alias_rank(&walk->line) >= alias_rank(&ret->line))
			ret->line = walk->line;
	ret->end = page_bound(ret->line.addr);
	if (walk->more &&
	    (walk->line.addr < ret->end || reaches(walk->part, &ret->line, &walk->line)))
		ret->end = walk->line.addr;
	return true;
}

static bool to_symbol(struct psym_kallsyms *kallsyms, const struct entry *entry,
		      struct psym_symbol *ret)
{
	pthread_mutex_lock(&kallsyms->names_lock);
	uint32_t id =
		psym_intern(&kallsyms->names, entry->line.name.pos, text_length(entry->line.name));
	if (id != PSYM_NO_ID)
		*ret = (struct psym_symbol){ entry->line.addr, entry->end,
					     (const char *)kallsyms->names.items.data[id].data };
	else
		psym_note_out_of_memory(kallsyms->diag);
	pthread_mutex_unlock(&kallsyms->names_lock);
	return id != PSYM_NO_ID;
}

bool psym_kallsyms_find(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
			uint64_t addr, struct psym_symbol *ret)
{
	struct walk walk = walk_from(kallsyms, part, addr);
	for (struct entry entry; next_entry(&walk, &entry) && entry.line.addr <= addr;)
		if (addr < entry.end)
			return to_symbol(kallsyms, &entry, ret);
	return false;
}

void psym_kallsyms_each(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
			bool (*visit)(void *context, const struct psym_symbol *symbol),
			void *context)
{
	struct walk walk = walk_from(kallsyms, part, 0);
	struct psym_symbol symbol;
	for (struct entry entry; next_entry(&walk, &entry);)
		if (!to_symbol(kallsyms, &entry, &symbol) || !visit(context, &symbol))
			return;
}

void psym_kallsyms_each_function_with(struct psym_kallsyms *kallsyms, const char *fragment,
				      bool (*visit)(void *context,
						    const struct psym_symbol *symbol),
				      void *context)
{
	struct psym_text rest = text_of(kallsyms->file.bytes), line;
	for (const char *found;
	     (found = memmem(rest.pos, text_length(rest), fragment, strlen(fragment)));) {
		const char *newline = memrchr(rest.pos, '\n', (size_t)(found - rest.pos));
		if (newline)
			rest.pos = newline + 1;
		struct entry entry;
		struct psym_symbol symbol;
		if (!text_line(&rest, &line) ||
		    !parse_kallsyms_line(line, kallsyms->thumb_bit, &entry.line) ||
		    entry.line.kind != KALLSYMS_CODE || text_length(entry.line.module) ||
		    !psym_kallsyms_find(kallsyms, &kallsyms->image, entry.line.addr, &symbol))
			continue;
		entry.end = symbol.end;
		if (!to_symbol(kallsyms, &entry, &symbol) || !visit(context, &symbol))
			return;
	}
}

uint64_t psym_kallsyms_count_pages(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part)
{
	uint64_t count = 0, page = 0;
	for (struct walk walk = walk_from(kallsyms, part, 0); walk.more; advance(&walk)) {
		// A label for the end of a section may be the first byte of the next page.
		if (walk.line.addr % 4096 && walk.line.addr / 4096 != page) {
			page = walk.line.addr / 4096;
			count++;
		}
	}
	return count;
}

void psym_kallsyms_each_range(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
			      bool (*visit)(void *context, const struct psym_symbol *range),
			      void *context)
{
	struct walk walk = walk_from(kallsyms, part, 0);
	for (struct entry entry; next_entry(&walk, &entry);) {
		struct psym_symbol range = { .start = entry.line.addr };
		while (walk.more && walk.line.addr == entry.end)
			next_entry(&walk, &entry);
		range.end = entry.end;
		if (!visit(context, &range))
			return;
	}
}

bool psym_kallsyms_has(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
		       uint64_t addr, const char *name)
{
	struct walk walk = walk_from(kallsyms, part, addr);
	for (; walk.more && walk.line.addr <= addr; advance(&walk))
		if (walk.line.addr == addr && (!name || text_equals(walk.line.name, name)))
			return true;
	return false;
}

bool psym_kallsyms_address(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
			   const char *name, uint64_t *ret)
{
	size_t length = strlen(name);
	for (struct walk walk = walk_from(kallsyms, part, 0); walk.more; advance(&walk)) {
		if (text_length(walk.line.name) == length &&
		    !memcmp(walk.line.name.pos, name, length)) {
			*ret = walk.line.addr;
			return true;
		}
	}
	return false;
}

struct psym_kallsyms_part *psym_kallsyms_module(const struct psym_kallsyms *kallsyms,
						const char *name)
{
	uint32_t id = psym_intern_find(&kallsyms->module_names, name, strlen(name));
	return id == PSYM_NO_ID ? NULL : &kallsyms->modules.data[id];
}

// An address that is surely in the image.
static uint64_t image_anchor(struct psym_kallsyms *kallsyms)
{
	uint64_t first_code = 0;
	struct walk walk = walk_from(kallsyms, &kallsyms->image, 0);
	for (; walk.more; advance(&walk)) {
		if (text_equals(walk.line.name, "_stext") || text_equals(walk.line.name, "_text"))
			return walk.line.addr;
		if (!first_code && walk.line.kind == KALLSYMS_CODE)
			first_code = walk.line.addr;
	}
	return first_code;
}

// Drops what lies across a gap from the image: per-CPU offsets, vector pages, entry trampolines.
static void trim_image(struct psym_kallsyms *kallsyms)
{
	struct psym_kallsyms_part *image = &kallsyms->image;
	size_t end = runs_up_to(image, image_anchor(kallsyms));
	if (!end) {
		image->runs.count = 0;
		return;
	}
	struct psym_kallsyms_run *runs = image->runs.data;
	size_t start = end - 1;
	while (start && runs[start].addr - runs[start - 1].addr <= KALLSYMS_GAP)
		start--;
	while (end < image->runs.count && runs[end].addr - runs[end - 1].addr <= KALLSYMS_GAP)
		end++;
	image->runs.count = end - start;
	memmove(runs, runs + start, image->runs.count * sizeof(*runs));

	image->first = runs[0].addr;
	for (struct walk walk = walk_from(kallsyms, image, UINT64_MAX); walk.more; advance(&walk))
		image->last = walk.line.addr;
}

static struct psym_error *create(struct psym_span text, bool thumb_bit, bool mapped,
				 struct psym_kallsyms **ret)
{
	if (text.size > SIZE_LIMIT)
		return psym_errorf(PSYM_ERROR_LIMIT, "longer than 1 GiB");
	CLEANUP(psym_kallsyms_close_guard)
	struct psym_kallsyms *kallsyms = calloc(1, sizeof(*kallsyms));
	if (!kallsyms)
		return psym_out_of_memory();
	kallsyms->file = (struct psym_file){ .bytes = text, .mapped = mapped };
	kallsyms->thumb_bit = thumb_bit;
	pthread_mutex_init(&kallsyms->names_lock, NULL);
	if (!psym_kallsyms_index(kallsyms) ||
	    !psym_sort_by_key(kallsyms->image.runs.data, kallsyms->image.runs.count,
			      sizeof(struct psym_kallsyms_run)))
		return psym_out_of_memory();
	if (once_begin(&kallsyms->image.sorted))
		once_end(&kallsyms->image.sorted);
	trim_image(kallsyms);
	*ret = take_ptr(kallsyms);
	return NULL;
}

struct psym_error *psym_kallsyms_open_memory(struct psym_span text, bool thumb_bit,
					     struct psym_kallsyms **ret)
{
	return create(text, thumb_bit, false, ret);
}

struct psym_error *psym_kallsyms_open(const char *path, bool thumb_bit, struct psym_kallsyms **ret)
{
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load_text(path, &file);
	if (err)
		return err;
	err = create(file.bytes, thumb_bit, file.mapped, ret);
	if (err)
		return psym_error_prefix(err, "%s", path);
	(*ret)->owns_file = true;
	file = (struct psym_file){ 0 };
	return NULL;
}

void psym_kallsyms_close(struct psym_kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	vector_free(&kallsyms->image.runs);
	vector_for_each(module, &kallsyms->modules)
		vector_free(&module->runs);
	vector_free(&kallsyms->modules);
	psym_intern_free(&kallsyms->module_names);
	psym_intern_free(&kallsyms->names);
	pthread_mutex_destroy(&kallsyms->names_lock);
	if (kallsyms->owns_file)
		psym_file_close(&kallsyms->file);
	free(kallsyms);
}
