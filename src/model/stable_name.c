// Takes from a name what a rebuild may change.
#include "model/stable_name.h"

enum { HASH_DIGITS = 16 };

static bool starts_with_hash(const char *text)
{
	return strspn(text, "0123456789abcdef") == HASH_DIGITS;
}

// The length of the one clone mark at `text`, with its numbers, or 0.
static size_t clone_mark_length(const char *text)
{
	static const char *const marks[] = { ".isra",	".constprop",  ".part",
					     ".cold",	".lto_priv",   ".llvm",
					     ".__uniq", ".localalias", ".specialized" };
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		if (!starts_with(text, marks[i]))
			continue;
		size_t length = strlen(marks[i]), digits;
		while (text[length] == '.' && (digits = strspn(text + length + 1, "0123456789")))
			length += 1 + digits;
		// In "pkg.part" of Go or Java it is the name itself. Only these come without a
		// number.
		bool bare = length == strlen(marks[i]);
		return !bare || starts_with(text, ".cold") || starts_with(text, ".localalias") ?
			       length :
			       0;
	}
	return 0;
}

// The length of one part at `text` that a rebuild may change, or 0.
static size_t unstable_length(const char *text)
{
	if (starts_with(text, "::h") && starts_with_hash(text + 3))
		return 3 + HASH_DIGITS;
	if (starts_with(text, " [clone .")) {
		size_t length = 1 + strcspn(text + 1, "]");
		return text[length] ? length + 1 : length;
	}
	return *text == '.' ? clone_mark_length(text) : 0;
}

void psym_stable_name(struct psym_buf *out, const char *name)
{
	static const char bpf[] = "bpf_prog_";
	size_t prefix = strlen(bpf);
	if (starts_with(name, bpf) && starts_with_hash(name + prefix) &&
	    name[prefix + HASH_DIGITS] == '_') {
		buf_string(out, bpf);
		buf_string(out, name + prefix + HASH_DIGITS + 1);
		return;
	}
	// Only a run of such parts that ends the name is dropped.
	size_t kept = 0;
	for (size_t at = 0; name[at];) {
		size_t unstable = at ? unstable_length(name + at) : 0;
		at += unstable ? unstable : 1;
		if (!unstable)
			kept = at;
	}
	buf_bytes(out, name, kept);
}
