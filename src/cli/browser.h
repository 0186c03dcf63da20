// Hands the terminal to the browser, and takes it back.
#pragma once

#include "cli/context.h"
#include "tui/browser.h"

// The flags by which a user chooses. Without either, the terminal decides.
struct cli_interface {
	bool tui, stdio;
};

// Whether the words of `report -g`, which may be NULL, ask for a graph that the browser lacks.
bool cli_graph_needs_text(const char *words);

// `text_flag` names a flag that was given and that only the text has, or is NULL.
struct psym_error *cli_wants_browser(struct cli_interface interface, const char *text_flag,
				     bool *ret);

// Until it is closed, messages are kept back, and the terminal is restored if the command is ended.
struct psym_error *cli_open_terminal(struct tui_options *options);
void cli_close_terminal(void);

// Opens every -i, and browses them.
struct psym_error *cli_browse(struct cli_context *cli, struct tui_options options);

// Checks the flags that say where sources are, and takes in the value of -M.
struct psym_error *cli_finish_listing_options(struct psym_annotate_options *view,
					      const char *syntax);
