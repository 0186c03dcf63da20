// The model's queries against plain loops over the rows, on random profiles.
#include "unit/unit.h"

#include "model/hist.h"

enum { FUNCTIONS = 7, THREADS = 3, DEEPEST = 9, QUANTA = 10, STACKS = 60, ROUNDS = 300 };

static uint32_t pick(uint64_t *seed, uint32_t count)
{
	return (uint32_t)(next_random(seed) % count);
}

// Function N has the sites N and N + FUNCTIONS, as if at two lines.
static void add_code(struct psym_profile *profile)
{
	for (uint32_t i = 0; i < FUNCTIONS; i++) {
		const char name[] = { (char)('a' + i), 0 };
		struct psym_profile_function function = { .name = psym_intern_string(
								  &profile->strings, name) };
		assert_true(vector_push(&profile->functions, function));
	}
	for (uint32_t i = 0; i < 2 * FUNCTIONS; i++) {
		struct psym_profile_site site = { .function = 1 + i % FUNCTIONS,
						  .caller = PSYM_NO_ID };
		assert_true(vector_push(&profile->sites, site));
	}
}

static void add_rows(struct psym_profile *profile, uint64_t *seed)
{
	struct psym_profile_stack *stack =
		psym_arena_alloc(&profile->stacks, sizeof(*stack) + DEEPEST * sizeof(uint32_t));
	assert_non_null(stack);
	stack->length = 1 + pick(seed, DEEPEST);
	// Few choices near the root, so that stacks share their outer parts.
	for (uint32_t i = 0; i < stack->length; i++)
		stack->sites[i] = 1 + pick(seed, (uint32_t)min_u64(2 + i, FUNCTIONS)) +
				  FUNCTIONS * pick(seed, 2);
	for (uint32_t left = 1 + pick(seed, 4); left--;) {
		struct psym_profile_row row = {
			.stack = stack,
			.context = pick(seed, THREADS),
			.own = pick(seed, 8) ? stack->sites[stack->length - 1] :
					       1 + pick(seed, FUNCTIONS),
			.time = pick(seed, QUANTA),
			.weight = { 1 + pick(seed, 3), 1 + pick(seed, 100) },
		};
		assert_true(vector_push(&profile->events.data->rows, row));
	}
}

static struct psym_profile *random_profile(uint64_t *seed)
{
	struct psym_profile *profile;
	struct psym_profile_options options = { .stacks = true, .time_quantum = pick(seed, 2) };
	assert_ok(psym_profile_create(&options, &profile));
	assert_true(vector_push(&profile->inputs, (struct psym_profile_input){ 0 }));
	assert_true(vector_push(&profile->events, (struct psym_profile_event){ 0 }));
	for (int32_t tid = 0; tid < THREADS; tid++)
		assert_true(vector_push(&profile->contexts,
					(struct psym_profile_context){ .tid = tid,
								       .has_stack = true }));
	add_code(profile);
	for (uint32_t left = pick(seed, STACKS); left--;)
		add_rows(profile, seed);
	return profile;
}

// A selection, and the same in words that need none of the model's code.
struct question {
	struct psym_selection selection;
	uint32_t focused, ignored; // functions, or 0
	bool focus[1 + FUNCTIONS], ignore[1 + FUNCTIONS];
};

static void ask_at_random(struct question *question, uint64_t *seed)
{
	*question = (struct question){ psym_selection_of(0) };
	struct psym_selection *selection = &question->selection;
	if (pick(seed, 2))
		selection->tid = (int32_t)pick(seed, THREADS);
	if (pick(seed, 2)) {
		selection->from = pick(seed, QUANTA / 2);
		selection->until = selection->from + pick(seed, QUANTA);
	}
	if (!pick(seed, 3)) {
		question->focus[question->focused = 1 + pick(seed, FUNCTIONS)] = true;
		selection->focus = question->focus;
	}
	if (!pick(seed, 3)) {
		question->ignore[question->ignored = 1 + pick(seed, FUNCTIONS)] = true;
		selection->ignore = question->ignore;
	}
}

static uint32_t function_of(uint32_t site)
{
	return 1 + (site - 1) % FUNCTIONS;
}

// The row's functions from the root, as letters.
static const char *spell(const struct psym_profile_row *row, uint32_t skipped, char *text)
{
	char *end = text;
	for (uint32_t i = 0; i < row->stack->length; i++)
		if (function_of(row->stack->sites[i]) != skipped)
			*end++ = (char)('a' + function_of(row->stack->sites[i]) - 1);
	*end = 0;
	return text;
}

