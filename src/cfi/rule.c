// Shortens a row to a rule.
#include "cfi/rule.h"

// Takes in a register that is untouched, or stored near enough.
static bool fits(const struct psym_recovery *recovery, int16_t *ret_offset)
{
	if (recovery->kind != PSYM_RECOVER_AT_OFFSET)
		return recovery->kind == PSYM_RECOVER_SAME;
	*ret_offset = (int16_t)recovery->offset;
	return *ret_offset == recovery->offset;
}

// Where a record may lie anywhere in the frame, tables go by the stack pointer all the same.
static bool keeps_record(const struct psym_abi *abi, const struct psym_rule *rule)
{
	const struct psym_frame_record *record = &abi->record;
	if (!rule->fp_is_saved || !rule->return_is_saved ||
	    rule->return_offset - rule->fp_offset != record->return_offset - record->next_offset)
		return false;
	return rule->cfa_from_fp ? rule->cfa_offset + rule->fp_offset == record->next_offset :
				   !record->ends_frame;
}

struct psym_rule psym_rule_of_row(const struct psym_abi *abi, const struct psym_cfi_row *row)
{
	const struct psym_recovery *cfa = &row->cfa,
				   *return_address = &row->slots[row->return_slot];
	bool is_sum = cfa->kind == PSYM_RECOVER_REGISTER;
	struct psym_rule rule = {
		.cfa_offset = is_sum ? (int32_t)cfa->offset : 0,
		.cfa_from_fp = cfa->slot == abi->fp,
		.return_is_saved = return_address->kind != PSYM_RECOVER_SAME &&
				   return_address->kind != PSYM_RECOVER_REGISTER,
		.fp_is_saved = row->slots[abi->fp].kind != PSYM_RECOVER_SAME,
		.sp_is_saved = row->slots[abi->sp].kind != PSYM_RECOVER_SAME,
		.has_frame = !is_sum || cfa->slot != abi->sp || cfa->offset != abi->cfa_bias,
		.is_signal_frame = row->is_signal_frame,
		.is_doubtful = row->source == PSYM_FROM_EXIDX,
	};
	bool is_simple = is_sum && rule.cfa_offset == cfa->offset && !row->is_signal_frame &&
			 (cfa->slot == abi->sp || cfa->slot == abi->fp) &&
			 (row->return_slot == abi->link ||
			  (abi->link == PSYM_NO_SLOT && row->return_slot == PSYM_SLOT_PC &&
			   rule.return_is_saved)) &&
			 fits(return_address, &rule.return_offset) &&
			 fits(&row->slots[abi->fp], &rule.fp_offset) &&
			 fits(&row->slots[abi->sp], &rule.sp_offset);
	rule.kind = is_simple ? PSYM_RULE_SIMPLE : PSYM_RULE_COMPLEX;
	rule.keeps_record = is_simple && keeps_record(abi, &rule);
	return rule;
}
