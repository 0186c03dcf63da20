// Writes and reads the version and the content ids of our recordings.
#include "perfdata/format/extensions.h"

#include <endian.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>

#include "base/error.h"

#define RECORDER "perfsym "
#define FORMAT " (format 1, id "

static const char content_mark[8] = "perfsym";

char *psym_recorder_version(const char *release, uint64_t unique, char id[PSYM_RECORDING_ID_TEXT])
{
	snprintf(id, PSYM_RECORDING_ID_TEXT, "%016" PRIx64, unique);
	return psym_format(RECORDER "%s" FORMAT "%s)", release ? release : "library", id);
}

void psym_read_recorder_version(struct psym_header *header, const char *version)
{
	enum { DIGITS = PSYM_RECORDING_ID_TEXT - 1 };
	const char *format = version && starts_with(version, RECORDER) ? strstr(version, FORMAT) :
									 NULL;
	// It becomes part of a path.
	if (format && strspn(format + strlen(FORMAT), "0123456789abcdef") == DIGITS)
		memcpy(header->recording_id, format + strlen(FORMAT), DIGITS);
}

struct psym_build_id psym_content_id(struct psym_span contents)
{
	uint64_t sums = (uint64_t)libdeflate_crc32(0, contents.data, contents.size) << 32 |
			libdeflate_adler32(1, contents.data, contents.size);
	uint64_t words[] = { htobe64(contents.size), htobe64(sums) };
	return psym_build_id_from((struct psym_span){ (const uint8_t *)words, sizeof(words) });
}

void psym_write_content_id(struct psym_buf *out, const struct psym_build_id *id)
{
	buf_bytes(out, content_mark, sizeof(content_mark));
	buf_bytes(out, id->bytes, PSYM_CONTENT_ID_SIZE);
}

struct psym_build_id psym_read_content_id(struct psym_span rest)
{
	struct psym_span id = span_slice(rest, sizeof(content_mark), PSYM_CONTENT_ID_SIZE);
	return id.size && memcmp(rest.data, content_mark, sizeof(content_mark)) == 0 ?
		       psym_build_id_from(id) :
		       (struct psym_build_id){ 0 };
}
