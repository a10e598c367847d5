/* Finds the file that has the DWARF of a kernel image or module, by its build id. */
#include "symbols/debug_file.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fts.h>
#include <gelf.h>
#include <libgen.h>

#include "base/file.h"
#include "base/log.h"

#define NOTES_LIMIT 65536

static bool to_hex(const unsigned char *bytes, ssize_t size, char id[BUILD_ID_SIZE])
{
	if (size <= 0 || size > BUILD_ID_SIZE / 2)
		return false;
	for (ssize_t i = 0; i < size; i++)
		snprintf(id + 2 * i, 3, "%02x", bytes[i]);
	return true;
}

bool is_build_id(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef");

	return length >= 2 && length < BUILD_ID_SIZE && !text[length];
}

bool build_id_of_running(const char *module, char id[BUILD_ID_SIZE])
{
	autofree char *path =
		module ? must_format("/sys/module/%s/notes/.note.gnu.build-id", module) :
			 must_strdup("/sys/kernel/notes");
	autofree char *notes = NULL;
	ssize_t size = file_read(path, NOTES_LIMIT, &notes);

	for (ssize_t at = 0; at + (ssize_t)sizeof(Elf64_Nhdr) <= size;) {
		const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
		ssize_t name = at + (ssize_t)sizeof(*note);
		ssize_t contents = name + (ssize_t)roundup(note->n_namesz, 4);

		at = contents + (ssize_t)roundup(note->n_descsz, 4);
		if (at <= size && note->n_type == NT_GNU_BUILD_ID &&
		    strcmp(notes + name, "GNU") == 0)
			return to_hex((unsigned char *)notes + contents, note->n_descsz, id);
	}
	return false;
}

/* Returns -ENODATA if there is none, and -ENOTSUP if this libelf cannot decompress it. */
static int check_dwarf(Elf *elf)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return -ENODATA;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section)) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(elf, names, header.sh_name) :
					   NULL;
		GElf_Chdr packing;

		if (!name || strcmp(name, ".debug_info") != 0 || header.sh_type == SHT_NOBITS)
			continue;
		/* Only an attempt shows whether it was built with zstd, which came in 0.189. */
		if (gelf_getchdr(section, &packing) && packing.ch_type != ELFCOMPRESS_ZLIB &&
		    elf_compress(section, 0, 0) < 0)
			return -ENOTSUP;
		return 0;
	}
	return -ENODATA;
}

/* Returns -ENOEXEC if the file is not ELF, or as check_dwarf() does. `id` is "" for none. */
static int inspect(const char *path, char id[BUILD_ID_SIZE])
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	id[0] = '\0';
	if (fd < 0)
		return -errno;
	elf_version(EV_CURRENT);

	Elf *elf = dwelf_elf_begin(fd);
	int error = -ENOEXEC;

	if (elf && elf_kind(elf) == ELF_K_ELF) {
		const void *bytes = NULL;
		ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

		to_hex(bytes, size, id);
		error = check_dwarf(elf);
	}
	elf_end(elf);
	return error;
}

static int explain_compression(const char *path)
{
	return fail(
		ENOTSUP,
		"the DWARF in '%s' is compressed with zstd, which this libdw cannot read; unpack "
		"it with 'objcopy --decompress-debug-sections FILE', or build bpfgraph with "
		"elfutils 0.189 or later",
		path);
}

int debug_file_check(const char *path, const char *id)
{
	char found[BUILD_ID_SIZE];
	int error = inspect(path, found);

	if (error == -ENOEXEC)
		return fail(ENOEXEC,
			    "'%s' is not an ELF file; -k takes the vmlinux of the kernel's "
			    "debug package",
			    path);
	if (error && error != -ENODATA && error != -ENOTSUP)
		return fail_errno(error, "cannot read '%s'", path);
	if (id && strcmp(found, id) != 0)
		return fail(ENOEXEC,
			    "'%s' belongs to another kernel: its build id is %s, but the "
			    "traced kernel's is %s",
			    path, found[0] ? found : "missing", id);
	if (error == -ENOTSUP)
		return explain_compression(path);
	if (error)
		return fail(ENODATA,
			    "'%s' has no DWARF; -k takes the vmlinux of the kernel's debug "
			    "package",
			    path);
	return 0;
}

