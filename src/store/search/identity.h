// Whether a file can be the one that was mapped, by all that was recorded but its build id.
// A function that is named for a conflict returns the reason why it cannot, or NULL.
#pragma once

#include "store/store.h"

// By its contents, which holds on any machine. It is for a file that no build id vouches for.
const char *psym_contents_conflict(const struct psym_origin *origin,
				   const struct psym_identity *identity,
				   const struct psym_elf *elf);

// For a file with the recorded build id: whether its code lies elsewhere than the map says.
// patchelf moves code and keeps the id.
const char *psym_layout_conflict(const struct psym_identity *identity, const struct psym_elf *elf);

// By its inode and dates, for a file in the place that was recorded. Nothing conflicts if the
// recording is from another machine.
const char *psym_inode_conflict(const struct psym_origin *origin,
				const struct psym_identity *identity, const struct psym_elf *elf);

enum psym_inode_match { PSYM_INODE_UNKNOWN, PSYM_INODE_SAME, PSYM_INODE_OTHER };

enum psym_inode_match psym_match_inode(const struct psym_origin *origin,
				       const struct psym_identity *identity,
				       const struct psym_elf *elf);
bool psym_on_recorded_device(const struct psym_identity *identity, const struct psym_elf *elf);

// Whether the recording, by its host's name or by the file's inode, is of another machine.
bool psym_recorded_elsewhere(const struct psym_origin *origin, const struct psym_identity *identity,
			     const struct psym_elf *elf);

// Whether `perf inject --jit` made up the map, after the recording had ended.
bool psym_map_is_injected(const struct psym_identity *identity);

// Bounds on when the map was made, if that was on this machine, in nanoseconds since the epoch.
int64_t psym_latest_map_time(const struct psym_origin *origin,
			     const struct psym_identity *identity);
int64_t psym_earliest_map_time(const struct psym_origin *origin,
			       const struct psym_identity *identity);
