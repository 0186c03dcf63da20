#include "symbols/kallsyms_index.h"

#include "symbols/kallsyms_line.h"

enum { RUN_LINES = 64, RELEASE_STEP = 1 << 20 };

struct indexer {
	struct psym_kallsyms *kallsyms;
	const char *base;
	bool unsorted; // so each of the image's symbols is a run of its own
	bool any_symbol, any_address;
	struct psym_kallsyms_part *module; // of the latest line that had one
	size_t module_name_length;

	// While the image's last run is open: how many more lines it takes, and its highest
	// address.
	unsigned int room;
	uint64_t previous;
};

enum outcome { INDEXED, OUT_OF_ORDER, OUT_OF_MEMORY };

static struct psym_kallsyms_run run_of(const struct indexer *indexer, uint64_t addr,
				       struct psym_text line)
{
	return (struct psym_kallsyms_run){ addr, (uint32_t)(line.pos - indexer->base),
					   (uint32_t)text_length(line) };
}

static struct psym_kallsyms_part *module_named(struct indexer *indexer, struct psym_text name)
{
	size_t length = text_length(name);
	if (length == indexer->module_name_length &&
	    !memcmp(indexer->module->name, name.pos, length))
		return indexer->module;

	struct psym_kallsyms *kallsyms = indexer->kallsyms;
	uint32_t id = psym_intern(&kallsyms->module_names, name.pos, length);
	if (id == PSYM_NO_ID)
		return NULL;
	if (id == kallsyms->modules.count) {
		const char *copy = (const char *)kallsyms->module_names.items.data[id].data;
		struct psym_kallsyms_part part = {
			.name = copy,
			.generated = !strcmp(copy, "bpf") || starts_with(copy, "__builtin__"),
		};
		if (!vector_push(&kallsyms->modules, part))
			return NULL;
	}
	indexer->module_name_length = length;
	return indexer->module = &kallsyms->modules.data[id];
}

static bool add_module_symbol(struct indexer *indexer, const struct kallsyms_line *symbol,
			      struct psym_text line)
{
	struct psym_kallsyms_part *module = module_named(indexer, symbol->module);
	if (!module)
		return false;
	if (symbol->kind == KALLSYMS_CODE) {
		module->first = module->first ? min_u64(module->first, symbol->addr) : symbol->addr;
		module->last = max_u64(module->last, symbol->addr);
	}
	return vector_push(&module->runs, run_of(indexer, symbol->addr, line));
}

// Looks at all of a line. A symbol of the image starts a new run.
static NOINLINE enum outcome add_line(struct indexer *indexer, struct psym_text line)
{
	struct psym_kallsyms *kallsyms = indexer->kallsyms;
	struct kallsyms_line symbol;
	indexer->room = 0;
	if (!parse_kallsyms_line(line, kallsyms->thumb_bit, &symbol))
		return INDEXED;
	indexer->any_symbol = true;
	if (!symbol.addr)
		return INDEXED;
	indexer->any_address = true;
	if (text_length(symbol.module))
		return add_module_symbol(indexer, &symbol, line) ? INDEXED : OUT_OF_MEMORY;

	if (!indexer->unsorted) {
		if (symbol.addr < indexer->previous)
			return OUT_OF_ORDER;
		indexer->previous = symbol.addr;
		indexer->room = RUN_LINES - 1;
	}
	return vector_push(&kallsyms->image.runs, run_of(indexer, symbol.addr, line)) ?
		       INDEXED :
		       OUT_OF_MEMORY;
}

// Looks at a line's address alone, and adds it to the open run if it carries on from there.
static inline bool extend_run(struct indexer *indexer, struct psym_text line)
{
	uint64_t addr;
	if (!indexer->room || line.end[-1] == ']' || !read_usual_address(line, &addr) ||
	    addr < indexer->previous || addr - indexer->previous > KALLSYMS_GAP ||
	    (addr & indexer->kallsyms->thumb_bit))
		return false;
	struct psym_kallsyms_run *run = vector_last(&indexer->kallsyms->image.runs);
	run->size = (uint32_t)(line.end - indexer->base) - run->offset;
	indexer->previous = addr;
	indexer->room--;
	return true;
}

static enum outcome scan(struct psym_kallsyms *kallsyms, bool unsorted)
{
	struct indexer indexer = {
		.kallsyms = kallsyms,
		.base = (const char *)kallsyms->file.bytes.data,
		.unsorted = unsorted,
	};
	struct psym_text text = text_of(kallsyms->file.bytes), line;
	for (const char *kept = text.pos; text_line(&text, &line);) {
		if (likely(extend_run(&indexer, line)))
			continue;
		enum outcome outcome = add_line(&indexer, line);
		if (outcome != INDEXED)
			return outcome;
		// Few of these pages will be wanted again.
		if (line.pos - kept >= RELEASE_STEP) {
			psym_file_release(&kallsyms->file,
					  (struct psym_span){ (const uint8_t *)kept,
							      line.pos - kept });
			kept = line.pos;
		}
	}
	kallsyms->hidden = indexer.any_symbol && !indexer.any_address;
	return INDEXED;
}

bool psym_kallsyms_index(struct psym_kallsyms *kallsyms)
{
	enum outcome outcome = scan(kallsyms, false);
	if (outcome != OUT_OF_ORDER)
		return outcome == INDEXED;

	struct psym_kallsyms_part *image = &kallsyms->image;
	image->runs.count = 0;
	vector_for_each(module, &kallsyms->modules)
		module->runs.count = 0;
	return scan(kallsyms, true) == INDEXED &&
	       psym_sort_by_key(image->runs.data, image->runs.count, sizeof(*image->runs.data));
}
