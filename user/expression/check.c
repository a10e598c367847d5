/* Gives each part of an expression its type, and works out how it is read and computed. */
#include "expression/check.h"

#include "expression/names.h"

#define BOOL_TYPE ((struct value_type){ TYPE_BOOL, 1 })

static struct operand *as_number(struct checker *self, const struct syntax *node);
static struct meaning resolve(struct checker *self, const struct syntax *node);

static bool has_failed(const struct meaning *meaning)
{
	return !meaning->is_place && !meaning->value;
}

static struct meaning in_memory(struct checker *self, const struct operand *address,
				struct c_type c_type)
{
	if (!address)
		return (struct meaning){};
	return (struct meaning){ .place = { address, .c_type = c_type,
					    .type = type_describe(self->finder, c_type,
								  self->code) },
				 .is_place = true };
}

static struct place step_into(struct checker *self, struct place place, struct btf_field field)
{
	place.c_type.id = field.type;
	place.type = type_describe(self->finder, place.c_type, self->code);
	place.offset += field.offset;
	place.width = field.width;
	return place;
}

static struct operand *address_of(struct checker *self, const struct place *place,
				  struct value_type type)
{
	return operand_make(self, (struct machine_op){ DO_OFFSET, .number = place->offset / 8 },
			    type, place->address, NULL);
}

static bool is_scalar(const struct value_type *type)
{
	return type->kind >= TYPE_SIGNED && type->kind <= TYPE_POINTER &&
	       type->size - 1 < sizeof(uint64_t);
}

/* An array gives its address, and a structure of one member, such as kuid_t, that member. */
static struct operand *load(struct checker *self, const struct syntax *node, struct place place)
{
	struct operand *value;

	while (type_only_member(place.c_type).type)
		place = step_into(self, place, type_only_member(place.c_type));
	if (type_is_array(place.c_type) && place.address) {
		value = address_of(self, &place, (struct value_type){ TYPE_POINTER, 8 });
		value->c_type = type_target(self->finder, place.c_type);
		value->c_type.pointers++;
		return value;
	}

	uint32_t width = place.width ?: 8 * place.type.size;
	uint32_t shift = place.offset % (place.address ? 8 : 64);

	if (!place.c_type.btf && !is_scalar(&place.type))
		return self->file ?
			       name_lacking(self, node) :
			       refuse(self, node, "'%.*s' is no number", AS_WRITTEN(self, node));
	if (!is_scalar(&place.type) || shift + width > 64) {
		autofree char *name = type_name(place.c_type);

		return refuse(
			self, node, "'%.*s' is %s, and no number; %s", AS_WRITTEN(self, node), name,
			type_size(place.c_type) ? "name one of its members" : "cast the pointer");
	}

	bool is_unsigned = !type_is_signed(&place.type) || type_is_unsigned_enum(place.c_type);
	const struct machine_op read = { DO_LOAD, 0, howmany(shift + width, 8), place.offset / 8 };

	value = place.address ? operand_make(self, read, place.type, place.address, NULL) :
				operand_input(self, place.input + place.offset / 64, place.type,
					      place.input == INPUT_RET);
	if (width < 64 && (!place.address || place.width || !is_unsigned))
		value = operand_narrow(self, value, shift, width, place.type, is_unsigned);
	value->is_unsigned = is_unsigned;
	if (!place.width && type_is_big_endian(place.c_type))
		value = operand_swap(self, value);
	value->c_type = place.c_type;
	return value;
}

static struct operand *number_of(struct checker *self, const struct syntax *node,
				 struct meaning meaning)
{
	struct operand *value = meaning.is_place ? load(self, node, meaning.place) : meaning.value;

	if (value && type_is_text(&value->type))
		return refuse(self, node,
			      "'%.*s' is a string; compare it with one in double quotes",
			      AS_WRITTEN(self, node));
	if (value && meaning.is_place)
		value->fetched = node;
	return value;
}

static struct operand *as_number(struct checker *self, const struct syntax *node)
{
	return name_recorded(self, node, false) ?: number_of(self, node, resolve(self, node));
}

/* What a pointer leads to, or its element `index` if that is not NULL. */
static struct meaning follow(struct checker *self, const struct syntax *node,
			     const struct operand *pointer, const struct operand *index)
{
	struct c_type target =
		pointer ? type_target(self->finder, pointer->c_type) : (struct c_type){};

	if (pointer && (!target.btf || (!type_size(target) && !type_is_array(target))))
		refuse(self, node, "'%.*s' is %s; cast it, as in (struct file *)",
		       AS_WRITTEN(self, node->left),
		       target.btf ? "a pointer to something unknown" : "no pointer");
	if (!pointer || self->fault.message)
		return (struct meaning){};
	if (index)
		pointer = operand_make(self,
				       (struct machine_op){ DO_INDEX, .number = type_size(target) },
				       pointer->type, pointer, index);
	return in_memory(self, pointer, target);
}

