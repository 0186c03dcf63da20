// Which inodes the recording mapped at each path, and in what order.
//
// It takes a reading of its own of the whole recording, which is put off until the first question.
// Most runs have none, as the files on the recording's host answer it.
#pragma once

#include "perfdata/format/header.h"
#include "store/store.h"

struct psym_map_history;

// `path` and `diag` must outlive it. NULL without memory.
struct psym_map_history *psym_map_history_create(const char *path, const struct psym_diag *diag);
void psym_map_history_destroy(struct psym_map_history *history);

// For psym_origin: whether another inode of the same device took over the identity's path for good.
// False for a recording that cannot be read twice. Thread-safe.
bool psym_map_history_has_successor(void *history, const struct psym_identity *identity);
