/* What diff and verify share. */
#include "cmd/comparing.h"

#include "analysis/coverage.h"
#include "base/parse.h"
#include "output/losses.h"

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
	uint64_t limit = 0;
	bool valid = parse_number(text, 0, INT32_MAX, &limit);

	*(size_t *)field = limit ?: SIZE_MAX;
	return valid ? 0 : -EINVAL;
}

int compare_gather(struct pipeline *pipeline, struct comparison *comparison, int side,
		   const char *label, uint64_t *lost)
{
	int error = pipeline_send_steps(pipeline, comparison_sink_create(comparison, side),
					&(int){ false });
	const struct totals *totals = pipeline->totals;
	autofree char *losses = losses_describe(totals);

	if (losses_exist(totals))
		notice("%s: %s", label, losses);
	if (lost && __builtin_add_overflow(*lost, calls_missing(totals), lost))
		*lost = UNKNOWN_COUNT;
	comparison->totals[side] = *totals;
	return error;
}
