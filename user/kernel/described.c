/* The structures that --pretty describes by some of their members. A new one is a row of `table`.
 */
#include "kernel/described.h"

#include <arpa/inet.h>
#include <bpf/btf.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <sys/un.h>

#include "abi.h"
#include "model/constants.h"
#include "model/values.h"

#define MINOR_BITS 20 /* of the kernel's own dev_t */

/* The members that could be read, in the order of their row. */
struct members {
	const uint8_t *at[RECIPE_PIECES];
	size_t size[RECIPE_PIECES];
	size_t count;
};

static uint64_t number_in(const struct members *members, size_t index)
{
	uint64_t number = 0;

	memcpy(&number, members->at[index], MIN(members->size[index], sizeof(number)));
	return number;
}

static uint16_t big_endian_16(const uint8_t *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static bool spell_name(struct text *text, const struct members *members)
{
	text_format(text, "%.*s", (int)members->size[0], members->at[0]);
	return members->at[0][0];
}

static bool spell_task(struct text *text, const struct members *members)
{
	spell_name(text, members);
	text_format(text, "-%" PRIu64, number_in(members, 1));
	return true;
}

/* As in /proc/locks, but in decimal. */
static bool spell_inode(struct text *text, const struct members *members)
{
	uint64_t device = number_in(members, 0);

	text_format(text, "%" PRIu64 ":%" PRIu64 ":%" PRIu64, device >> MINOR_BITS,
		    device & ((1 << MINOR_BITS) - 1), number_in(members, 1));
	return true;
}

/* `port` is negative for none. */
static void add_endpoint(struct text *text, int family, const void *address, int port)
{
	char spelled[INET6_ADDRSTRLEN];

	inet_ntop(family, address, spelled, sizeof(spelled));
	text_format(text, family == AF_INET6 && port >= 0 ? "[%s]" : "%s", spelled);
	if (port >= 0)
		text_format(text, ":%d", port);
}

static bool spell_family(struct text *text, uint64_t family)
{
	const char *name =
		enumerator_name(&(struct value_type){ TYPE_ENUM, 2, &address_families }, family);

	text_add(text, name ?: "");
	return name;
}

#define SOCK_MEMBERS(to)                                                                   \
	to "__sk_common.skc_family", to "__sk_common.skc_num", to "__sk_common.skc_dport", \
		to "__sk_common.skc_rcv_saddr", to "__sk_common.skc_daddr",                \
		to "__sk_common.skc_v6_rcv_saddr", to "__sk_common.skc_v6_daddr"

static bool spell_sock(struct text *text, const struct members *members)
{
	int family = (int)number_in(members, 0);
	size_t local = family == AF_INET ? 3 : 5;

	if ((family != AF_INET && family != AF_INET6) || members->count < local + 2)
		return spell_family(text, family);
	add_endpoint(text, family, members->at[local], (int)number_in(members, 1));
	if (number_in(members, 2)) {
		text_add(text, "->");
		add_endpoint(text, family, members->at[local + 1], big_endian_16(members->at[2]));
	}
	return true;
}

/* The pieces lie end to end, and the later ones may run off the page. */
static bool spell_sockaddr(struct text *text, const struct members *members)
{
	const uint8_t *bytes = members->at[0];
	int family = bytes[0] | bytes[1] << 8;
	const char *path = (const char *)bytes + offsetof(struct sockaddr_un, sun_path);

	if (family == AF_INET || (family == AF_INET6 && members->count > 1))
		add_endpoint(text, family,
			     bytes + (family == AF_INET ? offsetof(struct sockaddr_in, sin_addr) :
							  offsetof(struct sockaddr_in6, sin6_addr)),
			     big_endian_16(bytes + 2));
	else if (family == AF_UNIX && members->count > 2 && *path)
		text_format(text, "%.*s", (int)sizeof(((struct sockaddr_un *)0)->sun_path), path);
	else
		return spell_family(text, family);
	return true;
}

/* On its way out, a packet has no protocol until its IP header is written. */
static bool spell_packet(struct text *text, const struct members *members)
{
	const uint8_t *header = members->at[1];
	uint16_t protocol = big_endian_16(members->at[0]);
	int version = header[0] >> 4, family = version == 4 ? AF_INET : AF_INET6;
	size_t length = version == 4 ? 4 * (header[0] & 0xf) : sizeof(struct ip6_hdr);

	if (!(protocol == ETHERTYPE_IP && version == 4) &&
	    !(protocol == ETHERTYPE_IPV6 && version == 6))
		return false;

	uint8_t next = header[version == 4 ? offsetof(struct ip, ip_p) :
					     offsetof(struct ip6_hdr, ip6_nxt)];
	const uint8_t *source = header + (version == 4 ? offsetof(struct ip, ip_src) :
							 offsetof(struct ip6_hdr, ip6_src));
	bool has_ports = (next == IPPROTO_TCP || next == IPPROTO_UDP || next == IPPROTO_SCTP) &&
			 (version == 6 ||
			  !(big_endian_16(header + offsetof(struct ip, ip_off)) & IP_OFFMASK));

	add_endpoint(text, family, source, has_ports ? big_endian_16(header + length) : -1);
	text_add(text, "->");
	add_endpoint(text, family, source + (version == 4 ? 4 : 16),
		     has_ports ? big_endian_16(header + length + 2) : -1);
	return true;
}

/*
 * A member is "a.b", or "p->a" behind one pointer. "p+n:64" is that many bytes at pointer p plus
 * the 16 bits of n, and ":16" the next 16 bytes of the structure itself.
 */
static const struct described {
	const char *structure;
	enum fetch_kind fetch; /* FETCH_RECIPE if it has members here */
	bool (*spell)(struct text *text, const struct members *members);
	size_t needed; /* of the members; the others are missing from some kernels or objects */
	const char *members[RECIPE_PIECES];
} table[] = {
	{ "task_struct", FETCH_RECIPE, spell_task, 2, { "comm", "pid" } },
	{ "inode", FETCH_RECIPE, spell_inode, 2, { "i_sb->s_dev", "i_ino" } },
	{ "net_device", FETCH_RECIPE, spell_name, 1, { "name" } },
	{ "sock", FETCH_RECIPE, spell_sock, 1, { SOCK_MEMBERS("") } },
	{ "socket", FETCH_RECIPE, spell_sock, 1, { SOCK_MEMBERS("sk->") } },
	{ "sk_buff", FETCH_RECIPE, spell_packet, 2, { "protocol", "head+network_header:64" } },
	{ "sockaddr", FETCH_RECIPE, spell_sockaddr, 1, { ":16", ":12", ":82" } },
	{ "sockaddr_unsized", FETCH_RECIPE, spell_sockaddr, 1, { ":16", ":12", ":82" } },
	{ "__kernel_sockaddr_storage", FETCH_RECIPE, spell_sockaddr, 1, { ":16", ":12", ":82" } },
	{ "file", FETCH_FILE },
	{ "path", FETCH_PATH },
	{ "dentry", FETCH_DENTRY },
	{ "filename", FETCH_FILENAME },
};

_Static_assert(ARRAY_SIZE(table) <= FETCH_KINDS - FETCH_RECIPE, "a row's place is its kind");

/* Its size is 0 if this kernel lacks a member. */
static struct recipe_piece find_piece(const struct btf *btf, uint32_t structure, const char *member,
				      uint8_t to)
{
	const char *arrow = strstr(member, "->"), *plus = strchr(member, '+');
	const char *colon = strchr(member, ':'), *after = arrow ?: plus;
	struct recipe_piece piece = { .offset = member == colon ? to : 0, .to = to };
	autofree char *pointer = must_strndup(member, after ? after - member : 0);
	autofree char *last = must_strdup(arrow ? arrow + 2 : plus ? plus + 1 : member);
	struct btf_field via = btf_find_field(btf, btf__type_by_id(btf, structure), pointer);

	last[strcspn(last, ":")] = '\0';
	if (after && !via.type)
		return piece;
	piece.via = after ? 1 + via.offset / 8 : 0;
	structure = arrow ? btf_pointed_structure(btf, via.type) : structure;

	struct btf_field field = btf_find_field(btf, btf__type_by_id(btf, structure), last);

	if (member != colon && !field.type)
		return piece;
	if (member != colon)
		*(plus ? &piece.plus : &piece.offset) = field.offset / 8 + (plus != NULL);
	piece.size = colon ? strtol(colon + 1, NULL, 10) : btf__resolve_size(btf, field.type);
	return piece;
}

void described_find_recipes(struct recipes *recipes, const struct kernel_btf *types)
{
	const struct btf *btf = types->vmlinux;

	for (size_t row = 0; row < ARRAY_SIZE(table); row++) {
		const char *const *members = table[row].members;
		int structure =
			members[0] && members[0][0] != ':' ?
				btf__find_by_name_kind(btf, table[row].structure, BTF_KIND_STRUCT) :
				0;

		for (size_t i = 0, to = 0; i < RECIPE_PIECES && members[i]; i++) {
			recipes->of[row][i] = find_piece(btf, MAX(structure, 0), members[i], to);
			to += recipes->of[row][i].size;
		}
	}
}

/* An address that a call is to fill in comes without a length, or with a pointer to one. */
static bool has_length(const struct prototype *prototype, const struct parameter *address)
{
	const struct parameter *next = address + 1;

	return next < prototype->parameters + prototype->count && next->type.kind != TYPE_POINTER &&
	       (strstr(next->name, "len") || strstr(next->name, "size"));
}

void described_choose(struct prototype *prototype)
{
	for (struct parameter *parameter = prototype->parameters;
	     parameter < prototype->parameters + prototype->count; parameter++) {
		const char *name = parameter->type.kind == TYPE_POINTER ? parameter->type_name : "";

		for (size_t row = 0; *name && row < ARRAY_SIZE(table); row++) {
			if (strcmp(name, table[row].structure) == 0 &&
			    (table[row].spell != spell_sockaddr ||
			     has_length(prototype, parameter)))
				parameter->fetch = table[row].fetch + (table[row].spell ? row : 0);
		}
	}
}

bool described_spell(const struct recipes *recipes, enum fetch_kind kind, const void *pieces,
		     size_t size, struct text *text)
{
	size_t row = kind - FETCH_RECIPE;
	struct members members = {};

	for (const struct recipe_piece *piece = recipes->of[row];
	     members.count < RECIPE_PIECES && piece->size && piece->to + piece->size <= size;
	     piece++) {
		members.at[members.count] = (const uint8_t *)pieces + piece->to;
		members.size[members.count++] = piece->size;
	}
	return members.count >= table[row].needed && table[row].spell(text, &members);
}
