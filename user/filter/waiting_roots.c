/* Holds the events of the root calls that are running, within a bound that containers share. */
#include "filter/waiting_roots.h"

#include "base/text.h"

/* The finished events in the roots of one container. */
struct container_load {
	size_t total;
	size_t longest;
};

void waiting_root_destroy(struct waiting_roots *self, struct waiting_root *root)
{
	held_root_clear(&root->held);
	self->finished -= root->finished;
	free(root->name);
	free(root);
}

void waiting_roots_deinit(struct waiting_roots *self)
{
	map_each(entry, &self->by_stack)
		waiting_root_destroy(self, entry->value);
	map_deinit(&self->by_stack, NULL);
}

uint64_t waiting_root_owner(const struct waiting_root *root)
{
	const char *label = cgroup_label(held_root_first(&root->held)->at.task.cgroup);

	return text_hash(label, strlen(label));
}

static void recount(struct waiting_roots *self, struct waiting_root *root)
{
	size_t finished = root->held.events.count - MIN(root->held.events.count, root->held.open);

	self->finished += finished - root->finished;
	root->finished = finished;
}

static void leave_out(struct waiting_root *root, const struct event *event)
{
	struct gap_size *gap =
		&root->missing[event->kind == EVENT_LOSS ? event->loss : LOSS_LEFT_OUT];

	if (event->kind == EVENT_LOSS) {
		gap->calls += event->lost_calls;
		gap->events += event->lost_events;
	} else {
		gap->calls += event->kind == EVENT_ENTRY || event->kind == EVENT_TOO_DEEP;
		gap->events += event->kind == EVENT_ENTRY || event->kind == EVENT_EXIT;
	}
	held_event_deinit(event);
}

/* The first `count` events open calls. Drops those that `event` ends; returns how many stay. */
static size_t leave_out_ended(struct waiting_root *root, size_t count, const struct event *event)
{
	struct event *open = root->held.events.at;

	for (size_t i = count; i--;) {
		if (open[i].level != event->level)
			continue;
		if (open[i].depth < event->depth)
			break;
		leave_out(root, &open[i]);
		memmove(&open[i], &open[i + 1], (--count - i) * sizeof(*open));
	}
	return count;
}

/* The latest calls stay: they show where a root hangs, or where its error came from. */
bool waiting_root_shorten(struct waiting_roots *self, struct waiting_root *root)
{
	struct event *events = root->held.events.at;
	size_t count = root->held.events.count, kept = 0, next = 0;

	for (; next + 1 < count && next - kept <= root->finished / 2; next++) {
		if (event_opens_call(&events[next])) {
			events[kept++] = events[next];
			continue;
		}
		if (events[next].kind != EVENT_LOSS && events[next].kind != EVENT_COMMENT)
			kept = leave_out_ended(root, kept, &events[next]);
		leave_out(root, &events[next]);
	}
	if (kept == next)
		return false;

	/* A new array, so that the room is given back. */
	struct event *fewer = must_alloc(kept + count - next, sizeof(*events));

	memcpy(mempcpy(fewer, events, kept * sizeof(*events)), events + next,
	       (count - next) * sizeof(*events));
	free(events);
	root->held.events.at = fewer;
	root->held.events.capacity = root->held.events.count = kept + count - next;
	root->gap_at = kept;
	recount(self, root);
	return true;
}

/* Shortens all roots and containers that are near the largest, so that few passes are needed. */
static bool shorten_longest(struct waiting_roots *self)
{
	struct map loads = {};
	size_t most = 0;
	bool shortened = false;

	map_each(entry, &self->by_stack) {
		const struct waiting_root *root = entry->value;
		uint64_t owner = waiting_root_owner(root);
		struct container_load *load = map_get(&loads, owner) ?: NEW(struct container_load);

		map_put(&loads, owner, load);
		load->total += root->finished;
		load->longest = MAX(load->longest, root->finished);
		most = MAX(most, load->total);
	}
	map_each(entry, &self->by_stack) {
		struct waiting_root *root = entry->value;
		const struct container_load *load = map_get(&loads, waiting_root_owner(root));

		if (load->total >= most - most / 8 && root->finished > load->longest / 2)
			shortened |= waiting_root_shorten(self, root);
	}
	map_deinit(&loads, free);
	return shortened;
}

