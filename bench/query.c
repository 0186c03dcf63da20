// query RECORDING BUILDID_DIR: times questions to a profile that has been read once, beside the
// time of reading it, which is what each would otherwise cost.
#include <stdio.h>

#include "base/clock.h"
#include "model/events.h"
#include "model/hist.h"

enum { RUNS = 9, TIME_SPANS = 200 };

struct bench {
	const struct psym_profile *profile;
	struct psym_columns columns;
	struct psym_selection all;
	struct psym_selection narrow; // the busiest thread, in a tenth of the time
	uint32_t hottest; // that thread's function, as a label
	uint64_t length_ns;
};

static bool ask_table(struct bench *bench, const struct psym_selection *selection)
{
	AUTO_HIST hist;
	if (!psym_hist_init(&hist, &bench->columns, &(struct psym_hist_options){ .children = true },
			    selection, 1))
		return false;
	uint64_t most = 0;
	vector_for_each(row, &hist.levels->rows) {
		if (selection == &bench->narrow && row->shares->self.period > most) {
			most = row->shares->self.period;
			bench->hottest = row->labels[0];
		}
	}
	return hist.levels->rows.count;
}

static bool ask_graph(struct bench *bench, const struct psym_selection *selection, uint32_t link,
		      bool callers_first)
{
	struct psym_path_query query = { selection, bench->columns.site_keys.data };
	struct psym_graph_options options = {
		.callers_first = callers_first,
		.links = bench->columns.key_links.data,
		.link_count = (uint32_t)bench->columns.labels.items.count,
	};
	AUTO_PATHS paths = { 0 };
	AUTO_GRAPH graph = { 0 };
	return psym_paths_init(&paths, bench->profile, &query) && psym_paths_sum(&paths) &&
	       psym_graph_init(&graph, &paths, &options) && psym_graph_build_from(&graph, link) &&
	       graph.nodes.count > 1;
}

static bool narrow_table(struct bench *bench)
{
	return ask_table(bench, &bench->narrow);
}

static bool narrow_callers(struct bench *bench)
{
	return ask_graph(bench, &bench->narrow, bench->hottest, false);
}

static bool whole_table(struct bench *bench)
{
	return ask_table(bench, &bench->all);
}

static bool whole_tree(struct bench *bench)
{
	return ask_graph(bench, &bench->all, PSYM_NO_ID, true);
}

static bool timeline(struct bench *bench)
{
	struct psym_weight spans[TIME_SPANS] = { 0 };
	psym_selection_sum_time(bench->profile, &bench->all, bench->length_ns / TIME_SPANS + 1,
				spans, TIME_SPANS);
	return spans->samples;
}

static const struct question {
	const char *title;
	bool (*ask)(struct bench *bench); // false if there is no answer
} questions[] = {
	{ "One thread's functions in a tenth of the time", narrow_table },
	{ "Its callers of one function in that time", narrow_callers },
	{ "All functions, with Self and Children", whole_table },
	{ "The whole call tree", whole_tree },
	{ "Weight over time", timeline },
};

static bool narrow_down(struct bench *bench)
{
	const struct psym_profile *profile = bench->profile;
	AUTO_FREE uint64_t *periods = calloc(profile->contexts.count + 1, sizeof(*periods));
	if (!periods)
		return false;
	bench->narrow = bench->all;
	bench->narrow.from = bench->length_ns / 2;
	bench->narrow.until = bench->narrow.from + bench->length_ns / 10;
	uint32_t busiest = 0;
	selection_for_each(row, profile, &bench->narrow)
	{
		periods[row->context] += row->weight.period;
		busiest = periods[row->context] > periods[busiest] ? row->context : busiest;
	}
	bench->narrow.tid = periods[busiest] ? profile->contexts.data[busiest].tid : PSYM_ANY;
	return true;
}

static uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)timespec_ns(now);
}

static int compare_times(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

// In milliseconds; negative if there is no answer.
static double median_time(struct bench *bench, const struct question *question)
{
	uint64_t times[RUNS];
	for (size_t i = 0; i < RUNS; i++) {
		uint64_t start = now_ns();
		if (!question->ask(bench))
			return -1;
		times[i] = now_ns() - start;
	}
	qsort(times, RUNS, sizeof(*times), compare_times);
	uint64_t median = times[RUNS / 2];
	return (double)median / 1e6;
}

static bool ask_all(const struct psym_profile *profile, double reading_ms)
{
	struct bench bench = { profile, .all = psym_selection_of(psym_profile_main_event(profile)),
			       .length_ns = profile->inputs.data->last_time -
					    profile->inputs.data->first_time };
	struct psym_column_options columns = { .keys = { { PSYM_KEY_SYMBOL }, 1 } };
	bool ready = psym_columns_init(&bench.columns, profile, &columns) && narrow_down(&bench);

	printf("| Question | ms | Times faster than reading again |\n| --- | --: | --: |\n");
	for (size_t i = 0; ready && i < ARRAY_SIZE(questions); i++) {
		double ms = median_time(&bench, &questions[i]);
		printf("| %s | %.1f | %.0f |\n", questions[i].title, ms, reading_ms / ms);
		ready = ms >= 0;
	}
	psym_columns_free(&bench.columns);
	return ready;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("usage: query RECORDING BUILDID_DIR\n", stderr);
		return 2;
	}
	struct psym_session_options input = { argv[1], .store.buildid_dir = argv[2],
					      .frames.demangling = PSYM_DEMANGLE_NAME };
	struct psym_profile_options kept = {
		.stacks = true, .unnamed_addrs = true, .threads = true, .time_quantum = 10000000
	};
	CLEANUP(psym_session_close_guard) struct psym_session *session = NULL;
	AUTO_PROFILE *profile = NULL;
	uint64_t start = now_ns();
	struct psym_error *err;
	if ((err = psym_session_open(&input, &session)) ||
	    (err = psym_profile_create(&kept, &profile)) ||
	    (err = psym_profile_add(profile, session, NULL)) ||
	    (err = psym_profile_check_event(profile))) {
		fprintf(stderr, "query: %s\n", err->message);
		psym_error_free(err);
		return 1;
	}
	return !ask_all(profile, (double)(now_ns() - start) / 1e6);
}
