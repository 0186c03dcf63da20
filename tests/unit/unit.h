// What the unit tests share.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/hash.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call)                                \
	do {                                           \
		struct psym_error *err_ = (call);      \
		if (err_)                              \
			fail_msg("%s", err_->message); \
	} while (0)

// A seeded sequence for property tests.
static inline uint64_t next_random(uint64_t *seed)
{
	return hash_u64(*seed += 0x9e3779b97f4a7c15);
}
