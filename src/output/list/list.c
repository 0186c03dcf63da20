// Gathers events from the kernel, sysfs, libpfm4 and tracefs, and prints those that are asked for.
#include "output/list/list.h"

#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "capture/generic.h"
#include "capture/permission.h"
#include "capture/vendor.h"

enum { NAME_WIDTH = 50, JSON_VERSION = 1 };

enum kind { HARDWARE, SOFTWARE, CACHE, PMU, VENDOR, TRACEPOINT, KIND_COUNT };

static const struct {
	const char *word, *long_word, *label;
} kinds[KIND_COUNT] = {
	[HARDWARE] = { "hw", "hardware", "Hardware event" },
	[SOFTWARE] = { "sw", "software", "Software event" },
	[CACHE] = { "cache", "hwcache", "Hardware cache event" },
	[PMU] = { "pmu", "pmu", "Kernel PMU event" },
	[VENDOR] = { "pfm", "vendor", "Vendor event" },
	[TRACEPOINT] = { "tracepoint", "tracepoint", "Tracepoint event" },
};

struct listing {
	const struct psym_list_options *options;
	const struct psym_diag *diag;
	struct psym_pmus pmus;
	struct psym_arena arena;
	struct psym_buf out;
	size_t count;
};

struct entry {
	enum kind kind;
	const char *name;
	const char *alias, *detail; // each may be NULL
};

static void listing_free(struct listing *listing)
{
	psym_pmus_free(&listing->pmus);
	psym_arena_free(&listing->arena);
	psym_buf_free(&listing->out);
}

// KIND_COUNT for a word that is a pattern.
static enum kind kind_of(const char *word)
{
	enum kind kind = 0;
	while (kind < KIND_COUNT && strcmp(word, kinds[kind].word) != 0 &&
	       strcmp(word, kinds[kind].long_word) != 0)
		kind++;
	return kind;
}

static bool is_named(const struct listing *listing, enum kind kind)
{
	for (size_t i = 0; i < listing->options->word_count; i++)
		if (kind_of(listing->options->words[i]) == kind)
			return true;
	return false;
}

static bool may_be_wanted(const struct listing *listing, enum kind kind)
{
	return !listing->options->word_count || is_named(listing, kind) ||
	       is_named(listing, KIND_COUNT);
}

// A word without wildcards may be any part of the name.
static bool matches(const char *word, const char *name)
{
	return name && (strpbrk(word, "*?[") ? fnmatch(word, name, FNM_CASEFOLD) == 0 :
					       strcasestr(name, word) != NULL);
}

static bool is_wanted(const struct listing *listing, const struct entry *entry)
{
	const struct psym_list_options *options = listing->options;
	for (size_t i = 0; i < options->word_count; i++) {
		const char *word = options->words[i];
		if (kind_of(word) == KIND_COUNT &&
		    (matches(word, entry->name) || matches(word, entry->alias)))
			return true;
	}
	return !options->word_count || is_named(listing, entry->kind);
}

static void print_members(struct psym_buf *out, const struct entry *entry)
{
	json_string(out, "name", entry->name);
	json_string(out, "alias", entry->alias);
	json_string(out, "kind", kinds[entry->kind].long_word);
	json_string(out, "detail", entry->detail);
}

static void print_members_of_perf(struct psym_buf *out, const struct entry *entry)
{
	json_string(out, "EventName", entry->name);
	if (entry->alias)
		json_string(out, "EventAlias", entry->alias);
	json_string(out, "EventType", kinds[entry->kind].label);
	if (entry->kind == VENDOR && entry->detail)
		json_string(out, "BriefDescription", entry->detail);
	if (entry->kind != PMU || !entry->detail)
		return;
	AUTO_FREE char *encoding =
		psym_format("%.*s/%s/", (int)strcspn(entry->name, "/"), entry->name, entry->detail);
	json_string(out, "Encoding", encoding);
	out->failed |= !encoding;
}

static void print_entry(struct listing *listing, const struct entry *entry)
{
	struct psym_buf *out = &listing->out;
	if (!is_wanted(listing, entry))
		return;
	listing->count++;
	if (listing->options->json) {
		json_line(out);
		json_open(out, NULL, '{');
		if (listing->options->json_of_perf)
			print_members_of_perf(out, entry);
		else
			print_members(out, entry);
		json_close(out, '}');
		return;
	}
	if (listing->options->only_names) {
		psym_escape_text(out, entry->name);
		buf_char(out, ' ');
		return;
	}
	buf_string(out, "  ");
	size_t start = out->size;
	psym_escape_text(out, entry->name);
	if (entry->alias)
		psym_buf_printf(out, " OR %s", entry->alias);
	psym_buf_align_left(out, start, NAME_WIDTH);
	psym_buf_printf(out, " [%s]\n", kinds[entry->kind].label);
	if (listing->options->verbose && entry->detail && *entry->detail) {
		buf_string(out, "       ");
		psym_escape_text(out, entry->detail);
		buf_char(out, '\n');
	}
}

// Only the kernel knows which generic events a CPU has. Where we may not ask, all are listed.
static bool is_supported(const struct listing *listing, const struct psym_generic_event *event)
{
	union psym_attr attr = { .words = { 0 } };
	attr.fields = (struct perf_event_attr){ .type = event->type,
						.config = event->config,
						.disabled = true,
						.exclude_kernel = true,
						.exclude_hv = true };
	AUTO_CLOSE int fd = psym_perf_event_open(&attr, (struct psym_event_site){ 0, -1 }, -1);
	if (fd < 0 && (errno == EACCES || errno == EPERM || errno == ENOSYS))
		return event->type == PERF_TYPE_SOFTWARE || listing->pmus.core_count;
	return fd >= 0;
}

