// Any text for -e gives events in well-formed groups, or an error.
#include <assert.h>

#include "capture/configure.h"
#include "capture/control.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	// Only the PMUs below are known, and no name leads into this machine's files.
	setenv("TRACEFS_PATH", "/nonexistent", true);
	struct psym_pmu hybrid[] = { { "cpu_atom", "/nonexistent", 10, .is_core = true },
				     { "cpu_core", "/nonexistent", 4, .is_core = true } };
	AUTO_FREE char *text = strndup(size ? (const char *)data : "", min_u64(size, 1024));
	CLEANUP(psym_event_list_free) struct psym_event_list list = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(hybrid); i++)
		list.pmus.core_count += vector_push(&list.pmus.items, hybrid[i]);
	struct psym_capture_options options = { 0 };
	struct psym_attr_context context = { &options, .ring_size = 1 << 20 };
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_event_list_parse(&list, &(struct psym_event_request){ text });
	if (!err)
		err = psym_events_configure(&list, &context);
	for (size_t i = 0; !err && i < list.events.count; i++) {
		const struct psym_capture_event *event = &list.events.data[i];
		assert(event->name &&
		       (event->leader == i || (i && event->leader == event[-1].leader)));
	}
	psym_error_free(psym_parse_call_graph(text, &options.stacks));
	psym_error_free(psym_parse_clock(text, &options.clock));
	psym_error_free(psym_parse_ring_size(text, &options.ring_size));
	psym_error_free(psym_parse_branch_filter(text, &options.branch_filter));
	psym_error_free(psym_parse_registers("-I", text, &options.contents.interrupt_registers));
	psym_error_free(psym_parse_synthesis(text, &options.contents.unsynthesized));
	struct psym_text commands = text_of((struct psym_span){ data, size });
	for (struct psym_control_command command; psym_control_next(&commands, &command);)
		assert(text_length(command.event) < size);
	psym_error_free(psym_pmu_set_field(&(union psym_attr){ .words = { 0 } }, text, size));
	return 0;
}
