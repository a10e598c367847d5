/* Finds and takes apart the C types of an expression's parts. */
#include "expression/types.h"

#include <bpf/btf.h>

#include "base/text.h"
#include "model/terms.h"

#define ENUMERATOR (-1) /* in place of a BTF kind */

struct answer {
	char *name;
	int kind;
	const struct btf *near;
	int error;
	struct c_type type;
	int64_t value; /* of an enumerator; for a type, its size */
};

static const struct integer {
	const char *name;
	const char *in_btf; /* gcc and clang spell the plain ones differently */
	struct value_type type;
} integers[] = {
#define SIGNED(name, bits)                      \
	{                                       \
		name, "__s" #bits,              \
		{                               \
			TYPE_SIGNED, (bits) / 8 \
		}                               \
	}
#define UNSIGNED(name, bits)                      \
	{                                         \
		name, "__u" #bits,                \
		{                                 \
			TYPE_UNSIGNED, (bits) / 8 \
		}                                 \
	}
	{ "char", "char", { TYPE_UNSIGNED, 1 } },
	{ "unsigned char", "unsigned char", { TYPE_UNSIGNED, 1 } },
	SIGNED("signed char", 8),
	SIGNED("short", 16),
	SIGNED("int", 32),
	SIGNED("long", 64),
	SIGNED("long long", 64),
	SIGNED("s8", 8),
	SIGNED("s16", 16),
	SIGNED("s32", 32),
	SIGNED("s64", 64),
	UNSIGNED("unsigned short", 16),
	UNSIGNED("unsigned", 32),
	UNSIGNED("unsigned int", 32),
	UNSIGNED("unsigned long", 64),
	UNSIGNED("unsigned long long", 64),
	UNSIGNED("size_t", 64),
	UNSIGNED("u8", 8),
	UNSIGNED("u16", 16),
	UNSIGNED("u32", 32),
	UNSIGNED("u64", 64),
};

static const struct integer *find_integer(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(integers); i++) {
		if (strcmp(integers[i].name, name) == 0)
			return &integers[i];
	}
	return NULL;
}

struct value_type type_of_integer(const char *declaration)
{
	const struct integer *integer = find_integer(declaration);

	return integer ? integer->type : (struct value_type){};
}

static void destroy_answer(void *answer)
{
	free(((struct answer *)answer)->name);
	free(answer);
}

void type_finder_deinit(struct type_finder *self)
{
	map_deinit(&self->known, destroy_answer);
}

static void note_meaning(struct answer *answer, const struct btf *btf, uint32_t id, int64_t value)
{
	if (answer->error == -ENOENT) {
		answer->error = 0;
		answer->type = (struct c_type){ btf, id };
		answer->value = value;
	} else if (answer->value != value) {
		answer->error = -ENOTUNIQ;
	}
}

static void search_enumeration(struct answer *answer, const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	for (int i = 0; i < btf_vlen(type); i++) {
		bool wide = btf_is_enum64(type);
		uint32_t name = wide ? btf_enum64(type)[i].name_off : btf_enum(type)[i].name_off;

		if (strcmp(btf__name_by_offset(btf, name), answer->name) == 0)
			note_meaning(answer, btf, id,
				     wide ? (int64_t)btf_enum64_value(&btf_enum64(type)[i]) :
				     btf_kflag(type) ? (int64_t)btf_enum(type)[i].val :
						       (int64_t)(uint32_t)btf_enum(type)[i].val);
	}
}

/* Only a module's own types, and not those of the image that it builds on. */
static void search(struct answer *answer, const struct btf *btf)
{
	const struct btf *base = btf__base_btf(btf);

	for (uint32_t id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (answer->kind == ENUMERATOR && btf_is_any_enum(type))
			search_enumeration(answer, btf, id);
		else if (answer->kind == btf_kind(type) &&
			 strcmp(btf__name_by_offset(btf, type->name_off), answer->name) == 0)
			note_meaning(answer, btf, id, btf__resolve_size(btf, id));
	}
}

