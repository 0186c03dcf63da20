// Whether a file can be the one that was mapped, where no build id was recorded to tell.
// Each function returns the reason why it cannot, or NULL.
#pragma once

#include "store/store.h"

// By its contents, which holds on any machine.
const char *psym_contents_conflict(const struct psym_origin *origin,
				   const struct psym_identity *identity,
				   const struct psym_elf *elf);

// By its inode and dates, for a file in the place that was recorded. Nothing conflicts if the
// recording is from another machine.
const char *psym_inode_conflict(const struct psym_origin *origin,
				const struct psym_identity *identity, const struct psym_elf *elf);

bool psym_has_recorded_inode(const struct psym_identity *identity, const struct psym_elf *elf);
