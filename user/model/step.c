/* Formats, copies and frees what a step points to. */
#include "model/step.h"

const char *step_format_values(const struct step *step, const struct value_style *style,
			       char buffer[ARGS_TEXT_SIZE])
{
	switch (step->form) {
	case FORM_TEXT:
		return step->text;
	case FORM_ARGUMENTS:
		arguments_format(buffer, step->arguments, step->prototype, style);
		break;
	case FORM_RETVAL:
		retval_format(buffer, step->retval, step->prototype, style);
		break;
	}
	return buffer;
}

void step_copy_extras(struct step *step)
{
	if (step->form == FORM_ARGUMENTS)
		step->arguments = arguments_copy(step->arguments);
	if (step->form == FORM_TEXT && step->text)
		step->text = must_strdup(step->text);
	if (step->backtrace)
		step->backtrace = must_copy(step->backtrace, backtrace_size(step->backtrace));
	if (step->readings)
		step->readings = must_copy(step->readings, step->readings->size);
}

void step_free_extras(const struct step *step)
{
	if (step->form != FORM_RETVAL)
		free((void *)step->text); /* or the arguments */
	free((void *)step->backtrace);
	free((void *)step->readings);
}
