// Parses and applies perf's flags that choose samples.
#include "pipeline/filter.h"

#include "pipeline/stack_filter.h"

#define FILE_PREFIX "file://"

static bool add_name(struct psym_intern *set, struct psym_text name)
{
	return !text_length(name) || psym_intern(set, name.pos, text_length(name)) != PSYM_NO_ID;
}

static struct psym_error *add_names_from(struct psym_intern *set, const char *path)
{
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load_text(path, &file);
	if (err)
		return err;
	for (struct psym_text text = text_of(file.bytes), line; text_line(&text, &line);)
		if (!add_name(set, line))
			return psym_out_of_memory();
	return NULL;
}

static struct psym_error *empty_list(const char *flag)
{
	return psym_errorf(PSYM_ERROR_USAGE, "%s: the list is empty", flag);
}

// A comma inside brackets belongs to the name, as in "std::pair<int, int>::swap".
static const char *item_end(const char *item)
{
	int depth = 0;
	for (const char *c = item; *c; c++) {
		depth += (*c == '<' || *c == '(') - (*c == '>' || *c == ')');
		if (*c == ',' && depth <= 0)
			return c;
	}
	return depth > 0 ? strchrnul(item, ',') : item + strlen(item);
}

struct psym_error *psym_filter_parse_names(const char *flag, const char *list,
					   struct psym_intern *set)
{
	if (!list)
		return NULL;
	while (*list) {
		struct psym_text item = { list, item_end(list) };
		list = *item.end ? item.end + 1 : item.end;
		if (!starts_with(item.pos, FILE_PREFIX)) {
			if (!add_name(set, item))
				return psym_out_of_memory();
			continue;
		}
		item.pos += strlen(FILE_PREFIX);
		AUTO_FREE char *path = strndup(item.pos, text_length(item));
		struct psym_error *err = path ? add_names_from(set, path) : psym_out_of_memory();
		if (err)
			return err;
	}
	return set->items.count ? NULL : empty_list(flag);
}

// Numbers and ranges parted by commas: "0,2-3".
static struct psym_error *parse_numbers(const char *flag, const char *list, struct psym_ranges *set)
{
	for (const char *item = list; item && *item;) {
		const char *end = strchrnul(item, ','),
			   *dash = memchr(item, '-', (size_t)(end - item));
		struct psym_range range;
		if (!text_to_decimal((struct psym_text){ item, dash ? dash : end }, &range.first) ||
		    !text_to_decimal((struct psym_text){ dash ? dash + 1 : item, end },
				     &range.last) ||
		    range.first > range.last)
			return psym_errorf(PSYM_ERROR_USAGE, "%s: '%s' is not a list of numbers",
					   flag, list);
		if (!vector_push(&set->items, range))
			return psym_out_of_memory();
		item = *end ? end + 1 : end;
	}
	return list && !set->items.count ? empty_list(flag) : NULL;
}

// --symbols also takes addresses.
static bool find_symbol_addrs(struct psym_filter *filter)
{
	vector_for_each(item, &filter->symbols.items) {
		uint64_t addr;
		if (text_to_hex(text_of(*item), &addr) &&
		    !vector_push(&filter->symbol_addrs.items, (struct psym_range){ addr, addr }))
			return false;
	}
	return true;
}

