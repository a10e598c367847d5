/* Works out a cgroup's container from its path and from the runtimes' state files. */
#include "container/runtimes.h"

#include <fnmatch.h>
#include <glob.h>
#include <json-c/json.h>

#include "base/file.h"
#include "base/text.h"

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define STATE_LIMIT (16 << 20)
#define autojson cleanup(put_json)
#define autoglob cleanup(globfree)

/* Owns its strings, any of which may be NULL, but for the runtime. */
struct identity {
	const char *runtime;
	char *id, *name, *pod, *namespace;
};

static void put_json(struct json_object **object)
{
	json_object_put(*object);
}

static struct json_object *read_json(const char *path)
{
	autofree char *text = NULL;

	return file_read(path, STATE_LIMIT, &text) < 0 ? NULL : json_tokener_parse(text);
}

static struct json_object *member(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

/* NULL unless it is a string with something in it. */
static const char *text_of(struct json_object *value)
{
	return json_object_get_string_len(value) ? json_object_get_string(value) : NULL;
}

static void fill(char **field, const char *text)
{
	if (!*field && text)
		*field = must_strdup(text);
}

static glob_t find(const struct runtimes *self, const char *pattern)
{
	autofree char *whole = must_format("%s%s", self->root, pattern);
	glob_t found = {};

	glob(whole, GLOB_BRACE, NULL, &found);
	return found;
}

/* The kubelet's labels, which CRI-O and Docker keep, and containerd's own annotations. */
static void take_kubernetes_names(struct identity *who, struct json_object *labels)
{
	fill(&who->name, text_of(member(labels, "io.kubernetes.container.name")));
	fill(&who->pod, text_of(member(labels, "io.kubernetes.pod.name")));
	fill(&who->namespace, text_of(member(labels, "io.kubernetes.pod.namespace")));
	fill(&who->name, text_of(member(labels, "io.kubernetes.cri.container-name")));
	fill(&who->pod, text_of(member(labels, "io.kubernetes.cri.sandbox-name")));
	fill(&who->namespace, text_of(member(labels, "io.kubernetes.cri.sandbox-namespace")));
}

static bool read_docker(const struct runtimes *self, struct identity *who)
{
	autofree char *path =
		must_format("%s/var/lib/docker/containers/%s/config.v2.json", self->root, who->id);
	autojson struct json_object *config = read_json(path);
	const char *name = text_of(member(config, "Name"));

	take_kubernetes_names(who, member(member(config, "Config"), "Labels"));
	fill(&who->name, name ? name + (*name == '/') : NULL);
	return who->name;
}

/* Reads FOLDERS/ID/FILE, the config.json of an OCI bundle. `folders` is a glob. */
static bool read_bundle(const struct runtimes *self, struct identity *who, const char *folders,
			const char *file)
{
	autofree char *pattern = must_format("%s/%s/%s", folders, who->id, file);
	autoglob glob_t found = find(self, pattern);
	autojson struct json_object *spec = found.gl_pathc ? read_json(found.gl_pathv[0]) : NULL;

	take_kubernetes_names(who, member(spec, "annotations"));
	return who->name || who->pod;
}

static bool read_containerd(const struct runtimes *self, struct identity *who)
{
	return read_bundle(self, who, "/run{,/k3s}/containerd/io.containerd.runtime.v2.task/*",
			   "config.json");
}

static bool read_crio(const struct runtimes *self, struct identity *who)
{
	return read_bundle(self, who, "/run/containers/storage/*-containers",
			   "userdata/config.json");
}

static bool read_podman(const struct runtimes *self, struct identity *who)
{
	autoglob glob_t found =
		find(self,
		     "{/var/lib,/run}/containers/storage/*-containers/{,volatile-}containers.json");

	for (size_t file = 0; file < found.gl_pathc && !who->name; file++) {
		autojson struct json_object *list = read_json(found.gl_pathv[file]);
		size_t count = json_object_is_type(list, json_type_array) ?
				       json_object_array_length(list) :
				       0;

		for (size_t i = 0; i < count; i++) {
			struct json_object *entry = json_object_array_get_idx(list, i);
			struct json_object *names = member(entry, "names");

			if (strcmp(text_of(member(entry, "id")) ?: "", who->id) == 0 &&
			    json_object_is_type(names, json_type_array))
				fill(&who->name, text_of(json_object_array_get_idx(names, 0)));
		}
	}
	return who->name;
}

static const struct engine {
	const char *name;
	const char *prefix; /* of the cgroup's name; the systemd driver adds ".scope" at its end */
	bool (*read)(const struct runtimes *self, struct identity *who);
} engines[] = {
	{ "docker", "docker-", read_docker },
	{ "containerd", "cri-containerd-", read_containerd },
	{ "cri-o", "crio-", read_crio },
	{ "podman", "libpod-", read_podman },
};

static bool take_id(struct identity *who, const char *text)
{
	if (strspn(text, "0123456789abcdef") != ID_LENGTH ||
	    (text[ID_LENGTH] && strcmp(text + ID_LENGTH, ".scope") != 0))
		return false;
	who->id = must_strndup(text, ID_LENGTH);
	return true;
}

/* Without systemd, a cgroup's name is the bare id, so we ask every engine whether it knows it. */
static bool is_engine_container(const struct runtimes *self, struct identity *who, const char *leaf)
{
	bool bare = take_id(who, leaf);

	if (bare)
		who->runtime = "unknown";
	for (const struct engine *engine = engines; engine < engines + ARRAY_SIZE(engines);
	     engine++) {
		size_t length = strlen(engine->prefix);
		bool prefixed = !bare && strncmp(leaf, engine->prefix, length) == 0 &&
				take_id(who, leaf + length);

		if (((bare || prefixed) && engine->read(self, who)) || prefixed) {
			who->runtime = engine->name;
			return true;
		}
	}
	return bare;
}

/* NULL if the state names no cgroup. */
static char *read_runc_state(const char *folder, bool *written)
{
	autofree char *file = must_format("%s/state.json", folder);
	autojson struct json_object *state = read_json(file);
	const char *path = text_of(member(member(state, "cgroup_paths"), ""));

	*written = state;
	return path ? cgroup_normal_path(path) : NULL;
}

static void read_runc(struct runtimes *self)
{
	autoglob glob_t found = find(self, "/run/runc/*");

	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *folder = found.gl_pathv[i];
		bool written;

		*array_add(&self->runc) =
			(struct runc_container){ must_strdup(strrchr(folder, '/') + 1),
						 read_runc_state(folder, &written) };
		if (!written)
			strings_add_once(&self->starting, folder);
	}
	self->runc_is_read = true;
}