static struct meaning resolve_member(struct checker *self, const struct syntax *node)
{
	struct meaning whole = resolve(self, node->left);
	enum type_kind kind = whole.place.type.kind;

	if (!has_failed(&whole) && kind != TYPE_STRUCT && kind != TYPE_UNION)
		whole = follow(self, node, number_of(self, node->left, whole), NULL);
	if (has_failed(&whole))
		return whole;

	struct btf_field field = type_member(whole.place.c_type, node->text);

	if (field.type)
		return (struct meaning){ .place = step_into(self, whole.place, field),
					 .is_place = true };

	const char *near = type_nearest_member(whole.place.c_type, node->text);
	autofree char *name = type_name(whole.place.c_type);

	if (near)
		refuse(self, node, "no member '%s' in %s; did you mean '%s'?", node->text, name,
		       near);
	else if (strncmp(name, "struct ", strlen("struct ")) == 0)
		refuse(self, node, "no member '%s' in %s; \"bpfgraph list '%s'\" shows its members",
		       node->text, name, name);
	return (struct meaning){ refuse(self, node, "no member '%s' in %s", node->text, name) };
}

static struct operand *check_cast(struct checker *self, const struct syntax *node)
{
	const struct prototype *prototype = self->function->prototype;
	struct value_type type = type_of_integer(node->text);
	struct c_type c_type = {};
	int error = type.kind ?
			    0 :
			    type_finder_declared(self->finder, prototype ? prototype->btf : NULL,
						 node->text, &c_type);

	if (error && self->file)
		return name_lacking(self, node);
	if (error)
		return refuse(self, node, "this kernel has %s '%s'",
			      error == -ENOENT ? "no type" : "several types called", node->text);
	type = type.kind ? type : type_describe(self->finder, c_type, self->code);
	if (!is_scalar(&type))
		return refuse(self, node, "a cast must be to a number or a pointer, as in (%s *)",
			      node->text);

	const struct operand *from = as_number(self, node->left);

	if (!from || type.kind == TYPE_BOOL)
		return from ? (struct operand *)check_condition(self, node->left) : NULL;

	struct operand *value =
		operand_narrow(self, from, 0, 8 * type.size, type,
			       !type_is_signed(&type) || type_is_unsigned_enum(c_type));

	if (type_is_big_endian(c_type) && !from->swapped)
		value = operand_swap(self, value);
	value->c_type = c_type;
	return value;
}

/* C's usual arithmetic conversions: anything narrower than an int becomes one. */
static struct value_type common_type(const struct operand *a, const struct operand *b)
{
	uint32_t size = MAX(MAX(a->type.size, b->type.size), sizeof(int));

	return (a->is_unsigned && a->type.size == size) ||
			       (b->is_unsigned && b->type.size == size) ?
		       UNSIGNED_TYPE(size) :
		       SIGNED_TYPE(size);
}

static const struct operand *convert(struct checker *self, const struct operand *value,
				     struct value_type type)
{
	if (type.kind == TYPE_SIGNED || type.size == 8 || value->is_unsigned)
		return value;
	if (operand_is_constant(value))
		return operand_constant(self, (uint32_t)value->op.number, false);
	return operand_narrow(self, value, 0, 32, type, true);
}

static struct operand *combine(struct checker *self, struct machine_op op,
			       const struct operand *left, const struct operand *right)
{
	if (!left || !right)
		return NULL;

	struct value_type type = common_type(left, op.code == DO_SHIFT ? left : right);
	uint64_t a = left->op.number, b = right->op.number;

	if (operand_is_constant(left) && operand_is_constant(right) &&
	    (op.code == DO_AND || op.code == DO_OR))
		return operand_constant(self, op.code == DO_AND ? a & b : a | b,
					type.kind == TYPE_UNSIGNED);
	op.flags = type.kind == TYPE_SIGNED ? WITH_SIGN : 0;
	if (op.code != DO_SHIFT)
		right = convert(self, right, type);
	return operand_make(self, op, op.code == DO_COMPARE ? BOOL_TYPE : type,
			    convert(self, left, type), right);
}

