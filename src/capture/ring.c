// Maps the rings, as large as locked memory allows, and reads records from them.
#include "capture/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cursor.h"
#include "capture/configure.h"
#include "capture/permission.h"

enum { SMALLEST_RING = 64 << 10, SMALLEST_SIDE_BAND = 16 << 10, LARGEST_SIDE_BAND = 256 << 10 };

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static struct psym_error *add_ring(struct psym_rings *rings, struct psym_ring ring,
				   const struct psym_capture_options *options)
{
	union psym_attr attr = { .words = { 0 } };
	attr.fields = psym_dummy_attr(options);
	attr.fields.watermark = true;
	attr.fields.wakeup_watermark =
		ring.side_band || options->unbuffered ? 1 : (uint32_t)(ring.size / 4);
	if (!vector_reserve(&rings->items, 1))
		return psym_out_of_memory();
	ring.fd = psym_perf_event_open(&attr, (struct psym_event_site){ getpid(), ring.cpu }, -1);
	if (ring.fd < 0)
		return psym_explain_refusal_of_all(errno);
	rings->items.data[rings->items.count++] = ring;
	return NULL;
}

// The side band is needed from every CPU, since a task may map a file on one and run on another.
static struct psym_error *add_rings(struct psym_rings *rings, const struct psym_target *target,
				    const struct psym_capture_options *options, size_t size)
{
	size_t side_size = max_u64(
		min_u64(max_u64(size / 4, SMALLEST_SIDE_BAND), LARGEST_SIDE_BAND), page_size());
	rings->sample_ring_size = size;
	struct psym_error *err = NULL;
	for (size_t i = 0; !err && i < target->cpus.ids.count; i++)
		err = add_ring(rings, (struct psym_ring){ target->cpus.ids.data[i], .size = size },
			       options);
	for (size_t i = 0; !err && i < target->online.ids.count; i++)
		err = add_ring(rings,
			       (struct psym_ring){ target->online.ids.data[i], .side_band = true,
						   .size = side_size },
			       options);
	return err;
}

// Gives an error number, or 0.
static int map_rings(struct psym_rings *rings)
{
	vector_for_each(ring, &rings->items) {
		uint8_t *start = mmap(NULL, page_size() + ring->size, PROT_READ | PROT_WRITE,
				      MAP_SHARED, ring->fd, 0);
		if (start == MAP_FAILED)
			return errno;
		ring->page = (void *)start;
		ring->data = start + page_size();
	}
	return 0;
}

struct psym_error *psym_rings_open(struct psym_rings *rings, const struct psym_target *target,
				   const struct psym_capture_options *options, size_t size)
{
	// What the user may still lock depends on their other processes, so only trying tells.
	for (size = options->ring_size ? options->ring_size : size;; size /= 2) {
		struct psym_error *err = add_rings(rings, target, options, size);
		int errnum = err ? 0 : map_rings(rings);
		if (!errnum)
			return err;
		size_t needed = 0;
		vector_for_each(ring, &rings->items)
			needed += page_size() + ring->size;
		psym_rings_close(rings);
		if (options->ring_size || size <= max_u64(SMALLEST_RING, page_size()) ||
		    (errnum != EPERM && errnum != ENOMEM))
			return psym_explain_locked_memory(errnum, needed);
	}
}

void psym_rings_close(struct psym_rings *rings)
{
	vector_for_each(ring, &rings->items) {
		if (ring->page)
			munmap(ring->page, page_size() + ring->size);
		close(ring->fd);
	}
	vector_free(&rings->items);
}

const struct psym_ring *psym_rings_find(const struct psym_rings *rings, int cpu, bool side_band)
{
	vector_for_each(ring, &rings->items)
		if (ring->cpu == cpu && ring->side_band == side_band)
			return ring;
	return NULL;
}

struct psym_span psym_ring_peek(struct psym_ring *ring, uint8_t scratch[UINT16_MAX + 1])
{
	if (ring->tail == ring->head)
		return (struct psym_span){ 0 };
	// Records are aligned to 8 bytes, so a header is never split.
	size_t at = ring->tail & (ring->size - 1), to_end = ring->size - at;
	size_t size = load_u16(ring->data + at + offsetof(struct perf_event_header, size), false);
	if (size < PERF_RECORD_HEADER_SIZE || size > ring->head - ring->tail) {
		// Kernels have let a size overflow. Nothing tells where the next record is.
		ring_consume(ring, ring->head - ring->tail);
		return (struct psym_span){ 0 };
	}
	if (size <= to_end)
		return (struct psym_span){ ring->data + at, size };
	memcpy(scratch, ring->data + at, to_end);
	memcpy(scratch + to_end, ring->data, size - to_end);
	return (struct psym_span){ scratch, size };
}
