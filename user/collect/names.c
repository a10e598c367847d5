/* Names the functions and call sites of the running kernel, and learns their prototypes. */
#include "collect/names.h"

#include "abi.h"
#include "arch/arch.h"
#include "plan/unseen_errors.h"

/* Empty in the kernel image, and wherever it would be of no use. */
static void find_module_id(const struct live_names *self, const struct symbol *symbol,
			   char id[BUILD_ID_SIZE])
{
	id[0] = '\0';
	if (symbol->module && self->debug_info->kernel)
		build_id_of_running(symbol->module, id);
}

/* Where a traced function returns to while a kprobe or function_graph waits for its exit. */
static bool is_return_hook(const struct symbol *symbol)
{
	return strcmp(symbol->name, "return_to_handler") == 0 ||
	       strcmp(symbol->name, "arch_rethook_trampoline") == 0;
}

static const struct call_site *name_site(struct namer *namer, uint64_t address)
{
	struct live_names *self = container_of(namer, struct live_names, namer);
	const struct symbol *hook = kallsyms_around(&self->kernel->kallsyms, address);
	/* The call is the instruction before, and may be the last of its function. */
	const struct symbol *symbol = kallsyms_around(&self->kernel->kallsyms, address - 1);

	/* A live patch puts the start of its own function there. */
	if (!self->sites || !address ||
	    (hook && (is_return_hook(hook) || (hook->module && hook->address == address))))
		return NULL;
	if (!symbol ||
	    (symbol->module && modules_may_have_replaced(&self->kernel->modules, symbol->module)))
		return code_add_site(self->code, address, NULL, 0, 0);

	const struct function *caller =
		code_function(self->code, symbol->name, strlen(symbol->name), symbol->module);
	struct call_site *site =
		code_add_site(self->code, address, caller, address - symbol->address, symbol->size);
	char id[BUILD_ID_SIZE];

	find_module_id(self, symbol, id);
	debug_info_describe(self->debug_info, site, id, kernel_address_of(self->kernel, "_stext"));
	return site;
}

struct function *live_names_function(struct live_names *self, const struct probe_point *point)
{
	const struct symbol *symbol = point->symbol;
	struct function *function =
		code_function(self->code, symbol->name, strlen(symbol->name), symbol->module);

	if (self->needs & (HAS_ARGS | HAS_RETVALS | HAS_TERMS) && point->btf_id &&
	    !function->prototype) {
		struct prototype *prototype = kernel_btf_prototype(&self->kernel->types, point->btf,
								   point->btf_id, self->code);

		if (self->needs & (HAS_STRINGS | HAS_TERMS))
			prototype->syscall = syscalls_prototype(&self->syscalls, self->kernel,
								symbol->name, self->code);
		for (struct prototype *each = prototype; each;
		     each = (struct prototype *)each->syscall)
			described_choose(each);
		function->prototype = prototype;
	}
	return function;
}

void live_names_confirm(struct live_names *self, struct probe_point *point)
{
	struct function *function = live_names_function(self, point);

	if (function->prototype &&
	    !function_reach(self->kernel, ATTACH_AUTO, point->symbol).btf_id) {
		function->prototype = NULL;
		point->btf_id = 0;
	}
}

static bool describe(struct namer *namer, enum fetch_kind kind, const void *value, size_t size,
		     struct text *text)
{
	struct live_names *self = container_of(namer, struct live_names, namer);

	if (kind)
		return described_spell(self->recipes, kind, value, size, text);

	uint64_t address = *(const uint64_t *)value;
	const struct symbol *symbol = kallsyms_around(&self->kernel->kallsyms, address);

	text_add(text, symbol && symbol->address == address ? symbol->name : "");
	return symbol && symbol->address == address;
}

static const struct function *name_function(struct namer *namer, uint32_t number)
{
	struct live_names *self = container_of(namer, struct live_names, namer);
	struct probe_point *point = &self->plan->points.at[number];
	struct function *function = live_names_function(self, point);
	char id[BUILD_ID_SIZE];
	uint64_t address;

	live_names_confirm(self, point);
	notations_choose(&self->notations, function);
	if (!(self->needs & HAS_DEFINITIONS))
		return function;
	find_module_id(self, point->symbol, id);

	/*
	 * By name: namesakes share one struct function, which then has no one place. On arm64, GCC
	 * 12 begins a function's DWARF only after the hook.
	 */
	uint32_t body =
		kallsyms_first_alias(&self->kernel->kallsyms, point->symbol)->hook + HOOK_SIZE;
	struct dwarf *dwarf = debug_info_locate(
		self->debug_info,
		&(struct code_place){ function->name, function->module, id, body }, &address);

	if (dwarf)
		function->defined = dwarf_definition(dwarf, address);
	return function;
}

static void find_own_errors(struct namer *namer, uint32_t number)
{
	struct live_names *self = container_of(namer, struct live_names, namer);
	const struct probe_point *point = &self->plan->points.at[number];
	uint64_t own = UINT64_MAX;

	if (self->limits_depth)
		return;
	if (!self->completeness)
		self->completeness = selection_is_complete(self->selection) ? SELECTION_COMPLETE :
									      SELECTION_PARTIAL;
	/* Namesakes share one struct function. */
	for (struct symbol *symbol = kallsyms_find(&self->kernel->kallsyms, point->symbol->name);
	     symbol; symbol = symbol->namesake) {
		if (symbol->is_code && symbol->module == point->symbol->module)
			own &= ~unseen_errors(self->selection,
					      self->completeness == SELECTION_COMPLETE, symbol);
	}
	live_names_function(self, point)->own_errors = own;
}

void live_names_init(struct live_names *self)
{
	self->namer = (struct namer){ name_function, name_site, find_own_errors, describe };
	self->notations = (struct notations){ self->kernel, self->code };
	self->recipes = NEW(struct recipes);
	if (self->needs & HAS_STRINGS)
		described_find_recipes(self->recipes, &self->kernel->types);
}

void live_names_deinit(struct live_names *self)
{
	syscalls_deinit(&self->syscalls);
	free(self->recipes);
}

uint32_t fetch_mask(const struct prototype *prototype)
{
	uint32_t mask = 0, word = 0, strings = 0;

	if (!prototype)
		return 0;
	if (prototype->syscall) {
		mask = FETCH_SYSCALL;
		prototype = prototype->syscall;
	}
	for (uint32_t i = 0; i < prototype->count; i++) {
		const struct parameter *parameter = &prototype->parameters[i];

		if (parameter->fetch && word < FETCH_ARGS && strings++ < MAX_STRINGS)
			mask |= (uint32_t)parameter->fetch << (word * FETCH_BITS);
		word += type_words(&parameter->type);
	}
	return mask | (word > REGISTER_ARGS ? FETCH_STACK_ARGS : 0);
}
