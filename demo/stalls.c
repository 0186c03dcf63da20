// A server with three faults, for the picture in docs/flamegraph.md: a spike of 200 ms on the CPU,
// a lock that is held too long, and a sleep.
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile unsigned long state;

static long cpu_microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline __attribute__((always_inline)) void compute(long microseconds)
{
	for (long end = cpu_microseconds() + microseconds; cpu_microseconds() < end;)
		for (int i = 0; i < 20000; i++)
			state = state * 31 + 7;
}

static NOINLINE void parse_request(void)
{
	compute(600);
}

static NOINLINE void render_reply(void)
{
	compute(900);
}

static NOINLINE void rebuild_index(void)
{
	compute(200000);
}

static NOINLINE void look_up(void)
{
	pthread_mutex_lock(&cache_lock);
	compute(200);
	pthread_mutex_unlock(&cache_lock);
}

static NOINLINE void retry_later(void)
{
	usleep(400000);
	state++;
}

static NOINLINE void serve(int request, long worker)
{
	parse_request();
	look_up();
	if (worker == 0 && request == 250)
		rebuild_index();
	if (worker == 1 && request == 1100)
		retry_later();
	render_reply();
	usleep(1000);
	state++;
}

static void *work(void *worker)
{
	pthread_setname_np(pthread_self(), "worker");
	for (int request = 0; request < 1300; request++)
		serve(request, worker != NULL);
	return NULL;
}

static NOINLINE void save_cache(void)
{
	pthread_mutex_lock(&cache_lock);
	usleep(300000);
	pthread_mutex_unlock(&cache_lock);
}

int main(void)
{
	pthread_t workers[2];
	pthread_create(&workers[0], NULL, work, NULL);
	pthread_create(&workers[1], NULL, work, workers);
	sleep(2);
	save_cache();
	for (int i = 0; i < 2; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
