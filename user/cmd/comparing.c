/* What diff and verify share. */
#include "cmd/comparing.h"

#include <inttypes.h>

#define DEFAULT_LIMIT 20
#define KEEP(name, help) OPTION_FLAG(#name, 0, 0, offsetof(struct compare_options, keep.name), help)

const struct option_spec keep_parts[] = {
	KEEP(cpus, "the CPU that a root began on"),
	KEEP(ids, "thread ids"),
	KEEP(clones, "suffixes such as .isra.0"),
	KEEP(irqs, "calls in interrupts"),
	KEEP(inlines, "inline frames"),
	{},
};

int compare_set_limit(void *field, const char *text)
{
	int error = option_count(field, text, 0, INT32_MAX);

	++*(uint32_t *)field;
	return error;
}

size_t compare_limit(const struct compare_options *options)
{
	return options->limit_plus_one ? options->limit_plus_one - 1 : DEFAULT_LIMIT;
}

int compare_gather(struct source *source, struct paths *paths, int side, const char *label,
		   uint64_t *lost)
{
	static const int never;
	struct root_totals roots = {};
	struct reconstructor *reconstructor =
		pipeline_assemble(source->options, paths_sink_create(paths, side), &roots);
	const struct totals *totals = reconstructor_totals(reconstructor);
	int error = source_run(source, reconstructor_input(reconstructor), &never);
	uint64_t missing = 0;

	/* A call that lost only its exit still counts. */
	for (int loss = 0; loss < LOSSES; loss++)
		missing += loss == LOSS_NO_EXIT ? 0 : totals->lost[loss];
	if (missing)
		notice("%s lost up to %" PRIu64 " calls, which may show as differences", label,
		       missing);
	if (lost)
		*lost += missing;
	reconstructor_destroy(reconstructor);
	return error;
}
