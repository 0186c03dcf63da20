// Lists probes at their source positions.
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/json.h"
#include "demangle/demangle.h"
#include "output/probe/probe.h"
#include "probe/filter.h"
#include "probe/locate.h"

enum { NAME_WIDTH = 20 };

static bool passes(const char *filter, const struct psym_probe *probe)
{
	char full_name[2 * NAME_MAX];
	snprintf(full_name, sizeof(full_name), "%s:%s", probe->group, probe->event);
	return psym_name_filter_passes(filter, probe->event, full_name);
}

static bool is_user(const struct psym_probe *probe)
{
	return probe->kind == PSYM_UPROBE;
}

// perf sorts the definitions as text.
static int compare_sites(const void *first, const void *second)
{
	const struct psym_probe *a = ((const struct psym_probe_site *)first)->probe;
	const struct psym_probe *b = ((const struct psym_probe_site *)second)->probe;
	char a_offset[24], b_offset[24];
	int order = ((int)a->kind - (int)b->kind) * 2 + (a->is_return - b->is_return);
	order = order ? order : strcmp(a->group, b->group);
	order = order ? order : strcmp(a->event, b->event);
	if (order)
		return order;
	snprintf(a_offset, sizeof(a_offset), is_user(a) ? "%016" PRIx64 : "%" PRIu64, a->offset);
	snprintf(b_offset, sizeof(b_offset), is_user(b) ? "%016" PRIx64 : "%" PRIu64, b->offset);
	order = strcmp(a_offset, b_offset);
	return order ? order : (a > b) - (a < b);
}

// What is shown of a site.
struct entry {
	const struct psym_probe_site *site;
	const char *symbol; // demangled
	struct psym_statement statement; // zeros without debug data
};

static void print_place(struct psym_buf *out, const struct entry *entry)
{
	const struct psym_probe_site *site = entry->site;
	const struct psym_statement *statement = &entry->statement;
	if (site->probe->kind == PSYM_TRACEPOINT_PROBE)
		buf_string(out, "tracepoint ");
	if (statement->function) {
		psym_escape_text(out, statement->function);
		if (statement->line != statement->function_line)
			psym_buf_printf(out, ":%u", statement->line - statement->function_line);
	} else if (entry->symbol) {
		psym_escape_text(out, entry->symbol);
		if (site->offset)
			psym_buf_printf(out, "+%" PRIu64, site->offset);
	} else if (site->hidden) {
		buf_string(out, "a hidden address");
	} else {
		psym_buf_printf(out, "0x%" PRIx64, site->offset);
	}
	if (site->probe->is_return)
		buf_string(out, "%return");
	if (statement->function) {
		buf_char(out, '@');
		psym_escape_text(out, statement->given_path);
	}
}

static void print_text(struct psym_buf *out, const struct entry *entry)
{
	const struct psym_probe *probe = entry->site->probe;
	buf_string(out, "  ");
	size_t start = out->size;
	psym_escape_text(out, probe->group);
	buf_char(out, ':');
	psym_escape_text(out, probe->event);
	psym_buf_align_left(out, start, NAME_WIDTH);
	buf_string(out, " (on ");
	print_place(out, entry);
	if (entry->site->object) {
		buf_string(out, " in ");
		psym_escape_text(out, entry->site->object);
	}
	for (size_t i = 0; i < probe->argument_count; i++) {
		buf_string(out, i ? " " : " with ");
		psym_escape_text(out, probe->arguments[i].name);
	}
	buf_string(out, ")\n");
}

static void print_number_if(struct psym_buf *out, const char *name, bool known, uint64_t value)
{
	if (known)
		json_unsigned(out, name, value);
	else
		json_null(out, name);
}

