/*
 * Follows the calls in lines of text from task to task, and sends their events.
 *
 * A stack has a frame for each level of indentation. Where the text starts deep, or skips a level,
 * implied frames fill in.
 */
#include "fgraph_text/stacks.h"

#include "base/log.h"

struct text_frame {
	const struct function *function;
	const struct inline_instance *instance; /* NULL for a call */
	const struct inline_instance *last_closed; /* the inline frame that was its latest child */
	uint16_t calls; /* up to and including this frame */
	enum context context;
	bool implied;
	bool has_child;
};

struct text_stack {
	ARRAY(struct text_frame) frames;
	uint64_t key; /* in events */
	uint64_t task; /* in `by_task` */
	uint16_t cpu; /* of its latest line */
	uint64_t drops; /* that CPU's `drops` at the time */
};

struct text_cpu {
	struct task task;
	bool known;
	bool after_arrow;
	uint64_t drops; /* how often trace-cmd has said that events are missing */
	struct text_stack *stack; /* of the latest line */
};

/* Every idle task is 0, and a task that no banner has named is known only by its CPU. */
#define PER_CPU_TASK(tid, cpu) ((UINT64_C(1) + (cpu)) << 32 | (tid))

static void destroy_stack(void *stack)
{
	free(((struct text_stack *)stack)->frames.at);
	free(stack);
}

void text_stacks_deinit(struct text_stacks *self)
{
	array_each(stack, &self->spare)
		destroy_stack(*stack);
	map_deinit(&self->by_task, destroy_stack);
	free(self->spare.at);
	free(self->cpus.at);
	free(self->contexts.at);
	text_losses_deinit(&self->losses);
	text_sites_deinit(&self->sites);
}

void text_stacks_set_first_task(struct text_stacks *self, uint16_t number, const struct task *task)
{
	struct text_cpu *cpu = array_item(&self->cpus, number);

	if (!cpu->known)
		cpu->task = *task;
	cpu->known = true;
}

static uint64_t task_key(uint32_t tid, uint16_t cpu)
{
	return tid && tid != UNKNOWN_TID ? tid : PER_CPU_TASK(tid, cpu);
}

static void rekey(struct text_stacks *self, struct text_stack *stack, uint64_t task)
{
	map_remove(&self->by_task, stack->task);
	map_put(&self->by_task, stack->task = task, stack);
}

static void release(struct text_stacks *self, struct text_stack *stack)
{
	if (!stack || stack->frames.count || map_get(&self->by_task, stack->task) != stack)
		return;
	map_remove(&self->by_task, stack->task);
	*array_add(&self->spare) = stack;
	stack->task = UINT64_MAX;
}

static struct text_stack *stack_of(struct text_stacks *self, struct text_cpu *cpu, uint64_t task)
{
	if (cpu->stack && cpu->stack->task == task)
		return cpu->stack;
	release(self, cpu->stack);
	cpu->stack = map_get(&self->by_task, task);
	if (!cpu->stack) {
		cpu->stack = self->spare.count ? self->spare.at[--self->spare.count] :
						 NEW(struct text_stack);
		cpu->stack->key = cpu->stack->key ?: ++self->last_key;
		map_put(&self->by_task, cpu->stack->task = task, cpu->stack);
	}
	return cpu->stack;
}

/*
 * The kernel prints no banner when a task moves to a CPU where nothing else was traced. So if a
 * line continues no stack of its own CPU, and exactly one on another CPU fits, it takes that one.
 */
static void follow_migration(struct text_stacks *self, struct text_cpu *cpu, size_t frames,
			     const struct function *closed)
{
	struct text_stack *found = NULL, *empty = cpu->stack;
	bool unnamed = (uint32_t)empty->task == UNKNOWN_TID;

	array_each(other, &self->cpus) {
		struct text_stack *stack = other->stack;

		if (!stack || stack == found || stack->frames.count != frames ||
		    (!unnamed && (uint32_t)stack->task != UNKNOWN_TID) ||
		    (closed && stack->frames.at[frames - 1].function != closed))
			continue;
		if (found)
			return;
		found = stack;
	}
	if (!found)
		return;

	uint64_t task = empty->task;

	release(self, empty);
	if ((uint32_t)found->task == UNKNOWN_TID) {
		rekey(self, found, task);
	} else {
		cpu->task =
			(struct task){ .tid = found->task, .pid = found->task, .comm = "<...>" };
		cpu->known = true;
	}
	cpu->stack = found;
}

