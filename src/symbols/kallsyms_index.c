// Splits a kallsyms into sorted runs of lines, by module.
#include "symbols/kallsyms_index.h"

#include "symbols/kallsyms_line.h"

enum { RUN_LINES = 8, RELEASE_STEP = 1 << 20 };

struct indexer {
	struct psym_kallsyms *kallsyms;
	const char *base;
	bool unsorted; // so each of the image's symbols is a run of its own
	bool any_symbol, any_address;
	struct psym_kallsyms_part *module; // of the latest line that had one
	size_t module_name_length;
	uint64_t previous; // the image's highest address so far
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
	if (indexer->module && length == indexer->module_name_length &&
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
static enum outcome add_line(struct indexer *indexer, struct psym_text line)
{
	struct psym_kallsyms *kallsyms = indexer->kallsyms;
	struct kallsyms_line symbol;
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
	}
	return vector_push(&kallsyms->image.runs, run_of(indexer, symbol.addr, line)) ?
		       INDEXED :
		       OUT_OF_MEMORY;
}

// The last eight characters of an address, as a number that sorts as they do.
static inline uint64_t low_digits(const char *line, size_t digits)
{
	return load_u64((const uint8_t *)line + digits - 8, !HOST_IS_BIG_ENDIAN) |
	       0x2020202020202020;
}

// Whether none of them is a blank or ends a line: every digit has one of the bits 0x50.
static inline bool is_one_word(uint64_t characters)
{
	return ((characters | characters >> 2) & 0x1010101010101010) == 0x1010101010101010;
}

// Adds the lines that carry on from the `first` of the image's last run, and returns where they
// end. This is the loop that nearly all of the file goes through, so it compares addresses as text.
// Only the last seven digits may change, which also keeps gaps out of a run.
static const char *extend_run(struct indexer *indexer, const char *first, struct psym_text rest)
{
	uint64_t addr;
	size_t digits = read_usual_address((struct psym_text){ first, rest.pos }, &addr);
	if (!digits)
		return rest.pos;
	bool thumb_bit = indexer->kallsyms->thumb_bit;
	uint64_t previous = low_digits(first, digits);
	const char *last = first, *line = rest.pos;
	for (int count = 1; count < RUN_LINES && rest.end - line > 16; count++) {
		// The processor does not read ahead across pages by itself.
		__builtin_prefetch(line + min_u64(4096, (size_t)(rest.end - line)));
		uint64_t low = low_digits(line, digits);
		if (line[digits] != ' ' || low < previous || (low ^ previous) >> 56 ||
		    !is_one_word(low) || (thumb_bit && (hex_digit(line[digits - 1]) & 1)) ||
		    (digits == 16 && memcmp(line, first, 8) != 0))
			break;
		const char *newline =
			memchr(line + digits, '\n', (size_t)(rest.end - line) - digits);
		if (!newline || newline[-1] == ']' || is_blank(newline[-1]))
			break;
		previous = low;
		last = line;
		line = newline + 1;
	}
	if (last == first || !read_usual_address((struct psym_text){ last, line }, &addr))
		return rest.pos;
	struct psym_kallsyms_run *run = vector_last(&indexer->kallsyms->image.runs);
	run->size = (uint32_t)(line - first);
	indexer->previous = addr;
	return line;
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
		size_t run_count = kallsyms->image.runs.count;
		enum outcome outcome = add_line(&indexer, line);
		if (outcome != INDEXED)
			return outcome;
		if (!unsorted && kallsyms->image.runs.count > run_count)
			text.pos = extend_run(&indexer, line.pos, text);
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
