// The kernel's ring buffers: two for each CPU.
//
// Samples go into a large one, which wakes its reader at a quarter full. All other records (the
// side band) go into a small one that wakes it at once. So a flood of samples cannot cost a map,
// and a file can be opened before it is gone.
//
// A ring belongs to a dummy event on our own process, and the real events are redirected into it.
// So its size is settled before theirs are, and one descriptor stands for any number of threads.
#pragma once

#include "capture/options.h"
#include "capture/target.h"
#include "perfdata/format/abi.h"

struct psym_ring {
	int cpu, fd;
	bool side_band;
	struct perf_event_mmap_page *page; // NULL until it is mapped
	const uint8_t *data;
	size_t size; // a power of two
	uint64_t head, tail; // of the records that are being read
};

// All zeros is none.
struct psym_rings {
	VECTOR(struct psym_ring) items; // those of samples come first
	size_t sample_ring_size;
};

// Unless the options fix it, `size` is halved until locked memory allows it.
struct psym_error *psym_rings_open(struct psym_rings *rings, const struct psym_target *target,
				   const struct psym_capture_options *options, size_t size);
void psym_rings_close(struct psym_rings *rings);

// NULL if that CPU has none.
const struct psym_ring *psym_rings_find(const struct psym_rings *rings, int cpu, bool side_band);

// Makes what the kernel has written so far available to psym_ring_peek().
static inline void ring_refresh(struct psym_ring *ring)
{
	ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

// The next record, or an empty span. One that wraps around the end is joined in `scratch`.
struct psym_span psym_ring_peek(struct psym_ring *ring, uint8_t scratch[UINT16_MAX + 1]);

// Gives the record's room back to the kernel.
static inline void ring_consume(struct psym_ring *ring, size_t size)
{
	ring->tail += size;
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