static void switch_task(struct text_stacks *self, const struct line *banner)
{
	struct text_cpu *cpu = array_item(&self->cpus, banner->at.cpu);
	struct text_stack *unnamed = map_get(&self->by_task, task_key(UNKNOWN_TID, banner->at.cpu));
	uint64_t old = task_key(banner->old_task.tid, banner->at.cpu);

	if (unnamed && !map_get(&self->by_task, old))
		rekey(self, unnamed, old);
	cpu->task = banner->at.task;
	cpu->known = true;
}

/* The functions that the kernel enters an interrupt by. Without flags, nothing else tells. */
static enum context context_entered_by(const char *name)
{
	static const struct {
		const char *prefix;
		enum context context;
	} entry_points[] = {
		{ "sysvec_", CONTEXT_HARDIRQ },
		{ "common_interrupt", CONTEXT_HARDIRQ },
		{ "irq_enter", CONTEXT_HARDIRQ },
		{ "irq_exit", CONTEXT_HARDIRQ },
		{ "do_IRQ", CONTEXT_HARDIRQ },
		{ "smp_apic_timer_interrupt", CONTEXT_HARDIRQ },
		{ "gic_handle_irq", CONTEXT_HARDIRQ },
		{ "do_interrupt_handler", CONTEXT_HARDIRQ },
		{ "handle_softirqs", CONTEXT_SOFTIRQ },
	};

	if (strcmp(name, "__do_softirq") == 0)
		return CONTEXT_SOFTIRQ;
	name += strspn(name, "_");
	for (size_t i = 0; i < ARRAY_SIZE(entry_points); i++) {
		if (strncmp(name, entry_points[i].prefix, strlen(entry_points[i].prefix)) == 0)
			return entry_points[i].context;
	}
	return CONTEXT_TASK;
}

static enum context context_of(struct text_stacks *self, const struct function *function)
{
	uint8_t *known = array_item(&self->contexts, function->id);

	if (!*known)
		*known = 1 + context_entered_by(function->name);
	return *known - 1;
}

static struct text_frame *top_of(const struct text_stack *stack)
{
	return stack_top(&stack->frames);
}

static uint16_t calls_in(const struct text_stack *stack)
{
	return stack->frames.count ? top_of(stack)->calls : 0;
}

static struct text_frame *push(struct text_stack *stack, struct text_frame frame)
{
	struct text_frame *parent = top_of(stack);

	if (parent) {
		parent->has_child = true;
		/* Two inline frames with only an interrupt between them are still adjacent. */
		if (frame.context <= parent->context)
			parent->last_closed = NULL;
		/* Softirqs run as a hardirq ends, beneath its last calls. */
		if (frame.context != CONTEXT_SOFTIRQ)
			frame.context = MAX(frame.context, parent->context);
	}
	frame.calls = calls_in(stack) + !frame.instance;

	struct text_frame *top = array_add(&stack->frames);

	*top = frame;
	return top;
}

/* Leaves `depth` frames. If there were fewer, the last one added is `innermost`. */
static void set_depth(struct text_stacks *self, struct text_stack *stack, struct event event,
		      size_t depth, const struct function *innermost)
{
	if (stack->frames.count > depth) {
		stack->frames.count = depth;
		event.kind = EVENT_UNWIND;
		event.depth = calls_in(stack);
		self->out->put(self->out, &event);
	}
	event.kind = EVENT_OPEN_CALL;
	event.written = WRITTEN_IMPLIED;
	while (stack->frames.count < depth) {
		event.function = stack->frames.count + 1 == depth && innermost ?
					 innermost :
					 code_function(self->sites.code, "?", 1, NULL);
		event.depth = calls_in(stack);
		event.at.context = push(stack, (struct text_frame){ event.function, .implied = true,
								    .context = event.at.context })
					   ->context;
		self->out->put(self->out, &event);
	}
}

