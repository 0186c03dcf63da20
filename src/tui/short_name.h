// Shortens a function's name by dropping what tells least. For C++, Rust, Java and Go alike:
//
//	void ns::Table<std::pair<int, long>, ns::Hash>::insert(Key const&)
//	ns::Table<std::pair<…>, ns::Hash>::insert(…)      deep arguments, parameters, result
//	ns::Table<pair<…>, Hash>::insert(…)               the arguments' namespaces
//	ns::Table<…>::insert(…)                           the arguments
//	…Table<…>::insert(…)                              namespaces, packages and folders
//	…insert(…)
//	insert
#pragma once

#include "base/buf.h"

// Replaces the contents of `out` by the fullest form that `measure` finds no wider than `width`, or
// else by the shortest.
void tui_shorten_name(struct psym_buf *out, const char *name, int width,
		      int (*measure)(const char *text));
