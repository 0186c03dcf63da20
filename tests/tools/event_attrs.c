// event_attrs [FLAG...]: prints, as JSON, the events that `record` would ask the kernel for on a
// command. It opens none, so it also serves for those that this machine lacks.
#include <getopt.h>
#include <stdio.h>

#include "base/json.h"
#include "capture/configure.h"

static struct psym_error *take_flag(struct psym_capture_options *options,
				    struct psym_event_request *request, int flag)
{
	switch (flag) {
	case 'e':
		*request = (struct psym_event_request){ optarg };
		options->event_count++;
		return NULL;
	case 'F':
		options->frequency = strtoull(optarg, NULL, 10);
		return NULL;
	case 'c':
		options->period = strtoull(optarg, NULL, 10);
		return NULL;
	case 'd':
		options->data_addresses = true;
		return NULL;
	case 'b':
	case 'j':
		return psym_parse_branch_filter(flag == 'b' ? "any" : optarg,
						&options->branch_filter);
	case 'g':
		return psym_parse_call_graph(optarg, &options->stacks);
	case 'k':
		options->has_clock = true;
		return psym_parse_clock(optarg, &options->clock);
	case 'm':
		return psym_parse_ring_size(optarg, &options->ring_size);
	default:
		return psym_errorf(PSYM_ERROR_USAGE, "unknown flag");
	}
}

#define PRINT_MEMBER(member) json_unsigned(out, #member, attr->member)

static void print_event(struct psym_buf *out, const struct psym_capture_event *event)
{
	const struct perf_event_attr *attr = &event->attr.fields;
	json_open(out, NULL, '{');
	json_string(out, "name", event->name);
	json_string(out, "pmu", event->pmu ? event->pmu->name : NULL);
	json_unsigned(out, "leader", event->leader);
	json_unsigned(out, "config3", event->attr.words[PSYM_ATTR_CONFIG3_WORD]);
	json_signed(out, "clockid", attr->clockid);
	PRINT_MEMBER(type), PRINT_MEMBER(config), PRINT_MEMBER(config1), PRINT_MEMBER(config2);
	PRINT_MEMBER(sample_period), PRINT_MEMBER(freq), PRINT_MEMBER(sample_type);
	PRINT_MEMBER(read_format), PRINT_MEMBER(disabled), PRINT_MEMBER(inherit);
	PRINT_MEMBER(pinned), PRINT_MEMBER(exclusive), PRINT_MEMBER(exclude_user);
	PRINT_MEMBER(exclude_kernel), PRINT_MEMBER(exclude_hv), PRINT_MEMBER(exclude_idle);
	PRINT_MEMBER(exclude_host), PRINT_MEMBER(exclude_guest), PRINT_MEMBER(precise_ip);
	PRINT_MEMBER(enable_on_exec), PRINT_MEMBER(bp_type), PRINT_MEMBER(branch_sample_type);
	PRINT_MEMBER(sample_regs_user), PRINT_MEMBER(sample_stack_user);
	PRINT_MEMBER(sample_max_stack);
	json_close(out, '}');
}

static struct psym_error *run(int argc, char **argv, struct psym_buf *out)
{
	static const struct option long_flags[] = { { "call-graph", true, NULL, 'g' }, { 0 } };
	AUTO_FREE struct psym_event_request *requests = calloc((size_t)argc, sizeof(*requests));
	struct psym_capture_options options = { .events = requests };
	if (!requests)
		return psym_out_of_memory();
	struct psym_error *err = NULL;
	for (int flag;
	     !err && (flag = getopt_long(argc, argv, "e:F:c:dbj:k:m:", long_flags, NULL)) > 0;)
		err = take_flag(&options, &requests[options.event_count], flag);
	CLEANUP(psym_event_list_free) struct psym_event_list list = { 0 };
	if (err || (err = psym_events_parse(&list, &options)))
		return err;
	struct psym_attr_context context = {
		&options, .awaits_exec = true,
		.ring_size = options.ring_size ?: psym_events_ring_size(&list, &options, 1)
	};
	if ((err = psym_events_configure(&list, &context)))
		return err;
	json_begin(out, '[');
	for (size_t i = 0; i + 1 < list.events.count; i++)
		print_event(out, &list.events.data[i]);
	json_end(out, ']');
	return NULL;
}

int main(int argc, char **argv)
{
	AUTO_BUF out = { 0 };
	CLEANUP(psym_error_free_guard) struct psym_error *err = run(argc, argv, &out);
	fputs(err ? err->message : psym_buf_text(&out), err ? stderr : stdout);
	return err != NULL;
}