struct psym_error *psym_filter_init(struct psym_filter *filter,
				    const struct psym_filter_options *options,
				    const struct psym_header *header)
{
	*filter = (struct psym_filter){
		.active = options->comms || options->pids || options->tids || options->cpus ||
			  options->dsos || options->symbols || options->time || options->focus ||
			  options->ignore || options->ignore_callees || options->weight ||
			  event_switch_is_asked(&options->event_switch),
		.addr_range = options->addr_range,
	};
	// Workers compile the patterns for themselves; this is to check them.
	CLEANUP(psym_stack_filter_free) struct psym_stack_filter patterns;
	struct psym_error *err;
	if ((err = psym_stack_filter_init(&patterns, options)) ||
	    (options->weight &&
	     (err = psym_field_weight_init(&filter->weight, options->weight, header))) ||
	    (err = psym_filter_parse_names("--comms", options->comms, &filter->comms)) ||
	    (err = psym_filter_parse_names("--dsos", options->dsos, &filter->dsos)) ||
	    (err = psym_filter_parse_names("--symbols", options->symbols, &filter->symbols)) ||
	    (err = parse_numbers("--pid", options->pids, &filter->pids)) ||
	    (err = parse_numbers("--tid", options->tids, &filter->tids)) ||
	    (err = parse_numbers("--cpu", options->cpus, &filter->cpus)))
		return err;
	if (!find_symbol_addrs(filter))
		return psym_out_of_memory();
	if (options->cpus && !(header->any_sample_type & PERF_SAMPLE_CPU))
		return psym_errorf(
			PSYM_ERROR_UNSUPPORTED,
			"%s: its samples do not say their CPU, which --cpu needs; record with --sample-cpu",
			header->path);
	return options->time ? psym_time_ranges_parse(options->time, header, &filter->times) : NULL;
}

void psym_filter_free(struct psym_filter *filter)
{
	psym_intern_free(&filter->comms);
	psym_intern_free(&filter->dsos);
	psym_intern_free(&filter->symbols);
	vector_free(&filter->pids.items);
	vector_free(&filter->tids.items);
	vector_free(&filter->cpus.items);
	vector_free(&filter->symbol_addrs.items);
	vector_free(&filter->times.items);
	psym_field_weight_free(&filter->weight);
}

static bool has_number(const struct psym_ranges *set, uint64_t number)
{
	vector_for_each(range, &set->items)
		if (range->first <= number && number <= range->last)
			return true;
	return false;
}

static bool takes_number(const struct psym_ranges *set, uint64_t number)
{
	return !set->items.count || has_number(set, number);
}

bool psym_filter_takes_cpu(const struct psym_filter *filter, int32_t cpu)
{
	return cpu < 0 || takes_number(&filter->cpus, (uint64_t)cpu);
}

bool psym_filter_takes_time(const struct psym_filter *filter, uint64_t origin, uint64_t time)
{
	vector_for_each(item, &filter->times.items) {
		struct psym_range range = time_range_from(item, origin);
		if (range.first <= time && time <= range.last)
			return true;
	}
	return !time || !filter->times.items.count;
}

bool psym_filter_takes_thread(const struct psym_filter *filter, int32_t pid, int32_t tid,
			      const char *comm)
{
	return takes_number(&filter->pids, (uint32_t)pid) &&
	       takes_number(&filter->tids, (uint32_t)tid) &&
	       (!filter->comms.items.count || intern_has_string(&filter->comms, comm));
}

static bool takes_object(const struct psym_filter *filter, const struct psym_object *object)
{
	return !filter->dsos.items.count ||
	       (object && (intern_has_string(&filter->dsos, object->short_name) ||
			   intern_has_string(&filter->dsos, object->name)));
}

bool psym_filter_takes_function(const struct psym_filter *filter, const struct psym_object *object,
				const struct psym_function *function)
{
	return takes_object(filter, object) &&
	       (!filter->symbols.items.count ||
		(function && intern_has_string(&filter->symbols, function->name)));
}

static bool is_in_addr_range(const struct psym_filter *filter, uint64_t addr)
{
	vector_for_each(start, &filter->symbol_addrs.items)
		if (addr >= start->first && addr - start->first < max_u64(filter->addr_range, 1))
			return true;
	return false;
}

bool psym_filter_takes_code(const struct psym_filter *filter, const struct psym_stack_entry *own)
{
	const struct psym_frame *frame = own->frame;
	if (psym_filter_takes_function(filter, frame->place.object, frame_extent(frame)))
		return true;
	uint64_t into_function = frame->function ? frame->place.offset - frame->function->start : 0;
	return takes_object(filter, frame->place.object) &&
	       (is_in_addr_range(filter, own->addr) ||
		has_number(&filter->symbol_addrs, own->addr - into_function));
}