static bool holds(const struct psym_profile_row *row, uint32_t function)
{
	char text[DEEPEST + 1];
	return strchr(spell(row, 0, text), (int)('a' + function - 1));
}

static bool is_asked(const struct question *question, const struct psym_profile_row *row)
{
	const struct psym_selection *selection = &question->selection;
	return (selection->tid == PSYM_ANY || selection->tid == (int32_t)row->context) &&
	       row->time >= selection->from && row->time < selection->until &&
	       (!question->focused || holds(row, question->focused)) &&
	       !(question->ignored && holds(row, question->ignored));
}

static void key_by_function(uint32_t skipped, uint32_t keys[1 + 2 * FUNCTIONS])
{
	keys[0] = PSYM_SKIP;
	for (uint32_t site = 1; site <= 2 * FUNCTIONS; site++)
		keys[site] = function_of(site) == skipped ? PSYM_SKIP : function_of(site) - 1;
}

static bool tag_by_thread(void *context, const struct psym_profile_row *row, struct psym_path *path)
{
	(void)context;
	path->group = row->context / 2;
	path->leaf = row->context;
	return true;
}

static void check_paths(const struct psym_profile *profile, const struct question *question,
			uint32_t skipped)
{
	uint32_t keys[1 + 2 * FUNCTIONS];
	key_by_function(skipped, keys);
	AUTO_PATHS paths;
	assert_true(psym_paths_init(&paths, profile,
				    &(struct psym_path_query){ &question->selection, keys,
							       tag_by_thread }));
	char last[DEEPEST + 1] = "", text[DEEPEST + 1], of_row[DEEPEST + 1];
	uint64_t samples = 0;
	vector_for_each(path, &paths.items) {
		memset(text, 0, sizeof(text));
		for (uint32_t i = 0; i < path->length; i++)
			text[i] = (char)('a' + path_key(&paths, path, i));
		uint32_t shared = 0;
		if (path != paths.items.data) {
			int order = compare_u64(path[-1].group, path->group);
			order = order ? order : strcmp(last, text);
			assert_true(order < 0 || (!order && path[-1].leaf < path->leaf));
			while (path[-1].group == path->group && text[shared] &&
			       text[shared] == last[shared])
				shared++;
		}
		assert_int_equal(path->shared, shared);
		uint64_t period = 0;
		vector_for_each(row, &profile->events.data->rows)
			if (is_asked(question, row) && row->context == path->leaf &&
			    strcmp(spell(row, skipped, of_row), text) == 0)
				period += row->weight.period;
		assert_int_equal(path->weight.period, period);
		samples += path->weight.samples;
		memcpy(last, text, sizeof(last));
	}
	vector_for_each(row, &profile->events.data->rows)
		samples -= is_asked(question, row) ? row->weight.samples : 0;
	assert_int_equal(samples, 0);
}

TEST(paths_are_the_selected_stacks_in_order)
{
	for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
		AUTO_PROFILE *profile = random_profile(&seed);
		struct question question;
		ask_at_random(&question, &seed);
		check_paths(profile, &question, pick(&seed, 4));
	}
}

struct graph_check {
	const struct psym_profile *profile;
	const struct question *question;
	const struct psym_graph *graph;
	bool callers_first;
	char first; // the letter that chains start at, or 0
	char chain[DEEPEST + 1];
};

// Of the rows whose chains start with the first `length` letters of `chain`, and are `longer`.
static uint64_t period_of_chain(const struct graph_check *check, size_t length, size_t longer)
{
	uint64_t period = 0;
	vector_for_each(row, &check->profile->events.data->rows) {
		char text[DEEPEST + 1], turned[DEEPEST + 1] = "";
		size_t size = strlen(spell(row, 0, text));
		for (size_t i = 0; i < size; i++)
			turned[i] = text[check->callers_first ? i : size - 1 - i];
		const char *start = check->first ? strchr(turned, check->first) : turned;
		if (is_asked(check->question, row) && start && strlen(start) >= length + longer &&
		    memcmp(start, check->chain, length) == 0)
			period += row->weight.period;
	}
	return period;
}

static void check_node(struct graph_check *check, const struct psym_graph_node *node, size_t length)
{
	if (!node) {
		fail_msg("the graph has no nodes");
		return;
	}
	for (uint32_t i = 0; i < node->link_count; i++)
		check->chain[length++] =
			(char)('a' + check->graph->links.data[node->first_link + i]);
	assert_int_equal(node->total.period, period_of_chain(check, length, 0));
	assert_int_equal(node->below.period, period_of_chain(check, length, 1));
	uint64_t below = 0;
	for (uint32_t i = 0; i < node->child_count; i++) {
		const struct psym_graph_node *child =
			&check->graph->nodes.data[node->first_child + i];
		assert_true(!i || child[-1].total.period >= child->total.period);
		below += child->total.period;
		check_node(check, child, length);
	}
	assert_int_equal(below, node->below.period);
}

