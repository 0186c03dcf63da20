// Describes the tasks that ran before the capture did, with the records that the kernel would have
// written for them, from /proc.
#pragma once

#include "base/buf.h"
#include "base/build_id.h"
#include "base/intern.h"
#include "capture/system.h"

// Takes a record's type, flags, body and task.
typedef struct psym_error *psym_synthesized(void *context, uint32_t type, uint16_t misc,
					    struct psym_span body, int32_t pid, int32_t tid);

struct psym_synthesizer {
	psym_synthesized *emit;
	void *context;
	bool data_maps; // also those that hold no code
	struct psym_buf body;
	struct psym_intern files; // by device and inode
	VECTOR(struct psym_build_id) build_ids; // by the id of the file
};

static inline struct psym_synthesizer synthesizer_for(psym_synthesized *emit, void *context,
						      bool data_maps)
{
	return (struct psym_synthesizer){ .emit = emit,
					  .context = context,
					  .data_maps = data_maps };
}

// Its threads with their names and, if `with_maps`, its maps with their files' build ids. What has
// ended or may not be read gives nothing.
struct psym_error *psym_synthesize_process(struct psym_synthesizer *synthesizer, int pid,
					   bool with_maps);

// Every cgroup's id and path.
struct psym_error *psym_synthesize_cgroups(struct psym_synthesizer *synthesizer);

void psym_synthesizer_free(struct psym_synthesizer *synthesizer);
