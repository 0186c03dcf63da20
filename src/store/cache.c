#include "store/cache.h"

#include "base/buf.h"

char *psym_cache_folder(const char *named)
{
	const char *set = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	if (named || (set && *set))
		return strdup(named ? named : set);
	return home ? psym_format("%s/.debug", home) : strdup(".debug");
}

void psym_glob_below(const char *folder, const char *pattern, glob_t *ret)
{
	AUTO_BUF whole = { 0 };
	for (const char *c = folder; *c; c++) {
		if (strchr("*?[\\", *c))
			buf_char(&whole, '\\');
		buf_char(&whole, *c);
	}
	psym_buf_printf(&whole, "/%s", pattern);
	glob(psym_buf_text(&whole), 0, NULL, ret);
}
