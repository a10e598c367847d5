/* Where this machine's distribution keeps the DWARF of its kernels. */
#include "symbols/distribution.h"

#include <glob.h>

#include "base/file.h"

#define FILE_LIMIT 65536
#define BLANKS " \t\r\n"

/* The part of the kernel's release that a package's name has. */
enum name_part { NO_PART, WHOLE_RELEASE, FLAVOUR };

static const struct package {
	const char *id; /* as in os-release */
	const char *before;
	enum name_part part;
	const char *after;
} packages[] = {
	{ "debian", "run 'apt install linux-image-", WHOLE_RELEASE, "-dbg'" },
	{ "ubuntu", "add Ubuntu's ddebs archive and run 'apt install linux-image-", WHOLE_RELEASE,
	  "-dbgsym'" },
	{ "fedora", "run 'dnf --enablerepo=\"*debug*\" install kernel-debuginfo-", WHOLE_RELEASE,
	  "'" },
	{ "amzn", "run 'dnf --enablerepo=amazonlinux-debuginfo install \"kernel*-debuginfo-",
	  WHOLE_RELEASE, "\"'" },
	{ "suse", "enable the debug repositories and run 'zypper install kernel-", FLAVOUR,
	  "-debuginfo'" },
	{ "arch",
	  "rebuild Arch's linux package so that linux-headers has a vmlinux that is not stripped",
	  NO_PART, "" },
};

/* The words of one variable, with what quotes them. */
static void add_words(struct strings *words, const char *text, const char *variable)
{
	autofree char *key = must_format("\n%s=", variable);
	const char *line = strstr(text, key);
	autofree char *value =
		line ? must_strndup(line + strlen(key), strcspn(line + strlen(key), "\n")) : NULL;

	for (char *rest = value, *word; (word = strsep(&rest, "\"'" BLANKS));)
		strings_add(words, word);
}

static const struct package *find_package(const char *root)
{
	autofree char *local = must_format("%s/etc/os-release", root),
		      *shipped = must_format("%s/usr/lib/os-release", root), *text = NULL;
	cleanup(strings_deinit) struct strings ids = {};

	if (file_read(local, FILE_LIMIT, &text) < 0 && file_read(shipped, FILE_LIMIT, &text) < 0)
		return NULL;

	autofree char *lines = must_format("\n%s", text);

	/* The nearest relative comes first. RHEL and its rebuilds are like Fedora. */
	add_words(&ids, lines, "ID");
	add_words(&ids, lines, "ID_LIKE");
	array_each(id, &ids) {
		for (size_t i = 0; i < ARRAY_SIZE(packages); i++) {
			if (strcmp(*id, packages[i].id) == 0)
				return &packages[i];
		}
	}
	return NULL;
}

char *distribution_debug_advice(const char *root, const char *release)
{
	const struct package *package = find_package(root);
	const char *dash = strrchr(release, '-');

	if (!package)
		return must_strdup("install the kernel's debug package");
	return must_format("%s%s%s", package->before,
			   package->part == NO_PART	    ? "" :
			   package->part == FLAVOUR && dash ? dash + 1 :
							      release,
			   package->after);
}

char *distribution_debuginfod_urls(const char *root)
{
	const char *set = getenv("DEBUGINFOD_URLS");
	autofree char *pattern = must_format("%s/etc/debuginfod/*.urls", root);
	char *urls = must_strdup(set ?: "");
	const char *separator = "";
	glob_t files;

	if (set || glob(pattern, 0, NULL, &files) != 0)
		return urls;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		autofree char *text = NULL;

		file_read(files.gl_pathv[i], FILE_LIMIT, &text);
		for (char *rest = text, *url; (url = strsep(&rest, BLANKS));) {
			if (!*url)
				continue;
			must_append(&urls, "%s%s", separator, url);
			separator = " ";
		}
	}
	globfree(&files);
	return urls;
}
