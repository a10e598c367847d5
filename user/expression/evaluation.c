/* Evaluates a function's expressions on the events of one call. */
#include "expression/evaluation.h"

#define BIT(input) (UINT64_C(1) << (input))

static void set_input(struct evaluation *self, uint32_t input, uint64_t value)
{
	self->machine.inputs[input] = value;
	self->missing &= ~BIT(input);
}

static void take_readings(struct evaluation *self, const struct event *event)
{
	const struct function *function = event->function;

	readings_each(reading, event->readings)
	{
		if (!reading->size || reading->term >= function->term_count)
			continue;
		set_input(self, INPUT_TERM + reading->term,
			  type_is_text(&function->terms[reading->term].type) ?
				  (uintptr_t)reading->text :
				  reading->number);
		self->cut |= reading->size == TERM_TEXT_SIZE ? BIT(INPUT_TERM + reading->term) : 0;
	}
}

void evaluation_at_entry(struct evaluation *self, const struct event *event)
{
	const struct arguments *arguments = event->arguments;
	const struct task *task = &event->at.task;

	self->missing = UINT64_MAX;
	self->cut = 0;
	for (uint32_t i = 0; arguments && i < arguments->count; i++)
		set_input(self, i, arguments->words[i]);
	for (uint32_t i = 0; arguments && i < FETCH_ARGS; i++) {
		const char *string = arguments->strings[i];

		if (string && strlen(string) != STRING_SIZE - 1)
			set_input(self, INPUT_STRING + i, (uintptr_t)string);
	}
	if (task->tid != UNKNOWN_TID) {
		set_input(self, INPUT_PID, task->pid);
		set_input(self, INPUT_TID, task->tid);
		set_input(self, INPUT_COMM, (uintptr_t)task->comm);
	}
	set_input(self, INPUT_CPU, event->at.cpu);
	take_readings(self, event);
}

void evaluation_at_exit(struct evaluation *self, const struct event *exit, const uint64_t *duration,
			const struct saved_inputs *saved)
{
	self->missing = UINT64_MAX;
	self->cut = 0;
	for (uint32_t i = 0; i < MAX_SAVED; i++) {
		if (!(saved->missing & BIT(i)))
			set_input(self, INPUT_SAVED + i, saved->values[i]);
	}
	if (duration)
		set_input(self, INPUT_DURATION, *duration);
	if (exit && exit->has_retval)
		set_input(self, INPUT_RET, exit->retval);
	if (exit)
		take_readings(self, exit);
}

/* A string that was cut can be shown, but not compared. */
static bool run(struct evaluation *self, uint32_t start, enum value_shape shape)
{
	self->machine.missing = self->missing | (shape == SHAPE_NUMBER ? self->cut : 0);
	return program_store_run(self->store, &self->machine, start);
}

bool evaluation_passes(struct evaluation *self, uint32_t start)
{
	return !start || (run(self, start, SHAPE_NUMBER) && self->machine.stack[0]);
}

void evaluation_save(struct evaluation *self, const struct call_programs *programs,
		     struct saved_inputs *saved)
{
	saved->missing = UINT64_MAX;
	for (uint32_t i = 0; i < MAX_SAVED && programs->saves[i]; i++) {
		saved->missing &=
			run(self, programs->saves[i], SHAPE_NUMBER) ? ~BIT(i) : UINT64_MAX;
		saved->values[i] = self->machine.stack[0];
	}
}

struct reading *evaluation_read(struct evaluation *self, const struct value_program *program,
				union readings_buffer *readings, uint32_t term)
{
	const __u64 *result = self->machine.stack;

	if (!run(self, program->start, program->shape))
		return readings_add(readings, term, NULL, 0);
	if (program->shape == SHAPE_NUMBER)
		return readings_add(readings, term, result, sizeof(*result));
	return readings_add(readings, term, (const void *)*result,
			    program->shape == SHAPE_BYTES ? IPV6_SIZE :
							    strlen((const char *)*result) + 1);
}
