/*
 * Prints what DWARF says of each function in a vmlinux that has code: its address, its name, the
 * bytes of its result, and each parameter as NAME:BYTES.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

static Dwarf_Word size_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;
	Dwarf_Word size = 0;

	if (dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type))
		dwarf_aggregate_size(&type, &size);
	return size;
}

static int print_function(Dwarf_Die *die, void *unused)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	Dwarf_Die origin = *die, child;

	if (dwarf_ranges(die, 0, &base, &start, &end) <= 0 || !dwarf_diename(die))
		return DWARF_CB_OK;
	dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin);
	printf("%" PRIx64 " %s %" PRIu64, start, dwarf_diename(die), size_of(die));
	for (int done = dwarf_child(&origin, &child); !done;
	     done = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			printf(" %s:%" PRIu64, dwarf_diename(&child) ?: "", size_of(&child));
	}
	putchar('\n');
	return DWARF_CB_OK;
}

int main(int argc, char **argv)
{
	Dwarf *dwarf = argc == 2 ? dwarf_begin(open(argv[1], O_RDONLY), DWARF_C_READ) : NULL;
	Dwarf_Die die;

	if (!dwarf)
		errx(2, "usage: dwarf-prototypes VMLINUX");
	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		dwarf_getfuncs(&die, print_function, NULL, 0);
	return 0;
}
