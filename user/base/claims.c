/* Refuses an output that would overwrite an input, another output or a recording. */
#include "base/claims.h"

#include <fcntl.h>
#include <libgen.h>

#include "base/file.h"
#include "base/log.h"

struct claim {
	const void *owner; /* NULL for an input */
	char *label; /* for messages */
	struct stat file; /* all zeroes if it does not exist */
	/* An output may not exist yet, so it is also known by its folder and its name there. */
	struct stat folder;
	char *name;
};

static ARRAY(struct claim) claims;

static bool is_standard(const char *path)
{
	return strcmp(path, "-") == 0;
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_mode && b->st_mode && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool same_file(const struct claim *a, const struct claim *b)
{
	if (S_ISCHR(a->file.st_mode) || S_ISSOCK(a->file.st_mode))
		return false;
	return same_inode(&a->file, &b->file) ||
	       (same_inode(&a->folder, &b->folder) && strcmp(a->name, b->name) == 0);
}

/* Ignores errors: the caller opens the path next, and reports them then. */
static struct claim describe(const char *path, const void *owner)
{
	struct claim claim = { owner };

	if (is_standard(path)) {
		claim.label = must_strdup(owner ? "standard output" : "standard input");
		fstat(owner ? STDOUT_FILENO : STDIN_FILENO, &claim.file);
		return claim;
	}
	claim.label = must_format("'%s'", path);
	stat(path, &claim.file);
	if (owner) {
		autofree char *for_folder = must_strdup(path), *for_name = must_strdup(path);

		claim.name = must_strdup(basename(for_name));
		stat(dirname(for_folder), &claim.folder);
	}
	return claim;
}

static void claim_deinit(struct claim *claim)
{
	free(claim->label);
	free(claim->name);
}

static int refuse_overlap(const struct claim *claim)
{
	array_each(other, &claims) {
		const struct claim *output = claim->owner ? claim : other;
		const struct claim *rest = claim->owner ? other : claim;

		if (!output->owner || !same_file(claim, other))
			continue;
		if (rest->owner)
			return fail(EINVAL,
				    "two outputs cannot both go to one file, as %s and %s would; "
				    "give each its own",
				    rest->label, output->label);
		return fail(EINVAL,
			    "%s is the input too (%s), and writing to it would destroy it; write "
			    "to another file",
			    output->label, rest->label);
	}
	return 0;
}

/* If standard error is the input, even this message would damage it, so it goes to /dev/tty. */
static int refuse_messages_to(const struct claim *input)
{
	if (!S_ISREG(input->file.st_mode) || !file_is_open_as(&input->file, STDERR_FILENO))
		return 0;

	autoclose int terminal = open("/dev/tty", O_WRONLY | O_CLOEXEC);
	autoclose int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	dup2(terminal >= 0 ? terminal : nowhere, STDERR_FILENO);
	return fail(EINVAL, "standard error is the input too (%s); send it to another file",
		    input->label);
}

static int refuse_recording(const struct claim *output, const char *path)
{
	char start[sizeof(RECORDING_MAGIC) - 1];
	autoclose int fd = S_ISREG(output->file.st_mode) ?
				   open(is_standard(path) ? "/proc/self/fd/1" : path,
					O_RDONLY | O_CLOEXEC | O_NONBLOCK) :
				   -1;

	if (fd < 0 || pread(fd, start, sizeof(start), 0) != sizeof(start) ||
	    memcmp(start, RECORDING_MAGIC, sizeof(start)) != 0)
		return 0;
	return fail(EEXIST,
		    "%s is a recording, and writing to it would destroy it; remove it first, or "
		    "write to another file",
		    output->label);
}

/* Takes over `claim`. */
static int keep_unless(int error, struct claim *claim)
{
	if (error)
		claim_deinit(claim);
	else
		*array_add(&claims) = *claim;
	return error;
}

int claim_input(const char *path)
{
	if (!path)
		return 0;

	struct claim claim = describe(path, NULL);

	array_each(other, &claims) {
		if (!other->owner && same_inode(&claim.file, &other->file)) {
			claim_deinit(&claim);
			return 0;
		}
	}
	return keep_unless(refuse_messages_to(&claim) ?: refuse_overlap(&claim), &claim);
}

int claim_output(const char *path, enum output_way way, const void *owner)
{
	struct claim claim = describe(path, owner);
	int error = refuse_overlap(&claim);

	if (!error && way == OUTPUT_IN_PLACE)
		error = refuse_recording(&claim, path);
	return keep_unless(error, &claim);
}

int claim_check_output(const char *path)
{
	static const char owner;
	int error = claim_output(path, OUTPUT_IN_PLACE, &owner);

	claims_release(&owner);
	return error;
}

void claims_release(const void *owner)
{
	for (size_t i = claims.count; i--;) {
		if (claims.at[i].owner == owner) {
			claim_deinit(&claims.at[i]);
			claims.at[i] = claims.at[--claims.count];
		}
	}
}
