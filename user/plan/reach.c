/* Says by which kinds of link a function can be traced, or why by none. */
#include "plan/reach.h"

#include "arch/arch.h"
#include "kernel/arguments.h"
#include "kernel/deny.h"

#define each_alias(alias, kallsyms, function)                                 \
	for (struct symbol *alias = kallsyms_first_alias(kallsyms, function); \
	     alias < (kallsyms)->symbols.at + (kallsyms)->symbols.count &&    \
	     alias->address == (function)->address;                           \
	     alias++)

static bool has_namesake(const struct kernel *kernel, const struct symbol *symbol)
{
	const struct symbol *other = kallsyms_find(&kernel->kallsyms, symbol->name);

	while (other && (other == symbol || !other->is_code))
		other = other->namesake;
	return other;
}

/* `described` is the alias that BTF knows, if any. The kernel finds the address by its name. */
static const char *fentry_obstacle(const struct kernel *kernel, const struct symbol *symbol,
				   const struct symbol *described, const struct btf *btf)
{
	if (!kernel_offers(kernel, LINK_FENTRY) && !kernel_offers(kernel, LINK_FENTRY_MULTI))
		return "fentry does not work on this kernel";
	if (never_returns(symbol->name))
		return "it never returns";
	if (strstr(symbol->name, THIN_LTO_SUFFIX))
		return "ThinLTO has renamed it, and BTF has the old name";
	if (described && described->module && kernel_has(kernel, HAZARD_CONFUSES_MODULES) &&
	    has_namesake(kernel, described))
		return "a function outside its module has this name too";
	if (described && !kernel_has(kernel, FEATURE_STACK_ARGUMENTS) &&
	    btf_argument_layout(btf, described->btf_id, REGISTER_ARGS).stack_words)
		return "it has arguments on the stack";
	if (described)
		return btf_fentry_obstacle(btf, described->btf_id);
	if (symbol->btf_disagrees)
		return "BTF has another function's prototype under this name";
	if (strchr(symbol->name, '.'))
		return "it is a clone that the compiler made";
	if (has_namesake(kernel, symbol))
		return "several functions have this name";
	return "BTF does not describe it";
}

struct reach likely_reach(struct kernel *kernel, enum attach_choice attach, struct symbol *symbol)
{
	bool has_hook = kallsyms_first_alias(&kernel->kallsyms, symbol)->traceable;
	struct reach reach = { .btf = kernel_btf_of(&kernel->types, &kernel->kallsyms, symbol) };
	const struct symbol *described = symbol->btf_id ? symbol : NULL;

	each_alias(alias, &kernel->kallsyms, symbol) {
		if (!described && alias->btf_id)
			described = alias;
		if (has_hook && !reach.obstacle)
			reach.obstacle =
				deny_reason(alias->name, kernel_has(kernel, HAZARD_RCU_LOOPS));
	}
	reach.btf_id = described ? described->btf_id : 0;
	reach.denied = reach.obstacle;
	reach.fentry_obstacle = fentry_obstacle(kernel, symbol, described, reach.btf);
	if (!has_hook)
		reach.obstacle = "the kernel was built without a tracing hook in it";
	else if (!reach.obstacle && (!kernel_offers(kernel, LINK_KPROBE) ||
				     attach == ATTACH_FENTRY || attach == ATTACH_FENTRY_MULTI_ONLY))
		reach.obstacle = reach.fentry_obstacle;
	return reach;
}

struct reach function_reach(struct kernel *kernel, enum attach_choice attach, struct symbol *symbol)
{
	struct reach reach = likely_reach(kernel, attach, symbol);

	/* What a trampoline cannot take, such as `...`, is not laid out as the check assumes. */
	if (reach.obstacle || !reach.btf_id || btf_fentry_obstacle(reach.btf, reach.btf_id) ||
	    !takes_more_arguments(kernel, symbol, reach.btf, reach.btf_id))
		return reach;
	each_alias(alias, &kernel->kallsyms, symbol) {
		alias->btf_id = 0;
		alias->btf_disagrees = true;
	}
	return likely_reach(kernel, attach, symbol);
}
