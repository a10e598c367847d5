/* Turns what text says of missing events into losses, so that none counts twice. */
#include "fgraph_text/losses.h"

void text_losses_deinit(struct text_losses *self)
{
	map_deinit(&self->overruns, NULL);
}

static void send(struct text_losses *self, uint16_t cpu, uint64_t events, uint64_t time,
		 struct event_sink *out)
{
	self->any = true;
	self->counted += events == UNKNOWN_COUNT ? 0 : events;
	/* A call is two events. */
	out->put(out, &(struct event){
			      .kind = EVENT_LOSS,
			      .at = { .time = time, .cpu = cpu },
			      .loss = LOSS_RING_FULL,
			      .lost_events = events,
			      .lost_calls = events == UNKNOWN_COUNT ? 1 : (events + 1) / 2,
		      });
}

/* Each exit repeats how many calls have not fitted on its task's return stack so far. */
static void put_overruns(struct text_losses *self, uint64_t task, uint64_t count, uint64_t time,
			 struct event_sink *out)
{
	uint64_t known = (uintptr_t)map_get(&self->overruns, task);

	if (count <= known)
		return;
	map_put(&self->overruns, task, (void *)(uintptr_t)count);
	out->put(out, &(struct event){ .kind = EVENT_LOSS,
				       .at.time = time,
				       .loss = LOSS_TOO_DEEP,
				       .lost_calls = count - known });
}

void text_losses_put(struct text_losses *self, const struct line *line, uint64_t task,
		     uint64_t time, struct event_sink *out)
{
	switch (line->report) {
	case REPORT_OVERRUNS:
		put_overruns(self, task, line->lost_events, time, out);
		break;
	case REPORT_TOTAL:
		self->total += line->lost_events;
		break;
	case REPORT_WRAPPED:
	case REPORT_HERE:
		if (line->report == REPORT_HERE || !self->any)
			send(self, line->at.cpu, line->lost_events, time, out);
	}
}

void text_losses_finish(struct text_losses *self, uint64_t time, struct event_sink *out)
{
	if (self->total > self->counted)
		send(self, UNKNOWN_CPU, self->total - self->counted, time, out);
}
