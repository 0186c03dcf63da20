// Whether an id from the recording's header is that of the file that ran.
//
// perf reads those ids by path when it ends. If the file was replaced before then, the id is that
// of its successor:
//
//	map of inode 7		mv new app	header: id of inode 9
//	------|--------------------|---------------------|-----------> time
#pragma once

#include "store/search/search.h"

// The detail of a search's step that says so. Archives store it.
#define PSYM_REPLACED_WHILE_RECORDING                                                        \
	"it was replaced during the recording, which has only the later build's id (record " \
	"with --buildid-mmap)"

bool psym_id_is_of_successor(const struct psym_store *store, const struct psym_identity *identity);
