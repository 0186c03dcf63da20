// The public face of a frame: its object, and the function and source position of each level.
#include "api/handle.h"

_Static_assert(PERFSYM_BUILD_ID_SIZE == PSYM_BUILD_ID_TEXT, "the header states the size");

static const struct psym_frame *own(const struct perfsym_frame *frame)
{
	return (const struct psym_frame *)frame;
}

enum perfsym_kind perfsym_frame_kind(const struct perfsym_frame *frame)
{
	static const enum perfsym_kind kinds[] = {
		[PSYM_OBJECT_USER] = PERFSYM_KIND_USER,
		[PSYM_OBJECT_JIT] = PERFSYM_KIND_JIT,
		[PSYM_OBJECT_KERNEL] = PERFSYM_KIND_KERNEL,
		[PSYM_OBJECT_MODULE] = PERFSYM_KIND_MODULE,
		[PSYM_OBJECT_BPF] = PERFSYM_KIND_BPF,
	};
	const struct psym_object *object = own(frame)->place.object;
	return object ? kinds[object->kind] : PERFSYM_KIND_NONE;
}

enum perfsym_status perfsym_frame_status(const struct perfsym_frame *frame)
{
	static const enum perfsym_status statuses[PSYM_NAME_STATUS_COUNT] = {
		[PSYM_NAMED] = PERFSYM_NAMED,
		[PSYM_NAMED_UNCERTAIN] = PERFSYM_NAMED_UNCERTAIN,
		[PSYM_UNNAMED_UNMAPPED] = PERFSYM_NOT_MAPPED,
		[PSYM_UNNAMED_FILE_MISSING] = PERFSYM_FILE_MISSING,
		[PSYM_UNNAMED_FILE_DIFFERS] = PERFSYM_FILE_DIFFERS,
		[PSYM_UNNAMED_FILE_DAMAGED] = PERFSYM_FILE_DAMAGED,
		[PSYM_UNNAMED_HIDDEN] = PERFSYM_ADDRESSES_HIDDEN,
		[PSYM_UNNAMED_STRIPPED] = PERFSYM_STRIPPED,
		[PSYM_UNNAMED_NO_SYMBOL] = PERFSYM_NO_SYMBOL,
	};
	return statuses[own(frame)->name_status];
}

const char *perfsym_frame_object(const struct perfsym_frame *frame)
{
	const struct psym_object *object = own(frame)->place.object;
	return object ? object->name : NULL;
}

void perfsym_frame_build_id(const struct perfsym_frame *frame, char text[PERFSYM_BUILD_ID_SIZE])
{
	const struct psym_object *object = own(frame)->place.object;
	psym_build_id_format(object ? &object->identity.build_id : &(struct psym_build_id){ 0 },
			     text);
}

uint64_t perfsym_frame_offset(const struct perfsym_frame *frame)
{
	const struct psym_function *function = own(frame)->function;
	return function ? own(frame)->place.offset - function->start : 0;
}

size_t perfsym_frame_levels(const struct perfsym_frame *frame)
{
	return own(frame)->level_count;
}

static struct psym_level level_of(const struct perfsym_frame *frame, size_t level)
{
	return level < own(frame)->level_count ? own(frame)->levels[level] :
						 (struct psym_level){ 0 };
}

const char *perfsym_frame_function(const struct perfsym_frame *frame, size_t level)
{
	const struct psym_function *function = level_of(frame, level).function;
	return function ? function->name : NULL;
}

const char *perfsym_frame_linkage_name(const struct perfsym_frame *frame, size_t level)
{
	const struct psym_function *function = level_of(frame, level).function;
	return function ? function->linkage_name : NULL;
}

const char *perfsym_frame_file(const struct perfsym_frame *frame, size_t level)
{
	return level_of(frame, level).file;
}

uint32_t perfsym_frame_line(const struct perfsym_frame *frame, size_t level)
{
	return level_of(frame, level).line;
}