static bool parse_retval(const char *text, uint64_t *value)
{
	const char *name = text + (strncmp(text, "ERR_PTR(", 8) == 0 ? 8 : 0);
	char *end;

	if (name[0] == '-' && name[1] == 'E') {
		autofree char *copy = must_strndup(name, strcspn(name, ")"));

		*value = -(int64_t)errno_parse(copy);
		return *value;
	}
	*value = strtoull(text, &end, 0);
	return end != text;
}

static void send_exit(struct text_stacks *self, struct text_stack *stack, struct event *event,
		      struct line *line)
{
	const struct text_frame *frame = &stack->frames.at[--stack->frames.count];

	event->kind = EVENT_EXIT;
	event->depth = calls_in(stack);
	event->at.context = frame->context;
	event->has_duration = line->has_duration;
	event->duration = line->duration;
	event->text = line->retval;
	event->written = WRITTEN_TEXT | (line->marked ? 0 : WRITTEN_UNMARKED) |
			 (line->retval_equals ? WRITTEN_EQUALS : 0);
	if (line->retval) {
		line->retval[strnlen(line->retval, RETVAL_TEXT_SIZE - 1)] = '\0';
		event->has_retval = parse_retval(line->retval, &event->retval);
	}
	if (line->kind == LINE_CLOSE)
		event->written |= (line->name ? WRITTEN_NAMED : WRITTEN_BARE) |
				  (frame->has_child ? 0 : WRITTEN_UNFOLDED);
	self->out->put(self->out, event);
}

static int open_call(struct text_stacks *self, struct text_stack *stack, struct event *event,
		     struct line *line)
{
	const struct text_frame *above = top_of(stack), *parent = above;

	while (parent && parent->instance)
		parent = parent > stack->frames.at ? parent - 1 : NULL;
	if (line->frame != FRAME_CALL) {
		const struct inline_instance *instance = text_instance(
			&self->sites, line, event->function, above ? above->instance : NULL,
			above ? above->last_closed : NULL);

		if (line->kind == LINE_OPEN)
			push(stack, (struct text_frame){ event->function, instance });
		return 0;
	}

	int error = text_site(&self->sites, line, above ? above->instance : NULL,
			      parent ? parent->function : NULL, &event->site);

	if (error)
		return error;
	event->kind = line->gap == GAP_NO_ENTRY ? EVENT_OPEN_CALL : EVENT_ENTRY;
	event->depth = calls_in(stack);
	event->text = line->text;
	event->at.context =
		push(stack,
		     (struct text_frame){
			     event->function,
			     .context = MAX(event->at.context, context_of(self, event->function)) })
			->context;
	self->out->put(self->out, event);
	if (line->kind == LINE_LEAF) {
		event->site = NULL;
		event->at.time +=
			line->columns.abstime || line->columns.reltime ? line->duration : 0;
		send_exit(self, stack, event, line);
	}
	return 0;
}

static void close_call(struct text_stacks *self, struct text_stack *stack, struct event *event,
		       struct line *line, size_t depth)
{
	bool open = depth < stack->frames.count;
	bool no_exit = line->gap == GAP_NO_EXIT || line->gap == GAP_UNFINISHED;
	const struct text_frame *frame = open ? &stack->frames.at[depth] : NULL;

	if (line->frame != FRAME_CALL) {
		if (open && frame->instance) {
			set_depth(self, stack, *event, depth + 1, NULL);
			stack->frames.count--;
			if (depth)
				top_of(stack)->last_closed = frame->instance;
		}
		return;
	}
	/* Unwind if the line is marked as having no exit, or closes another call than ours. */
	if (no_exit || (open && (frame->instance || (event->function && !frame->implied &&
						     frame->function != event->function)))) {
		event->written = line->gap == GAP_UNFINISHED ? WRITTEN_UNFINISHED : 0;
		set_depth(self, stack, *event, MIN(depth, stack->frames.count), NULL);
		if (no_exit)
			return;
	}
	if (stack->frames.count != depth + 1)
		set_depth(self, stack, *event, depth + 1, event->function);
	event->function = event->function ?: top_of(stack)->function;
	send_exit(self, stack, event, line);
}

