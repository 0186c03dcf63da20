// MD5 (RFC 1321), the checksum that DWARF 5 keeps of a source file.
#pragma once

#include "base/util.h"

enum { PSYM_MD5_SIZE = 16 };

void psym_md5(struct psym_span bytes, uint8_t digest[PSYM_MD5_SIZE]);