static void list_generic(struct listing *listing)
{
	for (const struct psym_generic_event *event = psym_generic_events; event->name; event++) {
		struct entry entry = { event->type == PERF_TYPE_HARDWARE ? HARDWARE : SOFTWARE,
				       event->name, event->alias };
		if (is_wanted(listing, &entry) && is_supported(listing, event))
			print_entry(listing, &entry);
	}
	for (size_t i = 0; i < PSYM_CACHE_EVENT_COUNT; i++) {
		char name[PSYM_CACHE_EVENT_NAME];
		struct psym_generic_event event;
		struct entry entry = { CACHE, name };
		if (psym_cache_event_name(i, name) && is_wanted(listing, &entry) &&
		    psym_generic_event_find(name, &event) && is_supported(listing, &event))
			print_entry(listing, &entry);
	}
}

static struct psym_error *list_pmu(struct listing *listing, const struct psym_pmu *pmu)
{
	AUTO_FREE struct psym_names names = { 0 };
	struct psym_error *err =
		psym_list_folder(&listing->arena, &names, "%s/events", pmu->folder);
	vector_for_each(alias, &names.items) {
		if (err || !is_alias_name(*alias))
			continue;
		AUTO_FREE char *name = psym_format("%s/%s/", pmu->name, *alias);
		struct entry entry = { PMU, name };
		err = name ? psym_read_text(&listing->arena, &entry.detail, "%s/events/%s",
					    pmu->folder, *alias) :
			     psym_out_of_memory();
		if (!err)
			print_entry(listing, &entry);
	}
	return err;
}

static bool visit_vendor_event(void *context, const char *name, const char *description)
{
	print_entry(context, &(struct entry){ VENDOR, name, .detail = description });
	return true;
}

// The declarations in a tracepoint's format, but for those that all have.
static void list_fields(const char *format, struct psym_buf *out)
{
	for (const char *field = format; field && (field = strstr(field, "\tfield:"));) {
		field += strlen("\tfield:");
		int length = (int)strcspn(field, ";");
		if (!memmem(field, (size_t)length, " common_", strlen(" common_")))
			psym_buf_printf(out, "%s%.*s;", out->size ? " " : "", length, field);
	}
}

static struct psym_error *list_tracepoints(struct listing *listing)
{
	AUTO_FREE char *tracefs = NULL;
	AUTO_FREE struct psym_tracepoints found = { 0 };
	struct psym_error *err = psym_tracefs_locate(NULL, &tracefs);
	if (err || (err = psym_tracefs_find(tracefs, "*", "*", &listing->arena, &found)))
		return err;
	vector_for_each(tracepoint, &found.items) {
		AUTO_FREE char *name = psym_format("%s:%s", tracepoint->system, tracepoint->name);
		if (!name)
			return psym_out_of_memory();
		struct entry entry = { TRACEPOINT, name };
		const char *format = NULL;
		if ((listing->options->verbose || listing->options->json) &&
		    is_wanted(listing, &entry) &&
		    (err = psym_read_text(&listing->arena, &format, "%s/events/%s/%s/format",
					  tracefs, tracepoint->system, tracepoint->name)))
			return err;
		AUTO_BUF fields = { 0 };
		list_fields(format, &fields);
		entry.detail = psym_buf_text(&fields);
		listing->out.failed |= fields.failed;
		print_entry(listing, &entry);
	}
	return NULL;
}

// A kind that is out of reach is an error only if it was asked for by name.
static struct psym_error *tolerate(const struct listing *listing, enum kind kind,
				   struct psym_error *err)
{
	if (!err || is_named(listing, kind))
		return err;
	psym_warn_error(listing->diag,
			psym_error_prefix(err, "no %s events are listed", kinds[kind].long_word));
	return psym_diag_check(listing->diag);
}

struct psym_error *psym_list_events(const struct psym_list_options *options,
				    const struct psym_diag *diag, const struct psym_sink *out)
{
	CLEANUP(listing_free) struct listing listing = { options, diag };
	struct psym_error *err = psym_pmus_load(&listing.pmus);
	if (err)
		return err;
	if (options->json && options->json_of_perf) {
		json_begin(&listing.out, '[');
	} else if (options->json) {
		json_begin(&listing.out, '{');
		json_unsigned(&listing.out, "version", JSON_VERSION);
		json_open(&listing.out, "events", '[');
	}
	list_generic(&listing);
	vector_for_each(pmu, &listing.pmus.items)
		if ((err = list_pmu(&listing, pmu)))
			return err;
	// libpfm4 goes by the CPU's model, even where a virtual machine has no counters.
	if ((is_named(&listing, VENDOR) ||
	     (may_be_wanted(&listing, VENDOR) && listing.pmus.core_count)) &&
	    (err = tolerate(&listing, VENDOR,
			    psym_vendor_events_each(visit_vendor_event, &listing))))
		return err;
	if (may_be_wanted(&listing, TRACEPOINT) &&
	    (err = tolerate(&listing, TRACEPOINT, list_tracepoints(&listing))))
		return err;
	if (options->json && options->json_of_perf) {
		json_end(&listing.out, ']');
	} else if (options->json) {
		json_close(&listing.out, ']');
		json_end(&listing.out, '}');
	} else if (options->only_names) {
		buf_char(&listing.out, '\n');
	} else if (!listing.count) {
		psym_warn(diag, "this machine has no such event");
	}
	return psym_sink_flush(out, &listing.out);
}
