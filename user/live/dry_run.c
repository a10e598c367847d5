/* Prints what a live trace would attach, and the memory that it would take. */
#include "live/dry_run.h"

#include "collect/collector.h"

#define megabytes(bytes) howmany(bytes, 1 << 20)

void dry_run_print(const struct plan *plan, const struct collector_options *options,
		   struct writer *writer)
{
	array_each(point, &plan->points) {
		const struct symbol *symbol = point->symbol;

		writer_format(writer, "%-12s  %-6s  %s%s%s%s\n", link_name(point->link),
			      point->roles & ROLE_HIDDEN	       ? "hidden" :
			      point->roles & ROLE_ROOT && plan->rooted ? "root" :
									 "traced",
			      symbol->name, symbol->module ? " [" : "", symbol->module ?: "",
			      symbol->module ? "]" : "");
	}
	writer_format(writer, "# functions: %zu", plan->points.count);
	for (int link = 0; link < LINK_KINDS; link++) {
		if (plan->linked[link])
			writer_format(writer, ", %zu by %s", plan->linked[link], link_name(link));
	}
	writer_format(writer,
		      "\n# copies: %u of each exit program, %u of each entry program\n# kernel "
		      "memory: about %" PRIu64 " MB for links and programs, "
		      "%" PRIu64 " MB for rings, %" PRIu64 " MB for task slots\n",
		      plan->copies, plan->entry_copies, megabytes(plan->memory),
		      megabytes(collector_ring_memory(plan->kernel, options)),
		      megabytes(collector_map_memory(plan->kernel)));
}
