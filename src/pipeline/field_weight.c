// Finds the field of --weight in each event, and reads it from payloads.
#include "pipeline/field_weight.h"

#include "base/buf.h"

static struct psym_error *no_such_field(const struct psym_event_fields *tracepoints,
					const char *name)
{
	AUTO_BUF offer = { 0 };
	vector_for_each(event, &tracepoints->header->events) {
		const struct psym_trace_fields *fields =
			&tracepoints->by_event.data[(*event)->index];
		if (!psym_field_name_fits(psym_field_name_parse(text_of_string(name)), *event))
			continue;
		for (size_t i = fields->common_count; i < fields->items.count && offer.size < 200;
		     i++) {
			const struct psym_trace_field *field = &fields->items.data[i];
			if (field->kind != PSYM_FIELD_NUMBER)
				continue;
			buf_string(&offer, offer.size ? ", " : "; there are: ");
			buf_bytes(&offer, field->name.pos, text_length(field->name));
		}
	}
	return psym_errorf(PSYM_ERROR_NOT_FOUND,
			   "%s: --weight: no tracepoint has a numeric field '%s'%s",
			   tracepoints->header->path, name, psym_buf_text(&offer));
}

struct psym_error *psym_field_weight_init(struct psym_field_weight *weight, const char *name,
					  const struct psym_header *header)
{
	weight->fields = calloc(header->events.count + 1, sizeof(const struct psym_trace_field *));
	if (!psym_event_fields_init(&weight->tracepoints, header) || !weight->fields)
		return psym_out_of_memory();
	bool found = false;
	vector_for_each(event, &header->events) {
		const struct psym_trace_field *field = psym_event_fields_find(
			&weight->tracepoints, *event, psym_field_name_parse(text_of_string(name)));
		if (field && field->kind == PSYM_FIELD_NUMBER) {
			weight->fields[(*event)->index] = field;
			found = true;
		}
	}
	return found ? NULL : no_such_field(&weight->tracepoints, name);
}

void psym_field_weight_free(struct psym_field_weight *weight)
{
	psym_event_fields_free(&weight->tracepoints);
	free(weight->fields);
}

bool psym_field_weight_apply(const struct psym_field_weight *weight, struct psym_sample *sample)
{
	if (!weight->fields)
		return true;
	const struct psym_trace_fields *all =
		&weight->tracepoints.by_event.data[sample->event->index];
	const struct psym_trace_field *field = weight->fields[sample->event->index];
	const uint8_t *bytes = field ? psym_trace_field_bytes(all, field, sample->raw).data : NULL;
	if (!bytes)
		return false;
	uint64_t value = psym_trace_read(all, bytes, field->type);
	sample->period = field->type.is_signed && (int64_t)value < 0 ? 0 : value;
	return true;
}
