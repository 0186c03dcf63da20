// Opens tar files and compressed files with libarchive, and words its errors.
#include "store/archive/tar.h"

#include <errno.h>

enum { READ_BLOCK = 128 << 10 };

#define TAR_IMPORT(function) IMPORT(struct psym_tar, function),

static struct psym_error *load(struct psym_tar *tar, const char *name)
{
	static const char *const names[] = { "libarchive.so.13", NULL };
	static const struct psym_import imports[] = { TAR_FUNCTIONS(TAR_IMPORT) };
	tar->name = name;
	return psym_error_prefix(psym_dynlib_load(names, "libarchive13", imports,
						  ARRAY_SIZE(imports), tar),
				 "%s", name);
}

struct psym_error *psym_tar_read(struct psym_tar *tar, int fd, const char *name)
{
	struct psym_error *err = load(tar, name);
	if (err)
		return err;
	tar->archive = tar->archive_read_new();
	if (!tar->archive)
		return psym_out_of_memory();
	// Not every filter: for some, libarchive would start a program.
	if (tar->archive_read_support_filter_bzip2(tar->archive) < ARCHIVE_WARN ||
	    tar->archive_read_support_filter_gzip(tar->archive) < ARCHIVE_WARN ||
	    tar->archive_read_support_filter_xz(tar->archive) < ARCHIVE_WARN ||
	    tar->archive_read_support_filter_zstd(tar->archive) < ARCHIVE_WARN ||
	    tar->archive_read_support_format_tar(tar->archive) ||
	    tar->archive_read_support_format_raw(tar->archive))
		return psym_out_of_memory();
	errno = 0;
	return tar->archive_read_open_fd(tar->archive, fd, READ_BLOCK) ? psym_tar_error(tar) : NULL;
}

static int filter_for(const char *name)
{
	static const struct {
		const char *suffix;
		int filter;
	} filters[] = {
		{ ".tar", ARCHIVE_FILTER_NONE }, { ".gz", ARCHIVE_FILTER_GZIP },
		{ ".tgz", ARCHIVE_FILTER_GZIP }, { ".bz2", ARCHIVE_FILTER_BZIP2 },
		{ ".xz", ARCHIVE_FILTER_XZ },
	};
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
		if (ends_with(name, filters[i].suffix))
			return filters[i].filter;
	return ARCHIVE_FILTER_ZSTD;
}

struct psym_error *psym_tar_write(struct psym_tar *tar, int fd, const char *name)
{
	struct psym_error *err = load(tar, name);
	if (err)
		return err;
	tar->archive = tar->archive_write_new();
	if (!tar->archive)
		return psym_out_of_memory();
	// GNU's format takes names as bytes of any length, whatever the locale.
	if (tar->archive_write_set_format_gnutar(tar->archive) ||
	    tar->archive_write_add_filter(tar->archive, filter_for(name)) ||
	    tar->archive_write_set_bytes_in_last_block(tar->archive, 1) ||
	    tar->archive_write_open_fd(tar->archive, fd))
		return psym_tar_error(tar);
	return NULL;
}

void psym_tar_close(struct psym_tar *tar)
{
	if (tar->archive)
		tar->archive_free(take_ptr(tar->archive));
}

struct psym_error *psym_tar_error(const struct psym_tar *tar)
{
	// Some of libarchive's decoders call it damage when they get no memory.
	int errnum = errno == ENOMEM ? ENOMEM : tar->archive_errno(tar->archive);
	// Its own faults are -1, EILSEQ and EINVAL.
	if (errnum > 0 && errnum != EILSEQ && errnum != EINVAL)
		return psym_error_system(errnum, "%s", tar->name);
	const char *cause = tar->archive_error_string(tar->archive);
	return psym_errorf(PSYM_ERROR_FORMAT, "%s: damaged or cut short: %s", tar->name,
			   cause ? cause : "it ends too soon");
}
