// Passes symbols on to a visitor, moved from their file's addresses to the recorded ones.
#pragma once

#include "symbols/symtab.h"

struct shifted_visitor {
	bool (*visit)(void *context, const struct psym_symbol *symbol);
	void *context;
	uint64_t shift;
};

static inline struct psym_symbol shifted(struct psym_symbol symbol, uint64_t shift)
{
	return (struct psym_symbol){ symbol.start + shift, symbol.end + shift, symbol.name };
}

// Its context is a shifted_visitor.
static inline bool visit_shifted(void *context, const struct psym_symbol *symbol)
{
	const struct shifted_visitor *visitor = context;
	struct psym_symbol moved = shifted(*symbol, visitor->shift);
	return visitor->visit(visitor->context, &moved);
}