static void print_json(struct psym_buf *out, const struct entry *entry)
{
	static const char *const kind_names[] = { "kprobe", "uprobe", "fprobe", "tprobe" };
	const struct psym_probe_site *site = entry->site;
	const struct psym_probe *probe = site->probe;
	const struct psym_statement *statement = &entry->statement;
	json_line(out);
	json_open(out, NULL, '{');
	json_string(out, "type", kind_names[probe->kind]);
	json_string(out, "group", probe->group);
	json_string(out, "event", probe->event);
	json_bool(out, "return", probe->is_return);
	json_bool(out, "hidden", site->hidden);
	json_string(out, "object", site->object);
	if (is_user(probe) || site->addr)
		json_address(out, "address", is_user(probe) ? probe->offset : site->addr);
	else
		json_null(out, "address");
	json_string(out, "symbol", entry->symbol);
	print_number_if(out, "offset", entry->symbol, site->offset);
	json_string(out, "function", statement->function);
	json_string(out, "file", statement->given_path);
	print_number_if(out, "line", statement->function, statement->line);
	print_number_if(out, "relative_line", statement->function,
			statement->line - statement->function_line);
	json_open(out, "arguments", '[');
	for (size_t i = 0; i < probe->argument_count; i++) {
		json_open(out, NULL, '{');
		json_string(out, "name", probe->arguments[i].name);
		json_string(out, "fetch", probe->arguments[i].fetch);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
}

static void print_site(struct psym_buf *out, const struct psym_probe_site *site, bool json)
{
	struct entry entry = { site };
	AUTO_BUF symbol = { 0 };
	if (site->symbol) {
		psym_demangle(&symbol, site->symbol, PSYM_DEMANGLE_NAME);
		entry.symbol = psym_buf_text(&symbol);
	}
	if (!site->binary || !psym_elf_files_dwarf(psym_file_object_files(site->binary)) ||
	    !psym_dwarf_statement_at(psym_elf_files_dwarf(psym_file_object_files(site->binary)),
				     site->elf_addr, &entry.statement))
		entry.statement = (struct psym_statement){ 0 };
	(json ? print_json : print_text)(out, &entry);
}

// Says once what would have given a better answer.
static void explain_gaps(const struct psym_probe_options *options,
			 const struct psym_probe_site *sites, size_t count)
{
	bool hidden = false, unplaced = false;
	for (size_t i = 0; i < count; i++) {
		hidden |= sites[i].hidden;
		unplaced |= sites[i].probe->kind == PSYM_KPROBE && !sites[i].hidden &&
			    !sites[i].binary && !sites[i].object &&
			    (sites[i].probe->symbol ? !sites[i].addr : !sites[i].symbol);
	}
	if (unplaced)
		psym_warn(options->diag,
			  "some probes are shown as they were defined: finding their functions "
			  "needs the kernel's kallsyms (--kallsyms) or vmlinux (-k)");
	if (hidden)
		psym_warn(options->diag,
			  "the kernel hides the address of a probe that was defined by one, and no "
			  "kprobes/list of debugfs (--kprobes-list) singles it out");
}

static struct psym_error *load_probes(const struct psym_probe_options *options, bool live,
				      struct psym_probes *probes)
{
	const char *paths[] = {
		[PSYM_KPROBE_EVENTS] = options->kprobe_events,
		[PSYM_UPROBE_EVENTS] = options->uprobe_events,
		[PSYM_DYNAMIC_EVENTS] = options->dynamic_events,
		[PSYM_KPROBES_LIST] = options->kprobes_list,
	};
	struct psym_error *err = live ? psym_tracefs_load(options->tracefs, options->diag, probes) :
					NULL;
	if (options->kprobes_list)
		probes->placed.count = 0;
	for (enum psym_probe_file kind = 0; kind < ARRAY_SIZE(paths) && !err; kind++)
		if (paths[kind])
			err = psym_probes_load(probes, kind, paths[kind], options->diag);
	return err;
}

struct psym_error *psym_probe_list(const struct psym_probe_options *options, const char *filter,
				   bool json, struct psym_buf *out)
{
	bool live = !options->kprobe_events && !options->uprobe_events && !options->dynamic_events;
	CLEANUP(psym_probes_free) struct psym_probes probes = { 0 };
	CLEANUP(psym_probe_files_free) struct psym_probe_files files = { 0 };
	struct psym_error *err = psym_name_filter_check(filter);
	if (err || (err = load_probes(options, live, &probes)) ||
	    (err = psym_probe_files_init(&files, options, live)))
		return err;
	AUTO_FREE struct psym_probe_site *sites = calloc(probes.defined.count + 1, sizeof(*sites));
	if (!sites || !psym_probes_locate(&files, &probes, sites))
		return psym_out_of_memory();
	size_t count = 0;
	for (size_t i = 0; i < probes.defined.count; i++)
		if (passes(filter, sites[i].probe))
			sites[count++] = sites[i];
	qsort(sites, count, sizeof(*sites), compare_sites);

	buf_string(out, json ? "[" : "");
	for (size_t i = 0; i < count; i++)
		print_site(out, &sites[i], json);
	buf_string(out, json ? "\n]\n" : "");
	explain_gaps(options, sites, count);
	return NULL;
}