bool waiting_roots_take(const struct waiting_roots *self, const struct event *event)
{
	/* Only a full ring tells on which stack it lost calls. */
	bool gap = event->kind == EVENT_LOSS && event->loss == LOSS_RING_FULL;

	return event_opens_call(event) ||
	       ((gap || event_has_stack(event->kind)) && map_get(&self->by_stack, event->stack));
}

struct waiting_root *waiting_roots_put(struct waiting_roots *self, const struct event *event)
{
	if (!waiting_roots_take(self, event))
		return NULL;

	struct waiting_root *root = map_get(&self->by_stack, event->stack);

	if (!root)
		map_put(&self->by_stack, event->stack, root = NEW(struct waiting_root));
	held_root_add(&root->held, event);
	recount(self, root);
	if (!root->held.open) {
		map_remove(&self->by_stack, event->stack);
		return root;
	}

	size_t limit = self->limit ?: HELD_EVENTS;

	if (self->finished > limit) {
		while (self->finished > limit - limit / 8 && shorten_longest(self))
			;
	}
	return NULL;
}

struct event *waiting_root_opener(const struct waiting_root *root, uint8_t level, uint16_t depth)
{
	struct event *event = root->held.events.at + root->held.events.count - 1;

	while (!event_opens_call(event) || event->level != level || event->depth != depth)
		event--;
	return event;
}

struct waiting_root *waiting_roots_retract(struct waiting_roots *self, uint64_t stack,
					   uint8_t level, uint16_t depth)
{
	struct waiting_root *root = map_get(&self->by_stack, stack);
	struct held_root *held = &root->held;
	struct event *event = waiting_root_opener(root, level, depth);

	root->gap_at -= root->gap_at > (size_t)(event - held->events.at);
	held_event_deinit(event);
	for (held->events.count--; event < held->events.at + held->events.count; event++) {
		event[0] = event[1];
		event->depth -= event->level == level && event->depth;
	}
	held->open -= held->depths[level] - depth;
	held->depths[level] = depth;
	recount(self, root);
	if (held->open)
		return NULL;
	map_remove(&self->by_stack, stack);
	return root;
}

static int by_start(const void *left, const void *right, void *unused)
{
	return descending(held_root_first(&(*(struct waiting_root *const *)right)->held)->at.time,
			  held_root_first(&(*(struct waiting_root *const *)left)->held)->at.time);
}

struct waiting_root_list waiting_roots_list(const struct waiting_roots *self)
{
	struct waiting_root_list list = {};

	map_each(entry, &self->by_stack)
		*array_add(&list) = entry->value;
	array_sort(&list, by_start, NULL);
	return list;
}

static void put_gap(const struct waiting_root *root, const struct event *next, bool kept,
		    struct event_sink *out)
{
	for (enum loss loss = 0; loss < LOSSES; loss++) {
		const struct gap_size *gap = &root->missing[loss];

		if ((gap->calls || gap->events) && (kept || loss != LOSS_LEFT_OUT))
			out->put(out, &(struct event){ .kind = EVENT_LOSS,
						       .at = next->at,
						       .stack = next->stack,
						       .loss = loss,
						       .lost_calls = gap->calls,
						       .lost_events = gap->events });
	}
}

void waiting_root_send(const struct waiting_root *root, bool kept, struct event_sink *out)
{
	array_each(held, &root->held.events) {
		if (held == root->held.events.at + root->gap_at)
			put_gap(root, held, kept, out);
		if (kept || held->kind == EVENT_LOSS)
			out->put(out, held);
	}
}
