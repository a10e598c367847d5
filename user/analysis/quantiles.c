/* Reads percentiles from a histogram whose buckets grow with their values. */
#include "analysis/quantiles.h"

static uint64_t middle_of(unsigned int octave, uint64_t step)
{
	uint64_t width = octave ? UINT64_C(1) << (octave - 1) : 0;

	return octave ? (QUANTILE_STEPS + step) * width + width / 2 : step;
}

uint64_t quantiles_percentile(const struct quantiles *self, unsigned int percent)
{
	uint64_t rank = (self->count * percent + 99) / 100, seen = 0;

	if (rank == self->count)
		return self->max;
	for (unsigned int octave = 0; octave < QUANTILE_OCTAVES; octave++) {
		for (unsigned int step = 0; self->octaves[octave] && step < QUANTILE_STEPS;
		     step++) {
			seen += self->octaves[octave][step];
			if (seen >= rank)
				return MAX(self->min, MIN(self->max, middle_of(octave, step)));
		}
	}
	return self->max;
}

void quantiles_deinit(struct quantiles *self)
{
	for (unsigned int octave = 0; octave < QUANTILE_OCTAVES; octave++)
		free(self->octaves[octave]);
}
