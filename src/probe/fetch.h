// From a variable and an expression on it to the kernel's syntax for fetching its value.
//
//	file->f_inode->i_mode		where `file` is in %di
//	+0(+40(%di)):x16		f_inode lies 40 bytes into it, and i_mode first in that
//
// Variables and their types come from DWARF or from BTF.
#pragma once

#include "base/vector.h"
#include "probe/spec.h"

struct psym_type_ops;

// A type of some source, which gives `id` and `dimension` their meaning.
struct psym_type {
	const struct psym_type_ops *ops;
	void *source;
	uintptr_t id; // 0 is void
	unsigned int dimension; // how many indices an array of arrays has been given
};

enum psym_type_kind {
	PSYM_TYPE_OTHER, // void, a function, or a structure that is only declared
	PSYM_TYPE_NUMBER,
	PSYM_TYPE_POINTER,
	PSYM_TYPE_REFERENCE,
	PSYM_TYPE_ARRAY,
	PSYM_TYPE_STRUCTURE, // also a union or a class
};

// Of a type without its typedefs and qualifiers.
struct psym_type_shape {
	enum psym_type_kind kind;
	uint64_t size;
	bool is_signed;
	struct psym_type element; // of a pointer, a reference or an array
};

struct psym_member {
	struct psym_type type;
	uint64_t bit_offset; // in the order of memory
	uint64_t bit_size; // 0 unless it is a bitfield
};

struct psym_type_ops {
	struct psym_type_shape (*shape)(struct psym_type type);

	// Also among those of unnamed members and base classes.
	bool (*member)(struct psym_type type, const char *name, struct psym_member *ret);

	// As C writes it, without qualifiers.
	const char *(*name)(struct psym_type type, struct psym_probe_strings *strings);
};

enum psym_location_kind {
	PSYM_NOWHERE,
	PSYM_IS_VALUE, // the value is base + offset
	PSYM_IN_MEMORY, // it lies at base + offset
};

enum psym_location_base {
	PSYM_BASE_FETCH, // `base` is something that the kernel can fetch, such as "%di"
	PSYM_BASE_SYMBOL, // the address of the kernel's symbol `base`
	PSYM_BASE_FILE, // where the start of the probed program is mapped
};

struct psym_value_location {
	enum psym_location_kind kind;
	enum psym_location_base base_kind;
	const char *base;
	int64_t offset;
};

// A part of a structure that the compiler has taken apart.
struct psym_value_piece {
	uint64_t start, size;
	struct psym_value_location location;
};

struct psym_variable {
	const char *name;
	struct psym_type type;
	bool is_parameter, is_global;
	struct psym_value_location location; // PSYM_NOWHERE if it has pieces
	const struct psym_value_piece *pieces;
	size_t piece_count;
	uintptr_t id; // for its source
};

struct psym_variables {
	VECTOR(struct psym_variable) items;
};

struct psym_fetch {
	const char *name, *text;
	const char *type; // NULL for the kernel's default
};

// What lies in memory at a location, as a value.
struct psym_value_location psym_location_load(struct psym_probe_strings *strings,
					      struct psym_value_location location,
					      bool in_user_memory);

// Gives PSYM_ERROR_NOT_FOUND if the value is nowhere that a probe can read, and another error if
// the expression does not fit the types.
struct psym_error *psym_fetch_variable(struct psym_probe_strings *strings,
				       const struct psym_variable *variable,
				       const struct psym_argument_spec *argument, bool big_endian,
				       struct psym_fetch *ret);

// Whether a probe can read the variable as a whole.
bool psym_variable_is_available(struct psym_probe_strings *strings,
				const struct psym_variable *variable);