/* Takes over `path`, and keeps it in `*found` if it is the first file that will do. */
static void consider(char **found, const char *id, char *path)
{
	char its_id[BUILD_ID_SIZE];
	int error = *found ? -EEXIST : inspect(path, its_id);

	if (error == -ENOTSUP && strcmp(its_id, id) == 0)
		explain_compression(path);
	if (!error && strcmp(its_id, id) == 0)
		*found = path;
	else
		free(path);
}

static char *find_by_id(const char *id)
{
	static const char *const caches[][2] = {
		{ "DEBUGINFOD_CACHE_PATH", "" },
		{ "XDG_CACHE_HOME", "/debuginfod_client" },
		{ "HOME", "/.cache/debuginfod_client" },
		{ "HOME", "/.debuginfod_client_cache" },
	};
	char *found = NULL;

	if (!is_build_id(id))
		return NULL;
	consider(&found, id, must_format("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2));
	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		const char *root = getenv(caches[i][0]);

		if (root)
			consider(&found, id,
				 must_format("%s%s/%s/debuginfo", root, caches[i][1], id));
	}
	return found;
}

char *debug_file_of_kernel(const char *id, const char *release)
{
	/* What comes before and after the release. */
	static const char *const places[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/usr/lib/debug/usr/lib/modules/", "/vmlinux.debug" },
		{ "/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/lib/modules/", "/vmlinux" },
	};
	char *found = find_by_id(id);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		consider(&found, id, must_format("%s%s%s", places[i][0], release, places[i][1]));
	consider(&found, id, must_strdup("vmlinux"));
	return found;
}

/* A module's name has '_' where its file's may have '-'. */
static bool is_file_of(const char *file, const char *module)
{
	for (; *module; file++, module++) {
		if (*file != *module && !(*file == '-' && *module == '_'))
			return false;
	}
	return strncmp(file, ".ko", 3) == 0;
}

char *debug_file_of_module(const char *id, const char *release, const char *module,
			   const char *vmlinux)
{
	char *found = find_by_id(id);
	cleanup(strings_deinit) struct strings roots = {};
	autofree char *real = vmlinux ? realpath(vmlinux, NULL) : NULL;

	if (real) {
		const char *folder = dirname(real);
		autofree char *makefile = must_format("%s/modules.order", folder);

		/* The layouts of debug packages, and a build tree. */
		*array_add(&roots) = must_format("%s/kernel", folder);
		*array_add(&roots) = must_format("%s/../lib/modules/%s", folder, release);
		if (access(makefile, F_OK) == 0)
			strings_add(&roots, folder);
	}
	*array_add(&roots) = must_format("/usr/lib/debug/lib/modules/%s", release);
	*array_add(&roots) = must_format("/lib/modules/%s", release);
	*array_add(&roots) = NULL;

	FTS *walk =
		fts_open(roots.at, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	for (FTSENT *entry; walk && !found && (entry = fts_read(walk));) {
		if (is_file_of(entry->fts_name, module))
			consider(&found, id, must_strdup(entry->fts_path));
	}
	if (walk)
		fts_close(walk);
	return found;
}

static int show_download(debuginfod_client *client, long done, long total)
{
	if (total > 0)
		progress("downloading DWARF: %ld of %ld MB", done >> 20, total >> 20);
	else
		progress("downloading DWARF: %ld MB", done >> 20);
	return 0;
}

#define LOAD(library, function) ((__typeof__(function) *)dlsym(library, #function))

int debug_file_download(const char *id, const char *servers, char **path)
{
	/* We use dlopen(), as linking libdebuginfod would add thirty libraries to every start. */
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);

	if (!library)
		return fail(ENOENT, "cannot download DWARF: %s; install libdebuginfod", dlerror());

	debuginfod_client *client = LOAD(library, debuginfod_begin)();
	bool was_set = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (!client)
		return fail(ENOMEM, "cannot download DWARF: libdebuginfod does not start");
	notice("asking %s for the DWARF of build id %s", servers, id);
	setenv(DEBUGINFOD_URLS_ENV_VAR, servers, false);
	LOAD(library, debuginfod_set_progressfn)(client, show_download);

	autoclose int fd = LOAD(library, debuginfod_find_debuginfo)(
		client, (const unsigned char *)id, 0, path);

	/* A traced command gets the environment that we got. */
	if (!was_set)
		unsetenv(DEBUGINFOD_URLS_ENV_VAR);
	progress_end();
	LOAD(library, debuginfod_end)(client);
	return fd < 0 ? fail_errno(fd, "cannot download the DWARF of build id %s", id) : 0;
}