char *runtimes_next_started(struct runtimes *self)
{
	for (size_t i = self->starting.count; i--;) {
		char **folder = &self->starting.at[i];
		bool written;
		char *path = read_runc_state(*folder, &written);

		if (!written && access(*folder, F_OK) == 0)
			continue;
		free(*folder);
		*folder = self->starting.at[--self->starting.count];
		if (path) {
			runtimes_forget(self);
			return path;
		}
	}
	return NULL;
}

/* runc writes state.json after it makes the cgroup. Until then we match by the folder's name. */
static bool is_runc_container(struct runtimes *self, struct identity *who, const char *path,
			      const char *leaf)
{
	if (!self->runc_is_read)
		read_runc(self);
	array_each(known, &self->runc) {
		autofree char *scope = must_format("runc-%s.scope", known->name);

		if (known->path ? strcmp(known->path, path) == 0 :
				  strcmp(known->name, leaf) == 0 || strcmp(scope, leaf) == 0) {
			who->runtime = "runc";
			fill(&who->name, known->name);
			return true;
		}
	}
	return false;
}

/* Returns the length of the part of `path` that is the innermost container, or else unit; or 0. */
static size_t identify(struct runtimes *self, struct identity *who, const char *path)
{
	autofree char *part = must_strdup(path);
	autofree char *unit = NULL;
	size_t unit_end = 0;

	for (char *slash; (slash = strrchr(part, '/')); *slash = '\0') {
		const char *leaf = slash + 1;

		if (is_engine_container(self, who, leaf) ||
		    is_runc_container(self, who, part, leaf))
			return strlen(part);
		if (!unit && fnmatch("?*.@(service|scope)", leaf, FNM_EXTMATCH) == 0) {
			unit = must_strdup(leaf);
			unit_end = strlen(part);
		}
	}
	who->runtime = unit ? "systemd" : "";
	fill(&who->name, unit);
	return unit_end;
}

/* Takes over `text`, which may be NULL. Keeps the end of a long one, where paths differ. */
static const char *fit_label(char *text)
{
	size_t length = text ? strlen(text) : 0;

	if (length >= CGROUP_LABEL_SIZE) {
		memmove(text, text + length - (CGROUP_LABEL_SIZE - 1), CGROUP_LABEL_SIZE);
		length = CGROUP_LABEL_SIZE - 1;
	}
	text_make_printable(text, length);
	return text ?: must_strdup("");
}

struct cgroup *cgroup_create(struct runtimes *runtimes, uint64_t id, const char *path)
{
	struct cgroup *cgroup = NEW(struct cgroup);
	struct identity who = {};
	size_t top = identify(runtimes, &who, path);

	if (!who.name)
		who.name = who.id ? must_strndup(who.id, SHORT_ID_LENGTH) : must_strdup(path);

	char *label = who.pod ? must_format("%s/%s/%s", who.namespace ?: "", who.pod, who.name) :
				must_strdup(who.name);

	*cgroup = (struct cgroup){
		.path = must_strdup(path),
		.label = fit_label(label),
		.name = fit_label(who.name),
		.container_id = fit_label(who.id),
		.pod = fit_label(who.pod),
		.namespace = fit_label(who.namespace),
		.runtime = who.runtime,
		.id = id,
		.top = top == strlen(path),
	};
	return cgroup;
}

void cgroup_destroy(void *pointer)
{
	struct cgroup *cgroup = pointer;
	const char *owned[] = { cgroup->path,	      cgroup->label, cgroup->name,
				cgroup->container_id, cgroup->pod,   cgroup->namespace };

	for (size_t i = 0; i < ARRAY_SIZE(owned); i++)
		free((void *)owned[i]);
	free(cgroup);
}

void runtimes_forget(struct runtimes *self)
{
	array_each(known, &self->runc) {
		free(known->name);
		free(known->path);
	}
	free(self->runc.at);
	*self = (struct runtimes){ self->root, .starting = self->starting };
}

void runtimes_deinit(struct runtimes *self)
{
	runtimes_forget(self);
	strings_deinit(&self->starting);
}