static struct operand *compare(struct checker *self, const struct operand *left, uint32_t orders,
			       const struct operand *right)
{
	return combine(self, (struct machine_op){ DO_COMPARE, 0, orders }, left, right);
}

/* A failed read makes even "!a->b" false, since that compares with 0. */
static struct operand *test(struct checker *self, const struct syntax *node, bool negated)
{
	struct operand *value = as_number(self, node);
	bool is_condition = value && (value->op.code == DO_COMPARE || value->op.code == DO_MATCH ||
				      value->op.code == DO_SKIP);

	if (is_condition && !negated)
		return value;
	return compare(self, value, negated ? ORDER_EQUAL : ORDER_LESS | ORDER_GREATER,
		       operand_constant(self, 0, false));
}

const struct operand *check_condition(struct checker *self, const struct syntax *node)
{
	return test(self, node, false);
}

/* The address of a string or of an IPv6 address. Gives NULL without a fault if it is neither. */
static struct operand *text_of(struct checker *self, const struct syntax *node,
			       struct meaning meaning, enum type_kind kind, bool as_declared)
{
	const struct value_type type = { kind };
	const struct place *place = &meaning.place;
	struct operand *text = NULL;

	if (meaning.value && type_is_text(&meaning.value->type))
		return meaning.value->type.kind == kind ? meaning.value : NULL;
	if (self->file) {
		bool has_string = meaning.is_place && self->followed && place->input < FETCH_ARGS &&
				  place->type.kind == TYPE_POINTER && kind == TYPE_STRING &&
				  (!as_declared || place->type.notation >= NOTATION_STRING);

		return has_string ? operand_input(self, INPUT_STRING + place->input, type, false) :
				    NULL;
	}

	struct c_type own = meaning.is_place ? place->c_type : meaning.value->c_type;
	struct c_type target = type_target(self->finder, own);
	bool in_place =
		meaning.is_place && place->address && (type_is_array(own) || type_is_ipv6(own));
	struct c_type address = in_place ? own : target;

	if (kind == TYPE_IPV6 ?
		    !type_is_ipv6(address) && (as_declared || type_size(address) != IPV6_SIZE) :
	    as_declared ? !type_is_character(target) :
			  !target.btf || type_size(target) > 1)
		return NULL;
	text = in_place ? address_of(self, place, type) :
			  operand_make(self, (struct machine_op){ DO_OFFSET }, type,
				       number_of(self, node, meaning), NULL);
	if (text) {
		text->size = kind == TYPE_IPV6 ? IPV6_SIZE :
			     in_place	       ? MIN(type_size(own), LONGEST_MATCH) :
						 0;
		text->fetched = node;
	}
	return text;
}

const struct operand *check_value(struct checker *self, const struct syntax *node)
{
	const struct operand *value =
		name_recorded(self, node, true) ?: name_recorded(self, node, false);
	struct meaning meaning = value ? (struct meaning){} : resolve(self, node);

	if (has_failed(&meaning))
		return value;
	return text_of(self, node, meaning, TYPE_STRING, true)	     ?:
		       text_of(self, node, meaning, TYPE_IPV6, true) ?:
								       number_of(self, node, meaning);
}

static bool is_text_literal(const struct syntax *node)
{
	return node->kind == SYNTAX_STRING || node->kind == SYNTAX_IPV6;
}

static struct operand *match(struct checker *self, const struct syntax *node,
			     const struct syntax *subject, const struct syntax *literal)
{
	bool is_glob = node->kind == SYNTAX_MATCH, is_address = literal->kind == SYNTAX_IPV6;
	enum type_kind kind = is_address ? TYPE_IPV6 : TYPE_STRING;

	if (is_glob && literal->kind != SYNTAX_STRING)
		return refuse(self, literal, "~ needs a glob in double quotes, such as \"*.log\"");
	if (!is_glob && node->number != ORDER_EQUAL && node->number != (ORDER_LESS | ORDER_GREATER))
		return refuse(self, node, "strings and IPv6 addresses compare only by == and !=");

	const struct operand *text = name_recorded(self, subject, true);
	struct meaning meaning = text ? (struct meaning){} : resolve(self, subject);

	if (!has_failed(&meaning))
		text = text_of(self, subject, meaning, kind, false);
	if (!text && self->file && meaning.is_place && meaning.place.type.kind == TYPE_POINTER)
		return name_lacking(self, subject);
	if (!text || text->type.kind != kind)
		return refuse(self, subject, "'%.*s' is no %s", AS_WRITTEN(self, subject),
			      is_address ? "IPv6 address" : "string");

	int glob = program_store_add_glob(self->store, literal->text,
					  is_address ? IPV6_SIZE : strlen(literal->text), is_glob);

	if (glob == -EINVAL)
		return refuse(self, literal, "this glob has a '[' without its ']'");
	if (glob < 0)
		return glob == -E2BIG ?
			       refuse(self, literal,
				      "a string can have at most %d bytes; use a glob with *",
				      GLOB_LENGTH) :
			       refuse(self, literal, "a run can have at most %d strings",
				      MAX_GLOBS);

	bool negated = is_glob ? node->number : node->number != ORDER_EQUAL;

	return operand_make(
		self,
		(struct machine_op){ DO_MATCH,
				     (negated ? MATCH_NEGATED : 0) | (is_address ? MATCH_BYTES : 0),
				     is_address ? IPV6_SIZE : text->size, glob },
		BOOL_TYPE, text, NULL);
}

