# make          builds build/bpfgraph
# make install  installs it under PREFIX; docs/installing.md has `make deb` and STATIC=1
# make demo     traces a Debian kernel in QEMU
# make test     runs the unit tests, then the guest tests
#
# docs/development.md has the other targets.
# V=1 shows the commands. CFLAGS and LDFLAGS are yours; what the build needs is kept apart.

VERSION := 0.1.0
ARCH := $(shell uname -m)
FOLDERS := $(filter-out user/arch/ user/static/,$(wildcard user/*/)) user/arch/ user/arch/$(ARCH)/

ifeq ($(origin CC),default)
CC := clang
endif
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wswitch-enum -Wno-unused-parameter -Wno-missing-field-initializers \
	$(if $(WERROR),-Werror)
INCLUDES := -D_GNU_SOURCE -DBPFGRAPH_VERSION='"$(VERSION)"' -Iuser -Iuser/arch/$(ARCH) -Ibpf \
	-isystem build/bpf
USER_FLAGS := -std=gnu11 $(WARNINGS) $(INCLUDES)
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g $(WARNINGS) -Ibpf -Ibpf/arch/$(ARCH) -Iuser -Ivmlinux/$(ARCH)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
LIBS := -lbpf -ldw -lelf -lcapstone -liberty -lzstd -lz -ljson-c -lncursesw -lprotobuf-c -lmicrohttpd

PROGRAM := $(if $(filter 1,$(STATIC)),build/static/bpfgraph,build/bpfgraph)
SOURCES := $(wildcard $(FOLDERS:%=%*.c))
OBJECTS := $(SOURCES:%.c=build/%.o)
GENERATED := $(patsubst bpf/%.bpf.c,build/bpf/%.skel.h,$(wildcard bpf/*.bpf.c))

ifneq ($(V),1)
.SILENT:
show = printf '  %-8s %s\n' $(1) $@;
endif
step = mkdir -p $(@D); $(call show,$(1))

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

all: $(PROGRAM)

# A folder's own rules may add to OBJECTS, GENERATED, USER_FLAGS and BPF_FLAGS.
include $(wildcard $(FOLDERS:%=%*.mk))

build/bpfgraph: $(OBJECTS)
	$(call step,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

build/user/%.o: user/%.c Makefile | $(GENERATED)
	$(call step,CC) $(CC) $(USER_FLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

build/bpf/%.bpf.o: bpf/%.bpf.c Makefile
	$(call step,BPF) $(CLANG) $(BPF_FLAGS) -fdebug-prefix-map=$(CURDIR)=. -MD -MP -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
build/bpf/%.skel.h: build/bpf/%.bpf.o
	$(call step,SKELETON) $(BPFTOOL) gen object $(@:.skel.h=.linked.o) $< && \
		$(BPFTOOL) gen skeleton $(@:.skel.h=.linked.o) name $*_bpf >$@

clean:
	rm -rf build

include tests/tests.mk tools/ship.mk

-include $(shell find build -name '*.d' 2>/dev/null)
