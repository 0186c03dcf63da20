// Judges from a mangled name's letters, or from its tree, how long libiberty will take.
#include "demangle/cost.h"

#include <demangle.h>
#include <errno.h>

enum { MAX_TREE_NODES = 64 << 10, MAX_SAVED_TEMPLATES = 32 << 10, MAX_BINDER_DIGITS = 3 };

struct walk {
	uintptr_t nodes; // the array that holds them all
	size_t size;
	size_t budget;
};

// Back-references share subtrees, so a short name can be a huge tree.
static void count_nodes(struct walk *walk, const struct demangle_component *node)
{
	// Also keeps out of a kind of leaf that a later libiberty may add.
	if (!walk->budget || (uintptr_t)node - walk->nodes >= walk->size)
		return;
	walk->budget--;
	switch (node->type) {
	case DEMANGLE_COMPONENT_NAME:
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_SUB_STD:
	case DEMANGLE_COMPONENT_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_EXTENDED_BUILTIN_TYPE:
	case DEMANGLE_COMPONENT_FIXED_TYPE:
	case DEMANGLE_COMPONENT_OPERATOR:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
	case DEMANGLE_COMPONENT_CTOR:
	case DEMANGLE_COMPONENT_DTOR:
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
		break;
	case DEMANGLE_COMPONENT_LAMBDA:
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		count_nodes(walk, node->u.s_unary_num.sub);
		break;
	default:
		count_nodes(walk, node->u.s_binary.left);
		count_nodes(walk, node->u.s_binary.right);
	}
}

// The printer searches the whole tree under a pack expansion before it writes any of it.
static enum psym_demangle_cost cost_of_tree(const char *name, int options)
{
	// "_GLOBAL__I_" and its like come before plain text, or a name with its parameters.
	if (starts_with(name, "_GLOBAL_")) {
		name += strnlen(name, strlen("_GLOBAL__I_"));
		options |= DMGL_PARAMS;
		if (!starts_with(name, "_Z"))
			return PSYM_COST_LOW;
	}
	// A::x in an expression has two manglings, both of which start with "sr". The tree
	// interface chooses between them by a variable that it never sets.
	// Most are among the parameters, so what comes before the first may be all that is parsed.
	const char *unsafe = strstr(name, "sr");
	char head[PSYM_MAX_MANGLED + 1];
	if (unsafe && ((options & DMGL_PARAMS) || name[2] == 'T' || name[2] == 'G'))
		return PSYM_COST_UNKNOWN;
	if (unsafe) {
		*(char *)mempcpy(head, name, (size_t)(unsafe - name)) = '\0';
		name = head;
	}
	AUTO_FREE void *nodes = NULL;
	errno = 0;
	const struct demangle_component *root = cplus_demangle_v3_components(name, options, &nodes);
	if (!root) // the demangler will not get past its parser either
		return unsafe || errno == ENOMEM ? PSYM_COST_UNKNOWN : PSYM_COST_LOW;
	struct walk walk = { (uintptr_t)nodes, 2 * strlen(name) * sizeof(*root), MAX_TREE_NODES };
	count_nodes(&walk, root);
	return walk.budget ? PSYM_COST_LOW : PSYM_COST_EXCESSIVE;
}

enum psym_demangle_cost psym_cxx_demangle_cost(const char *name, int options)
{
	// For each reference to a template parameter, its stack has room for a copy of every
	// template.
	size_t templates = 0, references = 0;
	bool expands = false;
	for (const char *c = name; *c; c++) {
		templates += *c == 'I';
		references += (*c == 'R' || *c == 'O') && (c[1] == 'T' || c[1] == 'S');
		expands |= (*c == 'D' && c[1] == 'p') ||
			   (*c == 's' && (c[1] == 'p' || c[1] == 'Z' || c[1] == 'P'));
	}
	if (templates * references > MAX_SAVED_TEMPLATES)
		return PSYM_COST_EXCESSIVE;
	return expands ? cost_of_tree(name, options) : PSYM_COST_LOW;
}

bool psym_rust_disable_binders(const char *name, char *copy)
{
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	bool changed = false;
	for (const char *c = name; name[1] == 'R' && (c = strchr(c + 1, 'G'));) {
		size_t length = c[-1] == 'F' || c[-1] == 'D' ? strspn(c + 1, digits) : 0;
		if (length <= MAX_BINDER_DIGITS || c[1 + length] != '_')
			continue;
		if (!changed)
			memcpy(copy, name, strlen(name) + 1);
		copy[c - name] = 'H';
		changed = true;
	}
	return changed;
}
