// Hash functions for tables in memory. Their values are never stored or shown.
#pragma once

#include "base/cursor.h"

static inline uint64_t hash_u64(uint64_t value)
{
	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
	value = (value ^ value >> 29) * 0xd6e8feb86659fd93;
	return value ^ value >> 32;
}

// Adds a value to a running hash, which hash_u64() finishes.
static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
	return ((hash << 23 | hash >> 41) ^ value) * 0x9e3779b97f4a7c15;
}

static inline uint64_t hash_bytes(const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint64_t hash = size, tail = 0;
	for (; size >= 8; bytes += 8, size -= 8)
		hash = hash_add(hash, load_u64(bytes, false));
	while (size--)
		tail = tail << 8 | bytes[size];
	return hash_u64(hash_add(hash, tail));
}
