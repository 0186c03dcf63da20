// Starts threads for work that lasts only some milliseconds.
#pragma once

#include <pthread.h>

// As pthread_create(), but the thread begins on another CPU than the caller's if it may.
int psym_thread_start(pthread_t *ret, void *(*run)(void *context), void *context);