/* Without indentation, a named closer ends the innermost call of its name. */
static size_t depth_by_braces(const struct text_stack *stack, const struct line *line,
			      const struct function *function)
{
	size_t count = stack->frames.count;

	if (line->kind != LINE_CLOSE)
		return count;
	for (size_t depth = count; depth--;) {
		if (!function || stack->frames.at[depth].function == function)
			return depth;
	}
	return count;
}

/*
 * The kernel names a closer that is not of the last opener at its depth, and trace-cmd does not. So
 * after trace-cmd has dropped events, nothing says that a line belongs to the calls open before.
 */
static void forget_calls_before_drop(struct text_stacks *self, struct text_stack *stack,
				     const struct event *event)
{
	if (stack->drops != self->cpus.at[stack->cpu].drops)
		set_depth(self, stack, *event, 0, NULL);
	stack->cpu = event->at.cpu;
	stack->drops = self->cpus.at[stack->cpu].drops;
}

static int put_record(struct text_stacks *self, struct text_cpu *cpu, struct line *line)
{
	struct event event = { .at = line->at };
	size_t depth = 0;
	bool aligned = indentation_depth(&self->indentation, line, &depth);

	if (!line->columns.task)
		event.at.task = cpu->known ? cpu->task : (struct task){ UNKNOWN_TID, UNKNOWN_TID };
	if (line->name || line->kind == LINE_OPEN)
		event.function = code_function(self->sites.code, line->name ?: "?",
					       strlen(line->name ?: "?"), line->module);
	if (line->text)
		line->text[strnlen(line->text, ARGS_TEXT_SIZE - 1)] = '\0';

	struct text_stack *stack = stack_of(self, cpu, task_key(event.at.task.tid, line->at.cpu));
	size_t expected = depth + (line->kind == LINE_CLOSE);

	event.stack = stack->key;
	if (line->trace_cmd)
		forget_calls_before_drop(self, stack, &event);
	if (!aligned) {
		depth = depth_by_braces(stack, line, event.function);
		self->misaligned += self->indentation.width && line_is_call(line);
	} else if (!stack->frames.count && expected && !line->columns.task && line_is_call(line)) {
		follow_migration(self, cpu, expected,
				 line->kind == LINE_CLOSE ? event.function : NULL);
		stack = cpu->stack;
		event.stack = stack->key;
	}
	self->last_task = stack->task;
	self->last_time = MAX(self->last_time, line->at.time);
	if (line->kind == LINE_COMMENT) {
		event.kind = EVENT_COMMENT;
		event.text = line->text;
		event.depth = calls_in(stack);
		event.written = depth || !aligned || line->trace_cmd ? 0 : WRITTEN_FLUSH_LEFT;
		self->out->put(self->out, &event);
		return 0;
	}
	if (depth >= EVENT_MAX_DEPTH)
		return -E2BIG;
	if (line->kind == LINE_CLOSE) {
		close_call(self, stack, &event, line, depth);
		if (line->lost_events)
			text_losses_put(&self->losses, line, self->last_task, self->last_time,
					self->out);
		return 0;
	}
	if (stack->frames.count != depth)
		set_depth(self, stack, event, depth, NULL);
	if (cpu->after_arrow)
		event.at.context = MAX(event.at.context, CONTEXT_HARDIRQ);
	cpu->after_arrow = false;
	return open_call(self, stack, &event, line);
}

int text_stacks_put(struct text_stacks *self, struct line *line)
{
	struct text_cpu *cpu = array_item(&self->cpus, line->at.cpu);

	switch (line->kind) {
	case LINE_OPEN:
	case LINE_LEAF:
	case LINE_CLOSE:
	case LINE_COMMENT:
		return put_record(self, cpu, line);
	case LINE_BANNER:
		switch_task(self, line);
		break;
	case LINE_IRQ_ARROW:
		cpu->after_arrow = true;
		break;
	case LINE_LOST:
		cpu->drops += line->trace_cmd;
		text_losses_put(&self->losses, line, self->last_task, self->last_time, self->out);
		break;
	case LINE_UNKNOWN:
	case LINE_FILLER:
	case LINE_DUMP:
		break;
	}
	return 0;
}

void text_stacks_finish(struct text_stacks *self)
{
	text_losses_finish(&self->losses, self->last_time, self->out);
	self->out->put(self->out, &(struct event){ .kind = EVENT_END, .at.time = self->last_time });
}
