/* Percentiles of any number of durations, to within 1%, in at most 30 KB. */
#pragma once

#include "base/alloc.h"

/* The middle of one 64th of an octave is within 0.8% of all of it. */
#define QUANTILE_BITS 6
#define QUANTILE_STEPS (1 << QUANTILE_BITS)
#define QUANTILE_OCTAVES (64 - QUANTILE_BITS + 1)

/* All zeroes is an empty one. */
struct quantiles {
	uint64_t count;
	uint64_t sum;
	uint64_t min;
	uint64_t max;
	uint64_t *octaves[QUANTILE_OCTAVES]; /* the first two hold their values exactly */
};

static inline void quantiles_add(struct quantiles *self, uint64_t value)
{
	unsigned int octave =
		value < QUANTILE_STEPS ? 0 : 64 - QUANTILE_BITS - __builtin_clzll(value);

	if (!self->octaves[octave])
		self->octaves[octave] = must_alloc(QUANTILE_STEPS, sizeof(uint64_t));
	self->octaves[octave][(octave ? value >> (octave - 1) : value) % QUANTILE_STEPS]++;
	if (!self->count++ || value < self->min)
		self->min = value;
	if (value > self->max)
		self->max = value;
	self->sum += value;
}

/* The least value that `percent` of all are no greater than; 0 if there are none. */
uint64_t quantiles_percentile(const struct quantiles *self, unsigned int percent);

static inline uint64_t quantiles_mean(const struct quantiles *self)
{
	return self->count ? (self->sum + self->count / 2) / self->count : 0;
}

void quantiles_deinit(struct quantiles *self);
