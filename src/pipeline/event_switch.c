// Finds the events of --switch-on and --switch-off, and follows which came last.
#include "pipeline/event_switch.h"

#include "base/buf.h"

static struct psym_error *find_event(const struct psym_header *header, const char *flag,
				     const char *name, const struct psym_event **ret)
{
	if (!name)
		return NULL;
	AUTO_BUF known = { 0 };
	vector_for_each(event, &header->events) {
		if (strcmp((*event)->name, name) == 0) {
			*ret = *event;
			return NULL;
		}
		psym_buf_printf(&known, "%s%s", known.size ? ", " : "", (*event)->name);
	}
	const char *names = psym_buf_text(&known);
	if (known.failed)
		return psym_out_of_memory();
	return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s: %s: no event '%s'; it has %s", header->path,
			   flag, name, names);
}

struct psym_error *psym_event_switch_init(struct psym_event_switch *self,
					  const struct psym_event_switch_options *options,
					  const struct psym_header *header)
{
	*self = (struct psym_event_switch){ .shows_events = options->shows_events,
					    .is_off = options->on };
	return find_event(header, "--switch-on", options->on, &self->on) ?:
		       find_event(header, "--switch-off", options->off, &self->off);
}

bool psym_event_switch_takes(struct psym_event_switch *self, const struct psym_event *event)
{
	if (event != (self->is_off ? self->on : self->off))
		return !self->is_off;
	self->is_off = !self->is_off;
	return self->shows_events;
}
