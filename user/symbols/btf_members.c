/* Follows pointers and offsets through BTF's types. */
#include <bpf/btf.h>

#include "base/text.h"
#include "symbols/kernel_btf.h"

uint32_t btf_plain_id(const struct btf *btf, uint32_t id)
{
	for (const struct btf_type *type;
	     type = btf__type_by_id(btf, id), btf_is_mod(type) || btf_is_typedef(type);)
		id = type->type;
	return id;
}

/* What a pointer leads to; void for any other type. */
static uint32_t pointed_id(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, btf_plain_id(btf, id));

	return btf_is_ptr(type) ? btf_plain_id(btf, type->type) : 0;
}

uint32_t btf_pointed_structure(const struct btf *btf, uint32_t type)
{
	uint32_t id = pointed_id(btf, type);

	return btf_is_composite(btf__type_by_id(btf, id)) ? id : 0;
}

struct btf_place btf_member_at(const struct btf *btf, uint32_t structure, int32_t offset)
{
	const struct btf_type *type = btf__type_by_id(btf, structure);

	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		int32_t inside = offset - (int32_t)btf_member_bit_offset(type, i) / 8;
		uint32_t id = btf_plain_id(btf, btf_members(type)[i].type);
		const struct btf_type *member = btf__type_by_id(btf, id);

		if (inside == 0 && btf_is_ptr(member))
			return (struct btf_place){ structure, type->size, offset, id };

		struct btf_place place =
			inside >= 0 && btf_is_composite(member) && (uint32_t)inside < member->size ?
				btf_member_at(btf, id, inside) :
				(struct btf_place){};

		if (place.type)
			return place;
	}
	return (struct btf_place){};
}

const struct btf_type *btf_function_type(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	return btf__type_by_id(btf, btf_is_func(type) ? type->type : pointed_id(btf, id));
}

/* By name, as a module's BTF may repeat a type of the image's under another id. */
static uint64_t type_hash(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, btf_plain_id(btf, id));
	uint64_t pointers = 0;

	for (; btf_is_ptr(type); pointers++)
		type = btf__type_by_id(btf, btf_plain_id(btf, type->type));

	const char *name = btf__name_by_offset(btf, type->name_off);

	return text_hash(name, strlen(name)) + (pointers ? pointers << 32 : type->size);
}

uint64_t btf_signature(const struct btf *btf, uint32_t id)
{
	const struct btf_type *signature = btf_function_type(btf, id);

	if (!btf_is_func_proto(signature))
		return 0;

	uint64_t hash = type_hash(btf, signature->type) | 1;

	for (int i = 0; i < btf_vlen(signature); i++)
		hash = hash * UINT64_C(0x100000001b3) +
		       type_hash(btf, btf_params(signature)[i].type);
	return hash;
}

uint32_t btf_result_type(const struct btf *btf, uint32_t function)
{
	return btf_function_type(btf, function)->type;
}

void btf_register_types(const struct btf *btf, uint32_t function, uint32_t *types,
			uint32_t registers)
{
	const struct btf_type *signature = btf_function_type(btf, function);

	for (uint32_t i = 0; i < MIN(btf_vlen(signature), registers); i++) {
		types[i] = btf_params(signature)[i].type;
		if (btf__resolve_size(btf, types[i]) > (int64_t)sizeof(uint64_t))
			break;
	}
}
