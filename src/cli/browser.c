// What `report`, `annotate` and `top` do around the browser.
#include "cli/browser.h"

#include "base/text.h"
#include "cli/signals.h"
#include "tui/terminal.h"

bool cli_graph_needs_text(const char *words)
{
	static const char *const graphs[] = { "flat", "fractal", "folded", "address", "srcline" };
	for (size_t i = 0; words && i < ARRAY_SIZE(graphs); i++)
		if (strstr(words, graphs[i]))
			return true;
	return false;
}

struct psym_error *cli_wants_browser(struct cli_interface interface, const char *text_flag,
				     bool *ret)
{
	if (interface.tui && (interface.stdio || text_flag))
		return psym_errorf(PSYM_ERROR_USAGE, "--tui does not go with %s",
				   interface.stdio ? "--stdio" : text_flag);
	*ret = interface.tui || (!interface.stdio && !text_flag && tui_terminal_is_usable());
	return NULL;
}

struct psym_error *cli_open_terminal(struct tui_options *options)
{
	cli_call_on_signal(tui_terminal_rescue);
	struct psym_error *err = tui_terminal_open();
	cli_hold_messages(!err);
	options->warnings = cli_held_messages;
	return err;
}

void cli_close_terminal(void)
{
	tui_terminal_close();
	cli_hold_messages(false);
}

struct psym_error *cli_browse(struct cli_context *cli, struct tui_options options)
{
	options.report.interactive = true;
	options.inlines = cli->options.frames.inlines;
	cli->options.frames.inlines = true;
	struct psym_sessions sessions;
	struct psym_error *err;
	if ((err = cli_open_recordings(cli, &sessions)) || (err = cli_open_terminal(&options)))
		return err;
	bool finished = false;
	err = tui_browse_recordings(sessions, &options, &finished);
	cli_close_terminal();
	cli->no_notes |= !finished;
	return err;
}

// objdump's words, of which the last counts. Its two kinds of mnemonics go with their syntaxes.
static struct psym_error *parse_syntax(const char *list, bool *ret_intel)
{
	for (const char *word = list, *end = list; *end; word = end + 1) {
		end = strchrnul(word, ',');
		struct psym_text text = { word, end };
		*ret_intel = text_equals(text, "intel") || text_equals(text, "intel-mnemonic");
		if (!*ret_intel && !text_equals(text, "att") && !text_equals(text, "att-mnemonic"))
			return psym_errorf(PSYM_ERROR_USAGE,
					   "--disassembler-style takes att or intel, not '%s'",
					   list);
	}
	return NULL;
}

struct psym_error *cli_finish_listing_options(struct psym_annotate_options *view,
					      const char *syntax)
{
	if (view->prefix ? view->source_dir != NULL : view->prefix_strip)
		return psym_errorf(PSYM_ERROR_USAGE,
				   view->prefix ? "give --prefix or --source-dir, not both" :
						  "--prefix-strip needs --prefix");
	return parse_syntax(syntax, &view->intel_syntax);
}
