// What the decoders of several architectures share.
#include "arch/abi.h"

void psym_effect_access(struct psym_effect *effect, const struct psym_access *access,
			const uint8_t *slots, size_t count)
{
	enum psym_move_kind kind = access->is_load ? PSYM_MOVE_LOAD : PSYM_MOVE_STORE;
	size_t base_index = count;
	for (size_t i = 0; i < count; i++) {
		if (access->is_load && !access->word_size)
			effect_clobber(effect, slots[i]);
		else if (access->is_load && slots[i] == access->base)
			base_index = i;
		else if (access->word_size)
			effect_move(effect, kind, slots[i], access->base,
				    access->offset + (int64_t)i * access->word_size);
	}
	// The base is loaded last, as the other moves need it.
	if (base_index < count)
		effect_move(effect, kind, access->base, access->base,
			    access->offset + (int64_t)base_index * access->word_size);
	else if (access->update)
		effect_move(effect, PSYM_MOVE_ADD, access->base, access->base, access->update);
}
