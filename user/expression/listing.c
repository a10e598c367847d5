/* Prints what an expression can name, for `bpfgraph list`. */
#include "expression/listing.h"

#include <bpf/btf.h>

#include "arch/arch.h"

void listing_print_names(struct btf_declarer *declarer, const struct prototype *prototype)
{
	const struct prototype *own =
		prototype && prototype->syscall ? prototype->syscall : prototype;
	struct writer *writer = declarer->writer;

	if (!prototype)
		writer_format(writer, "    arg0 to arg%d, as unsigned long; ret, as long\n",
			      REGISTER_ARGS - 1);
	for (uint32_t i = 0; own && i < own->count; i++) {
		const struct parameter *parameter = &own->parameters[i];
		const char *type = parameter->declaration;

		writer_format(writer, "    arg%-3u", i);
		if (type)
			writer_format(writer, "%s%s%s", type,
				      type[strlen(type) - 1] == '*' ? "" : " ", parameter->name);
		else
			btf_declare_as(declarer, own->btf, parameter->type_id, parameter->name);
		writer_puts(writer, "\n");
	}
	if (prototype && !returns_void(prototype)) {
		writer_puts(writer, "          ");
		btf_declare_as(declarer, prototype->btf, prototype->result_id, "ret");
		writer_puts(writer, "\n");
	}
	writer_puts(writer, "    and   duration, comm, pid, tid, uid, cpu\n");
}

bool listing_names_type(const char *text)
{
	static const char *const tags[] = { "struct", "union", "enum" };
	autofree char *word = must_strndup(text, strcspn(text, " "));

	return index_in(word, tags) >= 0;
}

/* A structure without a name of its own is written out where it is used. */
static void print_members(struct btf_declarer *declarer, const struct btf *btf,
			  const struct btf_type *type, int indent)
{
	struct writer *writer = declarer->writer;

	for (int i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const struct btf_type *inner =
			btf__type_by_id(btf, btf_plain_id(btf, member->type));
		const char *name = btf__name_by_offset(btf, member->name_off);

		writer_format(writer, "%*s", indent, "");
		if (btf_is_composite(inner) && !inner->name_off &&
		    !btf_is_typedef(btf__type_by_id(btf, member->type))) {
			writer_puts(writer, btf_is_union(inner) ? "union {\n" : "struct {\n");
			print_members(declarer, btf, inner, indent + 4);
			writer_format(writer, "%*s}%s%s", indent, "", *name ? " " : "", name);
		} else {
			btf_declare_as(declarer, btf, member->type, name);
		}
		if (btf_member_bitfield_size(type, i))
			writer_format(writer, ":%u", btf_member_bitfield_size(type, i));
		writer_puts(writer, ";\n");
	}
}

int listing_print_type(struct btf_declarer *declarer, struct type_finder *finder, struct code *code,
		       const char *declaration)
{
	struct writer *writer = declarer->writer;
	struct c_type found;
	int error = type_finder_declared(finder, NULL, declaration, &found);

	if (error)
		return fail(ENOENT, "this kernel and its loaded modules have %s '%s'",
			    error == -ENOENT ? "no type" : "several types called", declaration);
	found.pointers = 0;
	btf_declare_as(declarer, found.btf, found.id, "");
	writer_puts(writer, " {\n");

	const struct btf_type *type = btf__type_by_id(found.btf, btf_plain_id(found.btf, found.id));
	const struct enumeration *names = type_describe(finder, found, code).enumeration;

	if (btf_is_composite(type))
		print_members(declarer, found.btf, type, 4);
	for (uint32_t i = 0; names && i < names->count; i++)
		writer_format(writer, "    %s = %" PRId64 ",\n", names->values[i].name,
			      names->values[i].value);
	writer_puts(writer, "};\n");
	return 0;
}
