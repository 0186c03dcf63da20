// A list of buffers under a lock. Bytes are copied outside it.
#include "capture/byte_queue.h"

struct psym_queued_bytes {
	struct psym_queued_bytes *next;
	struct psym_buf bytes;
	size_t taken;
};

void psym_byte_queue_init(struct psym_byte_queue *queue)
{
	*queue = (struct psym_byte_queue){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };
}

static void free_pieces(struct psym_queued_bytes *next)
{
	while (next) {
		AUTO_FREE struct psym_queued_bytes *piece = next;
		next = piece->next;
		psym_buf_free(&piece->bytes);
	}
}

void psym_byte_queue_free(struct psym_byte_queue *queue)
{
	free_pieces(take_ptr(queue->first));
	free_pieces(take_ptr(queue->spare));
	psym_error_free(take_ptr(queue->err));
}

// An empty piece, or NULL without memory.
static struct psym_queued_bytes *take_spare(struct psym_byte_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	struct psym_queued_bytes *piece = queue->spare;
	if (piece) {
		queue->spare = piece->next;
		queue->spare_count--;
	}
	pthread_mutex_unlock(&queue->lock);
	return piece ? piece : calloc(1, sizeof(*piece));
}

struct psym_error *psym_byte_queue_push(struct psym_byte_queue *queue, struct psym_buf *bytes)
{
	if (!bytes->size && !bytes->failed)
		return NULL;
	struct psym_queued_bytes *piece = bytes->failed ? NULL : take_spare(queue);
	if (!piece)
		return psym_out_of_memory();
	struct psym_buf empty = piece->bytes;
	*piece = (struct psym_queued_bytes){ .bytes = *bytes };
	pthread_mutex_lock(&queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = piece;
	queue->last = piece;
	queue->size += bytes->size;
	*bytes = empty;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
	return NULL;
}

void psym_byte_queue_end(struct psym_byte_queue *queue, struct psym_error *err)
{
	pthread_mutex_lock(&queue->lock);
	queue->ended = true;
	queue->err = err;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

// A round comes in several pieces at once. Growing a new buffer for each cost as much as filling
// it.
static void drop_first(struct psym_byte_queue *queue)
{
	enum { MOST_SPARE = 32 };
	pthread_mutex_lock(&queue->lock);
	struct psym_queued_bytes *piece = queue->first;
	queue->first = take_ptr(piece->next);
	if (queue->spare_count < MOST_SPARE) {
		piece->bytes.size = 0;
		piece->next = queue->spare;
		queue->spare = take_ptr(piece);
		queue->spare_count++;
	}
	pthread_mutex_unlock(&queue->lock);
	free_pieces(piece);
}

struct psym_error *psym_byte_queue_read(struct psym_byte_queue *queue, uint8_t *to, size_t room,
					size_t *ret_size)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->first && !queue->ended)
		pthread_cond_wait(&queue->changed, &queue->lock);
	struct psym_queued_bytes *piece = queue->first;
	struct psym_error *err = piece ? NULL : take_ptr(queue->err);
	pthread_mutex_unlock(&queue->lock);
	*ret_size = piece ? min_u64(room, piece->bytes.size - piece->taken) : 0;
	if (!piece)
		return err;
	memcpy(to, piece->bytes.data + piece->taken, *ret_size);
	piece->taken += *ret_size;
	queue->size -= *ret_size;
	if (piece->taken == piece->bytes.size)
		drop_first(queue);
	return NULL;
}
