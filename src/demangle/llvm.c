// C++ through llvm::ItaniumPartialDemangler, which has no C interface but has kept its methods
// since LLVM 7. Nothing bounds its work, so it runs in a child.
#include <pthread.h>

#include "base/dynlib.h"
#include "demangle/child.h"
#include "demangle/languages.h"

// The first that knows more than libiberty does.
enum { OLDEST_LLVM = 18 };

struct demangler {
	void *members[8]; // it has two
};

struct llvm {
	void (*construct)(struct demangler *self);
	bool (*fails_to_parse)(struct demangler *self, const char *name);
	bool (*is_function)(const struct demangler *self);
	char *(*function_name)(const struct demangler *self, char *buffer, size_t *size);
	char *(*whole_name)(const struct demangler *self, char *buffer, size_t *size);
};

// A loaded library belongs to the whole process, and so does this. It is set once.
static struct {
	pthread_once_t once;
	struct llvm llvm;
	_Atomic enum { NOT_NEEDED, LOADED, MISSING, NO_MEMORY } state;
} library = { PTHREAD_ONCE_INIT };

static void load(void)
{
	static const struct psym_import imports[] = {
		{ "_ZN4llvm23ItaniumPartialDemanglerC1Ev", offsetof(struct llvm, construct) },
		{ "_ZN4llvm23ItaniumPartialDemangler15partialDemangleEPKc",
		  offsetof(struct llvm, fails_to_parse) },
		{ "_ZNK4llvm23ItaniumPartialDemangler10isFunctionEv",
		  offsetof(struct llvm, is_function) },
		{ SIZE_MAX == UINT32_MAX ?
			  "_ZNK4llvm23ItaniumPartialDemangler15getFunctionNameEPcPj" :
			  "_ZNK4llvm23ItaniumPartialDemangler15getFunctionNameEPcPm",
		  offsetof(struct llvm, function_name) },
		{ SIZE_MAX == UINT32_MAX ?
			  "_ZNK4llvm23ItaniumPartialDemangler14finishDemangleEPcPj" :
			  "_ZNK4llvm23ItaniumPartialDemangler14finishDemangleEPcPm",
		  offsetof(struct llvm, whole_name) },
	};
	struct psym_llvm found;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err =
		psym_llvm_load(OLDEST_LLVM, imports, ARRAY_SIZE(imports), &library.llvm, &found);
	library.state = !err ? LOADED : err->code == PSYM_ERROR_MEMORY ? NO_MEMORY : MISSING;
}

// The process ends after it, so nothing is destroyed.
static bool demangle(struct psym_buf *out, const char *name, int style)
{
	const struct llvm *llvm = &library.llvm;
	// With a suffix such as ".cold" it would not count as a function.
	AUTO_FREE char *bare =
		strndup(name, style == PSYM_DEMANGLE_FULL ? strlen(name) : strcspn(name, "."));
	struct demangler demangler;
	llvm->construct(&demangler);
	if (!bare || llvm->fails_to_parse(&demangler, bare))
		return false;
	AUTO_FREE char *text = style != PSYM_DEMANGLE_FULL && llvm->is_function(&demangler) ?
				       llvm->function_name(&demangler, NULL, NULL) :
				       llvm->whole_name(&demangler, NULL, NULL);
	if (!text || strlen(text) > PSYM_MAX_DEMANGLED)
		return false;
	buf_string(out, text);
	return true;
}

bool psym_demangle_by_llvm(struct psym_buf *out, const char *name, enum psym_demangling style)
{
	pthread_once(&library.once, load);
	out->failed |= library.state == NO_MEMORY;
	return library.state == LOADED && psym_demangle_in_child(demangle, out, name, (int)style);
}

bool psym_demangle_missed_llvm(void)
{
	return library.state == MISSING;
}
