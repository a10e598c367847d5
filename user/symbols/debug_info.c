/* Opens the DWARF of one kernel and its modules. */
#include "symbols/debug_info.h"

#include <sys/utsname.h>

#include "base/claims.h"
#include "base/log.h"
#include "symbols/distribution.h"

/* A recording from another machine gets no advice about this one's packages. */
char *debug_info_advice(const char *release)
{
	struct utsname system;
	bool running = uname(&system) == 0 && strcmp(system.release, release) == 0;
	autofree char *install = running ? distribution_debug_advice("", release) :
					   must_strdup("install the kernel's debug package");

	return must_format("%s, name its vmlinux with -k, or set DEBUGINFOD_URLS and use --inline",
			   install);
}

static int find_vmlinux(struct debug_info *info, const char *id)
{
	if (info->options.vmlinux) {
		info->path = must_strdup(info->options.vmlinux);
		return debug_file_check(info->path, id);
	}
	info->path = id ? debug_file_of_kernel(id, info->release) : NULL;
	if (info->path || info->options.mode != INLINE_REQUIRED)
		return 0;

	autofree char *servers = distribution_debuginfod_urls(""),
		      *advice = debug_info_advice(info->release);

	if (!id || !*servers)
		return fail(ENOENT,
			    "--inline needs the DWARF of Linux %s, and there is none here; %s",
			    info->release, advice);

	int error = debug_file_download(id, servers, &info->path);

	return error ? error : debug_file_check(info->path, id);
}

int debug_info_init(struct debug_info *info, const struct debug_options *options, struct code *code,
		    const char *id, const char *release)
{
	*info = (struct debug_info){ .options = *options, .code = code };
	info->release = must_strdup(release);

	int error = claim_input(options->vmlinux);

	if (!error && (options->mode != INLINE_OFF || options->lines))
		error = find_vmlinux(info, id) ?: claim_input(info->path);
	if (!error && info->path) {
		debug("DWARF from %s", info->path);
		info->kernel = dwarf_create(info->path, code, NULL);
		if (!info->kernel)
			error = fail(ENOEXEC, "cannot read the DWARF in '%s': the file is damaged",
				     info->path);
	}
	if (error)
		debug_info_deinit(info);
	return error;
}

void debug_info_deinit(struct debug_info *info)
{
	map_each(entry, &info->modules)
		dwarf_destroy(entry->value);
	map_deinit(&info->modules, NULL);
	strings_deinit(&info->searched);
	dwarf_destroy(info->kernel);
	free(info->release);
	free(info->path);
	*info = (struct debug_info){};
}

static struct dwarf *module_dwarf(struct debug_info *info, const char *module, const char *id)
{
	module = code_name(info->code, module);

	struct dwarf *dwarf = map_get(&info->modules, (uintptr_t)module);

	if (dwarf || !strings_add_once(&info->searched, module))
		return dwarf;

	autofree char *path =
		id && *id ? debug_file_of_module(id, info->release, module, info->path) : NULL;

	dwarf = path ? dwarf_create(path, info->code, module) : NULL;
	if (dwarf)
		map_put(&info->modules, (uintptr_t)module, dwarf);
	else
		notice("no DWARF for module %s, so no inline frames in it", module);
	return dwarf;
}

struct dwarf *debug_info_locate(struct debug_info *info, const struct code_place *place,
				uint64_t *address)
{
	struct dwarf *dwarf = info->kernel && place->module ?
				      module_dwarf(info, place->module, place->module_id) :
				      info->kernel;
	/* KASLR moves the image as a whole; a module's sections are placed one by one. */
	bool from_start = !place->module && place->in_text;
	const struct elf_symbol *anchor =
		dwarf ? dwarf_symbol(dwarf, from_start ? "_stext" : place->symbol) : NULL;

	if (!anchor || anchor->ambiguous)
		return NULL;
	*address = anchor->address + (from_start ? place->in_text : place->offset);
	return dwarf;
}

void debug_info_describe(struct debug_info *info, struct call_site *site, const char *module_id,
			 uint64_t text_start)
{
	const struct code_place place = { site->caller->name, site->caller->module, module_id,
					  site->offset,
					  text_start ? site->address - text_start : 0 };
	uint64_t address;
	struct dwarf *dwarf = debug_info_locate(info, &place, &address);

	/* The call is the instruction before the return address. */
	if (dwarf)
		dwarf_describe(dwarf, address - 1, info->options.lines, site);
}