static struct operand *check_comparison(struct checker *self, const struct syntax *node)
{
	if (node->kind == SYNTAX_MATCH || is_text_literal(node->right))
		return match(self, node, node->left, node->right);
	if (is_text_literal(node->left))
		return match(self, node, node->right, node->left);

	const struct operand *left = as_number(self, node->left);
	const struct operand *right = left ? as_number(self, node->right) : NULL;

	if (right && left->is_unsigned && node->number == ORDER_LESS &&
	    operand_is_constant(right) && !right->op.number && !self->warning)
		self->warning = must_format("'%.*s' is unsigned in %s, so it is never below 0; an "
					    "errno in it is >= -4095",
					    AS_WRITTEN(self, node->left), self->function->label);
	return compare(self, left, node->number, right);
}

static struct operand *check_binary(struct checker *self, const struct syntax *node,
				    enum operation_code code)
{
	const struct operand *left = as_number(self, node->left);

	return combine(self, (struct machine_op){ code }, left, as_number(self, node->right));
}

static struct operand *check_logical(struct checker *self, const struct syntax *node)
{
	const struct operand *left = check_condition(self, node->left);

	return operand_make(self, (struct machine_op){ DO_SKIP, 0, node->kind == SYNTAX_EITHER },
			    BOOL_TYPE, left, check_condition(self, node->right));
}

static struct operand *check_signed(struct checker *self, const struct syntax *node)
{
	const struct operand *value = as_number(self, node->left);

	if (!value || !operand_is_constant(value))
		return refuse(self, node, "this sign can stand only before a constant");
	return operand_constant(self, ~value->op.number + (node->kind == SYNTAX_NEGATE), false);
}

static struct meaning resolve_in_memory(struct checker *self, const struct syntax *node)
{
	if (self->file)
		return (struct meaning){ name_lacking(self, node) };
	if (node->kind == SYNTAX_MEMBER)
		return resolve_member(self, node);

	const struct operand *pointer = as_number(self, node->left);

	return follow(self, node, pointer, node->right ? as_number(self, node->right) : NULL);
}

static struct meaning resolve(struct checker *self, const struct syntax *node)
{
	struct operand *value = NULL;

	switch (node->kind) {
	case SYNTAX_NAME:
		return name_resolve(self, node);
	case SYNTAX_MEMBER:
	case SYNTAX_DEREFERENCE:
	case SYNTAX_INDEX:
		return resolve_in_memory(self, node);
	case SYNTAX_NUMBER:
		value = operand_constant(self, node->number, node->number > INT64_MAX);
		break;
	case SYNTAX_STRING:
	case SYNTAX_IPV6:
		refuse(self, node, "this can only be compared with a value of the call");
		break;
	case SYNTAX_CAST:
		value = check_cast(self, node);
		break;
	case SYNTAX_NOT:
		value = test(self, node->left, true);
		break;
	case SYNTAX_NEGATE:
	case SYNTAX_COMPLEMENT:
		value = check_signed(self, node);
		break;
	case SYNTAX_SHIFT:
		value = check_binary(self, node, DO_SHIFT);
		break;
	case SYNTAX_AND:
		value = check_binary(self, node, DO_AND);
		break;
	case SYNTAX_OR:
		value = check_binary(self, node, DO_OR);
		break;
	case SYNTAX_COMPARE:
	case SYNTAX_MATCH:
		value = check_comparison(self, node);
		break;
	case SYNTAX_BOTH:
	case SYNTAX_EITHER:
		value = check_logical(self, node);
		break;
	}
	return (struct meaning){ value };
}
