// How the command sets up malloc(). The library leaves that to its caller.
#pragma once

// Puts the first 128 MiB of the heap, for all threads, on huge pages where the system allows them.
// A run lasts so short a time that page faults and TLB misses would be a fifth of it.
//
// From then on, any allocation that fails ends the command with "out of memory".
void cli_prepare_heap(void);
