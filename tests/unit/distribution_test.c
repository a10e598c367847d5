/* Advice on DWARF, from files as each distribution has them. */
#include <ftw.h>
#include <sys/stat.h>

#include "base/file.h"
#include "symbols/distribution.h"
#include "unit.h"

static void put_file(const char *root, const char *name, const char *text)
{
	autofree char *path = must_format("%s/%s", root, name);
	autofclose FILE *file = fopen(path, "we");

	assert_true(file && fputs(text, file) >= 0);
}

static void make_root(char *root)
{
	assert_non_null(mkdtemp(root));

	autofree char *etc = must_format("%s/etc", root), *urls = must_format("%s/debuginfod", etc);

	assert_int_equal(mkdir(etc, 0700) | mkdir(urls, 0700), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

TEST(each_distribution_gets_the_name_of_its_debug_package)
{
	static const char *const cases[][3] = {
		{ "NAME=\"Debian GNU/Linux\"\nID=debian\n", "6.1.0-9-amd64",
		  "linux-image-6.1.0-9-amd64-dbg'" },
		{ "ID=ubuntu\r\nID_LIKE=debian\r\n", "6.8.0-31-aws",
		  "linux-image-6.8.0-31-aws-dbgsym'" },
		{ "ID=pop\nID_LIKE=\"ubuntu debian\"", "6.9.3-1", "linux-image-6.9.3-1-dbgsym'" },
		{ "VERSION_ID=40\nID=fedora\n", "6.8.5-301.fc40.x86_64",
		  "kernel-debuginfo-6.8.5-301.fc40.x86_64'" },
		{ "ID=\"rhel\"\nID_LIKE=\"fedora\"\n", "5.14.0-427.el9.x86_64",
		  "kernel-debuginfo-5.14.0-427.el9.x86_64'" },
		{ "ID_LIKE=\"fedora\"\nID=\"amzn\"\n", "6.1.79-99.amzn2023.aarch64",
		  "amazonlinux-debuginfo" },
		{ "ID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\"\n", "6.4.0-150600.21-default",
		  "kernel-default-debuginfo'" },
		{ "ID='arch'\n", "6.9.1-arch1-1", "linux-headers" },
		{ "BUILD_ID=debian\nID=cos\n", "6.1.75+", "install the kernel's debug package" },
	};
	char root[] = "/tmp/bpfgraph-root-XXXXXX";

	make_root(root);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		put_file(root, "etc/os-release", cases[i][0]);

		autofree char *advice = distribution_debug_advice(root, cases[i][1]);

		if (!strstr(advice, cases[i][2]))
			fail_msg("%s gets: %s", cases[i][0], advice);
	}
	nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

TEST(debuginfod_servers_come_from_etc_only_if_the_variable_is_unset)
{
	char root[] = "/tmp/bpfgraph-root-XXXXXX";

	make_root(root);
	put_file(root, "etc/debuginfod/a.urls", "http://one/\n\nhttp://two/ \n");
	put_file(root, "etc/debuginfod/b.urls", "http://three/");
	put_file(root, "etc/debuginfod/c.certpath", "/etc/keys\n");
	setenv("DEBUGINFOD_URLS", "", true);

	autofree char *turned_off = distribution_debuginfod_urls(root);

	unsetenv("DEBUGINFOD_URLS");

	autofree char *under_sudo = distribution_debuginfod_urls(root);

	assert_string_equal(turned_off, "");
	assert_string_equal(under_sudo, "http://one/ http://two/ http://three/");
	nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
