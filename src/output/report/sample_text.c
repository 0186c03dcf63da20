// Writes one part for each key from PSYM_KEY_FIRST_TEXT on, with a NUL between them. The part of a
// key that was not asked for is empty.
#include "output/report/sample_text.h"

#include "output/hardware_names.h"
#include "perfdata/format/features.h"

bool psym_sample_text_is_needed(const struct report_plan *plan)
{
	for (unsigned int i = 0; i < plan->columns.keys.count; i++)
		if (key_is_of_text(plan->columns.keys.items[i]))
			return true;
	return false;
}

// They follow two lists of strings.
static struct psym_words find_sockets(const struct psym_header *header)
{
	struct psym_cursor counts = feature_cursor(header, PERF_FEATURE_NRCPUS);
	struct psym_cursor cur = feature_cursor(header, PERF_FEATURE_CPU_TOPOLOGY);
	for (int list = 0; list < 2; list++)
		for (uint32_t left = cursor_u32(&cur); left && cursor_left(&cur); left--)
			psym_feature_string(&cur);
	struct psym_span cpus = cursor_array(&cur, cursor_u32(&counts), 8);
	return (struct psym_words){ cpus.data, (uint32_t)(cpus.size / 8), header->swap };
}

bool psym_sample_text_init(struct psym_sample_text *self, const struct report_plan *plan,
			   struct psym_session *session)
{
	*self = (struct psym_sample_text){ plan, session,
					   .sockets = find_sockets(session->header) };
	return (!keys_have(&plan->columns.keys, PSYM_KEY_TRACE) && !plan->field_count) ||
	       (self->printer = psym_trace_printer_create(session->header));
}

void psym_sample_text_free(struct psym_sample_text *self)
{
	psym_trace_printer_destroy(self->printer);
}

static void write_cgroup(const struct psym_sample_text *self, const struct psym_sample *sample,
			 struct psym_buf *out)
{
	const char *path =
		psym_machine_cgroup(self->session->machine, sample->cgroup, sample->time);
	buf_string(out, !sample->cgroup ? "N/A" : path ? path : "unknown");
}

static void write_without_digits(const char *comm, struct psym_buf *out)
{
	while (*comm) {
		size_t digits = strspn(comm, "0123456789");
		if (digits)
			buf_string(out, "<N>");
		else
			buf_char(out, *comm);
		comm += digits ?: 1;
	}
}

static int32_t socket_of(const struct psym_words *sockets, int32_t cpu)
{
	if ((uint32_t)cpu >= sockets->count)
		return -1;
	return (int32_t)load_u32(sockets->data + (size_t)cpu * 8 + 4, sockets->swap);
}

static bool has_payload(const struct psym_resolved *resolved)
{
	return resolved->sample.event->type == PERF_TYPE_TRACEPOINT &&
	       (resolved->sample.raw.data || !resolved->span);
}

static void write_part(const struct psym_sample_text *self, enum psym_key key,
		       const struct psym_resolved *resolved, struct psym_buf *out)
{
	const struct psym_sample *sample = &resolved->sample;
	switch (key) {
	case PSYM_KEY_CGROUP:
		write_cgroup(self, sample, out);
		break;
	case PSYM_KEY_COMM_NODIGIT:
		write_without_digits(resolved->comm, out);
		break;
	case PSYM_KEY_SOCKET:
		psym_buf_printf(out, "%.3d", socket_of(&self->sockets, sample->cpu));
		break;
	case PSYM_KEY_LOCAL_WEIGHT:
		psym_buf_unsigned(out, sample->weight, 0);
		break;
	case PSYM_KEY_LOCAL_INS_LAT:
		psym_buf_unsigned(out, sample->ins_lat, 0);
		break;
	case PSYM_KEY_CODE_PAGE_SIZE:
		psym_print_page_size(out, sample->code_page_size);
		break;
	default:
		if (has_payload(resolved))
			psym_print_trace(out, self->printer, resolved);
		else
			buf_string(out, "N/A");
	}
}

void psym_sample_text_write(void *context, const struct psym_resolved *resolved,
			    struct psym_buf *out)
{
	const struct psym_sample_text *self = context;
	const struct report_plan *plan = self->plan;
	for (enum psym_key key = PSYM_KEY_FIRST_TEXT; key <= PSYM_KEY_TRACE; key++) {
		if (keys_have(&plan->columns.keys, key))
			write_part(self, key, resolved, out);
		buf_char(out, 0);
	}
	for (unsigned int i = 0; has_payload(resolved) && i < plan->field_count; i++) {
		const struct report_field *field = &plan->fields[i];
		psym_print_trace_field(out, self->printer, resolved,
				       (struct psym_field_name){ field->event,
								 text_of_string(field->name) },
				       field->raw);
		buf_char(out, 0);
	}
}