TEST(graphs_add_up_callers_and_callees)
{
	for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
		AUTO_PROFILE *profile = random_profile(&seed);
		struct question question;
		ask_at_random(&question, &seed);
		uint32_t keys[1 + 2 * FUNCTIONS], link = pick(&seed, FUNCTIONS + 1) - 1;
		key_by_function(0, keys);
		struct psym_graph_options options = { .callers_first = pick(&seed, 2),
						      .link_count = FUNCTIONS };
		AUTO_PATHS paths = { 0 };
		AUTO_GRAPH graph = { 0 };
		struct psym_path_query query = { &question.selection, keys, tag_by_thread };
		assert_true(psym_paths_init(&paths, profile, &query) && psym_paths_sum(&paths) &&
			    psym_graph_init(&graph, &paths, &options) &&
			    psym_graph_build_from(&graph, link));
		struct graph_check check = { profile, &question, &graph, options.callers_first,
					     (char)(link == PSYM_NO_ID ? 0 : 'a' + link) };
		check_node(&check, graph.nodes.data, 0);
	}
}

static void check_hist(const struct psym_profile *profile, const struct question *question,
		       struct psym_hist *hist)
{
	struct psym_shares expected[1 + FUNCTIONS] = { 0 };
	size_t present = 0;
	for (uint32_t function = 1; function <= FUNCTIONS; function++) {
		vector_for_each(row, &profile->events.data->rows) {
			bool is_own = function_of(row->own) == function;
			if (is_asked(question, row) && is_own)
				weight_add(&expected[function].self, row->weight);
			if (is_asked(question, row) && (is_own || holds(row, function)))
				weight_add(&expected[function].children, row->weight);
		}
		present += expected[function].children.samples != 0;
	}
	assert_int_equal(hist->levels->rows.count, present);
	for (size_t i = 0; i < present; i++) {
		const struct psym_hist_row *row = level_row(hist->levels, i);
		uint32_t function = hist_label(hist, row->labels[0])->function;
		assert_memory_equal(row->shares, &expected[function], sizeof(*row->shares));
		assert_true(!i || level_row(hist->levels, i - 1)->shares->children.period >=
					  row->shares->children.period);
		assert_true(hist_build_graph(hist, row));
		assert_int_equal(hist->graph.nodes.data->total.period,
				 row->shares->children.period);
	}
}

TEST(one_profile_answers_many_histograms)
{
	for (uint64_t round = 0, seed = 3; round < ROUNDS / 4; round++) {
		AUTO_PROFILE *profile = random_profile(&seed);
		struct psym_column_options by_symbol = { .keys = { { PSYM_KEY_SYMBOL }, 1 } };
		AUTO_COLUMNS columns;
		assert_true(psym_columns_init(&columns, profile, &by_symbol));
		for (int asked = 0; asked < 4; asked++) {
			struct question question;
			ask_at_random(&question, &seed);
			struct psym_hist_options options = { .children = true,
							     .callers_first = pick(&seed, 2) };
			AUTO_HIST hist;
			assert_true(
				psym_hist_init(&hist, &columns, &options, &question.selection, 1));
			check_hist(profile, &question, &hist);
			add_rows(profile, &seed);
		}
	}
}

TEST(sums_by_time_and_by_site)
{
	for (uint64_t round = 0, seed = 4; round < ROUNDS; round++) {
		AUTO_PROFILE *profile = random_profile(&seed);
		struct question question;
		ask_at_random(&question, &seed);
		struct sums {
			struct psym_weight spans[2], sites[1 + 2 * FUNCTIONS];
		} got = { 0 }, expected = { 0 };
		psym_selection_sum_time(profile, &question.selection, 4, got.spans, 2);
		psym_selection_sum_sites(profile, &question.selection, got.sites);
		vector_for_each(row, &profile->events.data->rows) {
			if (is_asked(&question, row))
				weight_add(&expected.sites[row->own], row->weight);
			if (is_asked(&question, row) && row->time < 8)
				weight_add(&expected.spans[row->time / 4], row->weight);
		}
		assert_memory_equal(&got, &expected, sizeof(got));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_are_the_selected_stacks_in_order),
		cmocka_unit_test(graphs_add_up_callers_and_callees),
		cmocka_unit_test(one_profile_answers_many_histograms),
		cmocka_unit_test(sums_by_time_and_by_site),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
