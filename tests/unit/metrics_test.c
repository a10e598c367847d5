/* Which containers get series when there are too few, and what a scrape then sees. */
#include "monitor/metrics.h"

#include "unit.h"

#define LIVE 0
#define DEAD 1

struct use {
	const char *container;
	uint64_t removed_at;
	uint64_t calls, in_flight, oldest;
};

static void update_with(struct metrics *metrics, uint64_t now, const struct use *uses, size_t count)
{
	static const struct function function = { .label = "f" };
	autofree struct cgroup *cgroups = must_alloc(count, sizeof(*cgroups));
	struct stats_readings readings = {};

	for (size_t i = 0; i < count; i++) {
		cgroups[i] = (struct cgroup){ .name = uses[i].container,
					      .pod = "",
					      .removed_at = uses[i].removed_at };
		*array_add(&readings) = (struct stats_reading){ &function, &cgroups[i],
								.added.buckets[3] = uses[i].calls,
								.in_flight = uses[i].in_flight,
								.oldest = uses[i].oldest };
	}
	metrics_update(metrics, &readings, now);
	free(readings.at);
}

#define update(metrics, now, ...)                                \
	update_with(metrics, now, (struct use[]){ __VA_ARGS__ }, \
		    ARRAY_SIZE(((struct use[]){ __VA_ARGS__ })))

/* `expected` is "CONTAINER=VALUE " for each sample of that name. */
static void expect(const struct metrics *metrics, const char *name, const char *expected)
{
	autofree char *format =
		must_format("bpfgraph_%s{function=\"f\",container=\"%%31[^\"]\"} %%31s", name);
	autofree char *page = NULL;
	char found[512] = "", container[32], value[32];
	size_t size;
	FILE *out = open_memstream(&page, &size);

	metrics_print(metrics, out);
	fclose(out);
	for (char *rest = page, *line; (line = strsep(&rest, "\n"));) {
		if (sscanf(line, format, container, value) == 2)
			sprintf(found + strlen(found), "%s=%s ", container, value);
	}
	assert_string_equal(found, expected);
}

TEST(metrics_give_a_live_container_the_series_of_a_dead_one)
{
	struct metrics metrics = { .limit = 2 };

	update(&metrics, 1, { "a", LIVE, 1 }, { "b", LIVE, 2 });
	metrics_note_scrape(&metrics);
	/* The newcomer is read before the death that makes room for it. */
	update(&metrics, 2, { "c", LIVE, 4 }, { "a", DEAD, 8 }, { "b", LIVE });
	expect(&metrics, "calls_total", "(overflow)=8 b=2 c=4 ");
	update(&metrics, 3, { "d", LIVE, 16 }, { "a", DEAD }, { "b", LIVE }, { "c", LIVE });
	expect(&metrics, "calls_total", "(overflow)=24 b=2 c=4 ");
	metrics_deinit(&metrics);
}

TEST(metrics_keep_a_dead_container_until_it_is_scraped_where_there_is_room)
{
	struct metrics metrics = { .limit = 2 };

	update(&metrics, 1, { "a", DEAD, 1 }, { "b", DEAD, 2 }, { "live", LIVE, 4 });
	update(&metrics, 2, { "c", DEAD, 8 }, { "live", LIVE });
	expect(&metrics, "calls_total", "(overflow)=10 a=1 live=4 ");
	metrics_note_scrape(&metrics);
	update(&metrics, 3, { "d", DEAD, 16 }, { "live", LIVE });
	expect(&metrics, "calls_total", "(overflow)=10 d=16 live=4 ");
	metrics_deinit(&metrics);
}

TEST(metrics_give_up_scraped_series_first_and_then_the_longest_dead)
{
	struct metrics metrics = { .limit = 3 };

	update(&metrics, 1, { "scraped", LIVE, 1 });
	metrics_note_scrape(&metrics);
	update(&metrics, 2, { "scraped", LIVE }, { "old", DEAD, 2 });
	update(&metrics, 3, { "scraped", DEAD }, { "new", DEAD, 4 });
	update(&metrics, 4, { "x", LIVE, 8 });
	expect(&metrics, "calls_total", "new=4 old=2 x=8 ");
	update(&metrics, 5, { "x", LIVE }, { "y", LIVE, 16 });
	expect(&metrics, "calls_total", "(overflow)=2 new=4 x=8 y=16 ");
	metrics_expire(&metrics, 4);
	expect(&metrics, "calls_total", "(overflow)=6 x=8 y=16 ");
	metrics_deinit(&metrics);
}

TEST(metrics_show_the_calls_in_flight_of_all_a_containers_cgroups)
{
	struct metrics metrics = { .limit = 1 };

	update(&metrics, 1, { "a", LIVE, 0, 2, 3 * NS_PER_SECOND }, { "a", DEAD, 0, 1, NS_PER_MS },
	       { "b", LIVE, 0, 5, 7 });
	expect(&metrics, "calls_in_flight", "(overflow)=5 a=3 ");
	expect(&metrics, "oldest_call_age_seconds", "(overflow)=0.000000007 a=3.000000000 ");
	update(&metrics, 2, { "a", LIVE, 3 });
	expect(&metrics, "calls_in_flight", "(overflow)=0 a=0 ");
	expect(&metrics, "oldest_call_age_seconds", "(overflow)=0.000000000 a=0.000000000 ");
	metrics_deinit(&metrics);
}
