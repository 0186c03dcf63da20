#include "output/each_record.h"

enum { BATCH = 256 };

struct psym_error *psym_each_record(struct psym_reader *reader,
				    void (*visit)(void *context, const struct psym_header *header,
						  const struct psym_record *record),
				    void *context)
{
	const struct psym_header *header = psym_reader_header(reader);
	struct psym_record records[BATCH];
	for (uint64_t total = 0;;) {
		size_t count;
		struct psym_error *err = psym_reader_read(reader, records, BATCH, &count);
		if (err || !count)
			return err;
		for (size_t i = 0; i < count; i++)
			visit(context, header, &records[i]);
		total += count;
		psym_reader_release(reader, total);
	}
}