static const struct answer *find(struct type_finder *self, const struct btf *near, int kind,
				 const char *name)
{
	uint64_t key = text_hash(name, strlen(name)) + (uintptr_t)near;
	struct answer *answer;

	if (map_find(&self->known, key, answer,
		     answer->near == near && answer->kind == kind &&
			     strcmp(answer->name, name) == 0))
		return answer;
	answer = NEW_WITH(struct answer, must_strdup(name), kind, near, -ENOENT);
	map_put(&self->known, key, answer);
	if (!self->types)
		return answer;
	if (near && near != self->types->vmlinux) {
		search(answer, near);
		return answer->error == -ENOENT ? find(self, NULL, kind, name) : answer;
	}
	search(answer, self->types->vmlinux);
	if (answer->error != -ENOENT)
		return answer;
	kernel_btf_read_every_module(self->types);
	array_each(module, &self->types->every_module)
		search(answer, *module);
	return answer;
}

int type_finder_enumerator(struct type_finder *self, const struct btf *near, const char *name,
			   int64_t *value)
{
	const struct answer *answer = find(self, near, ENUMERATOR, name);

	if (!answer->error)
		*value = answer->value;
	return answer->error;
}

int type_finder_declared(struct type_finder *self, const struct btf *near, const char *declaration,
			 struct c_type *type)
{
	static const char *const qualifiers[] = { "", "const", "volatile", "__user", "__rcu" };
	static const char *const tags[] = {
		[BTF_KIND_STRUCT] = "struct", [BTF_KIND_UNION] = "union", [BTF_KIND_ENUM] = "enum"
	};
	autofree char *copy = must_strdup(declaration), *name = NULL;
	uint32_t pointers = 0;
	int kind = BTF_KIND_TYPEDEF;

	for (const char *star = declaration; (star = strchr(star, '*')); star++)
		pointers++;
	for (char *rest = copy, *word; (word = strsep(&rest, " *"));) {
		if (index_in(word, tags) >= 0)
			kind = index_in(word, tags);
		else if (index_in(word, qualifiers) < 0)
			must_append(&name, "%s%s", name ? " " : "", word);
	}
	if (!name || !self->types)
		return -ENOENT;

	const struct integer *integer = kind == BTF_KIND_TYPEDEF ? find_integer(name) : NULL;
	struct answer found = { .type.btf = self->types->vmlinux };

	if (integer)
		found = *find(self, NULL, integer->in_btf[0] == '_' ? kind : BTF_KIND_INT,
			      integer->in_btf);
	else if (strcmp(name, "void") != 0)
		found = *find(self, near, kind, name);
	if (!found.error)
		*type = (struct c_type){ found.type.btf, found.type.id, pointers };
	return found.error;
}

/* Without typedefs and qualifiers; NULL for a pointer that BTF lacks, and for an unknown type. */
static const struct btf_type *plain(struct c_type type)
{
	return type.btf && !type.pointers ?
		       btf__type_by_id(type.btf, btf_plain_id(type.btf, type.id)) :
		       NULL;
}

static const char *name_of(struct c_type type, const struct btf_type *part)
{
	return btf__name_by_offset(type.btf, part->name_off);
}

struct value_type type_describe(struct type_finder *self, struct c_type type, struct code *code)
{
	if (type.pointers)
		return (struct value_type){ TYPE_POINTER, sizeof(uint64_t) };
	return kernel_btf_value_type(self->types, type.btf, type.id, code);
}

struct c_type type_target(struct type_finder *self, struct c_type type)
{
	const struct btf_type *outer = plain(type);

	if (type.pointers)
		type.pointers--;
	else if (outer && (btf_is_ptr(outer) || btf_is_array(outer)))
		type.id = btf_is_ptr(outer) ? outer->type : btf_array(outer)->type;
	else
		return (struct c_type){};

