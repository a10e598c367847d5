# The targets that install and package; included by the Makefile.

.PHONY: install deb

PREFIX ?= /usr/local
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions

STATIC_OBJECTS := $(filter-out $(BUILD)/user/monitor/% $(BUILD)/user/cmd/monitor.o,$(OBJECTS)) \
	$(BUILD)/user/static/left_out.o
STATIC_LIBS := $(filter-out -lmicrohttpd,$(LIBS)) -ltinfo -llzma -lbz2

$(BUILD)/static/bpfgraph: $(STATIC_OBJECTS)
	$(call step,LINK) $(CC) $(LINK_FLAGS) $(CFLAGS) $(LDFLAGS) -static \
		-Wl,--wrap=debug_file_download -Wl,--wrap=dlopen -o $@ $^ $(STATIC_LIBS)

# The manual comes from --help, so it takes a program that runs here.
ifeq ($(CROSS),)
build/manual/bpfgraph.1: build/bpfgraph tools/manual.py
	$(call step,MANUAL) $(PYTHON) tools/manual.py $< $(@D)
else
.PHONY: build/manual/bpfgraph.1
build/manual/bpfgraph.1:
	$(SUBMAKE) ARCH=$(NATIVE) $@
endif

install: $(PROGRAM) build/manual/bpfgraph.1
	install -D $(PROGRAM) '$(DESTDIR)$(PREFIX)/bin/bpfgraph'
	install -Dm644 -t '$(DESTDIR)$(PREFIX)/share/man/man1' build/manual/*.1
	install -Dm644 build/manual/bash '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/bpfgraph'
	install -Dm644 build/manual/zsh '$(DESTDIR)$(ZSH_COMPLETIONS)/_bpfgraph'
	install -Dm644 -t '$(DESTDIR)$(PREFIX)/share/doc/bpfgraph' LICENSE docs/*

deb:
	tools/install-packages build package
	$(SUBMAKE) all build/manual/bpfgraph.1
	tools/make-deb $(VERSION) $(DEBIAN_ARCH)
