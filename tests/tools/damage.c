// damage RECORDING SEED STEP: runs `script` and the dumps on the recording cut at an offset, and
// with the byte there changed, for one offset in every STEP. Prints how many of these could be
// read.
#include "base/hash.h"
#include "fuzz/script_bytes.h"

int main(int argc, char **argv)
{
	AUTO_FILE file = { 0 };
	if (argc != 4 || psym_file_load(argv[1], &file) ||
	    !script_bytes(file.bytes, DETAIL_FIELDS)) {
		fputs("usage: damage RECORDING SEED STEP, with a recording that has every field\n",
		      stderr);
		return 2;
	}
	uint64_t seed = strtoull(argv[2], NULL, 0), step = max_u64(strtoull(argv[3], NULL, 0), 1);
	size_t size = file.bytes.size, cut = 0, changed = 0;
	AUTO_FREE uint8_t *copy = malloc(size);
	if (!copy)
		return 1;
	memcpy(copy, file.bytes.data, size);
	for (size_t at = seed % step; at < size; at += step) {
		cut += script_bytes((struct psym_span){ copy, at }, DETAIL_FIELDS);
		dump_bytes((struct psym_span){ copy, at });
		copy[at] ^= (uint8_t)(1 + hash_u64(hash_add(seed, at)) % 255);
		changed += script_bytes((struct psym_span){ copy, size }, DETAIL_FIELDS);
		dump_bytes((struct psym_span){ copy, size });
		copy[at] = file.bytes.data[at];
	}
	printf("%zu %zu\n", cut, changed);
	return 0;
}