	/* The unit that had the pointer may not have seen the structure. */
	const struct btf_type *inner = plain(type);
	const struct answer *whole =
		inner && btf_is_fwd(inner) ?
			find(self, type.btf, btf_kflag(inner) ? BTF_KIND_UNION : BTF_KIND_STRUCT,
			     name_of(type, inner)) :
			NULL;

	return whole && !whole->error ? whole->type : type;
}

bool type_is_array(struct c_type type)
{
	return plain(type) && btf_is_array(plain(type));
}

/* Whether a typedef on the way to the plain type begins with `prefix`. */
static bool has_typedef(struct c_type type, const char *prefix)
{
	for (const struct btf_type *part = plain(type) ? btf__type_by_id(type.btf, type.id) : NULL;
	     part && part != plain(type); part = btf__type_by_id(type.btf, part->type)) {
		if (btf_is_typedef(part) &&
		    strncmp(name_of(type, part), prefix, strlen(prefix)) == 0)
			return true;
	}
	return false;
}

bool type_is_big_endian(struct c_type type)
{
	return has_typedef(type, "__be") && btf_is_int(plain(type));
}

bool type_is_character(struct c_type type)
{
	return plain(type) && btf_is_int(plain(type)) && !has_typedef(type, "") &&
	       strstr(name_of(type, plain(type)), "char");
}

bool type_is_unsigned_enum(struct c_type type)
{
	return plain(type) && btf_is_any_enum(plain(type)) && !btf_kflag(plain(type));
}

bool type_is_ipv6(struct c_type type)
{
	return plain(type) && strcmp(name_of(type, plain(type)), "in6_addr") == 0;
}

uint32_t type_size(struct c_type type)
{
	int64_t size = plain(type) ? btf__resolve_size(type.btf, type.id) : 0;

	return type.pointers ? sizeof(uint64_t) : (uint32_t)MAX(size, 0);
}

struct btf_field type_member(struct c_type type, const char *name)
{
	return btf_find_field(type.btf, plain(type), name);
}

struct btf_field type_only_member(struct c_type type)
{
	const struct btf_type *whole = plain(type);

	if (!whole || !btf_is_composite(whole) || btf_vlen(whole) != 1)
		return (struct btf_field){};
	return (struct btf_field){ btf_members(whole)->type, btf_member_bit_offset(whole, 0),
				   btf_member_bitfield_size(whole, 0) };
}

static void find_nearest(struct c_type type, const char *name, const char **best,
			 unsigned int *least)
{
	const struct btf_type *whole = plain(type);

	for (int i = 0; whole && btf_is_composite(whole) && i < btf_vlen(whole); i++) {
		const struct btf_member *member = &btf_members(whole)[i];
		const char *own = btf__name_by_offset(type.btf, member->name_off);
		unsigned int distance = *own ? text_distance(name, own, *least) : *least;

		/* "flags" for "f_flags". */
		if (strchr(own, '_') && strcmp(strchr(own, '_') + 1, name) == 0)
			distance = 0;
		if (!*own)
			find_nearest((struct c_type){ type.btf, member->type }, name, best, least);
		if (*own && distance < *least) {
			*best = own;
			*least = distance;
		}
	}
}

const char *type_nearest_member(struct c_type type, const char *name)
{
	const char *best = NULL;

	find_nearest(type, name, &best, &(unsigned int){ 3 });
	return best;
}

char *type_name(struct c_type type)
{
	const struct btf_type *whole = plain(type);
	const char *tag = whole && btf_is_union(whole) ? "union" : "struct";

	if (!whole || btf_is_ptr(whole) || btf_is_array(whole))
		return must_strdup(type_is_array(type) ? "an array" : "a pointer");
	if (!btf_is_composite(whole) && !btf_is_fwd(whole))
		return must_strdup(btf_is_void(whole)	 ? "void" :
				   *name_of(type, whole) ? name_of(type, whole) :
							   "a number");
	return *name_of(type, whole) ? must_format("%s %s", tag, name_of(type, whole)) :
				       must_format("an unnamed %s", tag);
}
