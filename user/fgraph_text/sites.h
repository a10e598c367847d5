/* The call sites and inline frames that text names. */
#pragma once

#include "fgraph_text/line.h"
#include "symbols/debug_info.h"

struct text_sites {
	struct code *code;
	struct debug_info *debug_info; /* has DWARF only under -k */
	struct map sites;
	struct map instances;
};

void text_sites_deinit(struct text_sites *sites);

/*
 * The site on a line, or NULL. Under -k it has inline frames from DWARF; otherwise it has `shown`,
 * the frames that the text itself puts between the call and its `parent`. Fails, and logs, if the
 * site contradicts the vmlinux.
 */
int text_site(struct text_sites *sites, const struct line *line,
	      const struct inline_instance *shown, const struct function *parent,
	      const struct call_site **site);

/* The frame that `line` opens within `outer`. It is never `previous`, the one that just closed. */
const struct inline_instance *text_instance(struct text_sites *sites, const struct line *line,
					    const struct function *function,
					    const struct inline_instance *outer,
					    const struct inline_instance *previous);
