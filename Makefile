# make          builds build/bpfgraph
# make install  installs it under PREFIX; docs/installing.md has `make deb`, STATIC=1 and ARCH=arm64
# make demo     traces a Debian kernel in QEMU
# make test     runs the unit tests, then the guest tests
#
# docs/development.md has the other targets.
# V=1 shows the commands. CFLAGS and LDFLAGS are yours; what the build needs is kept apart.

VERSION := 0.1.0
NATIVE := $(subst aarch64,arm64,$(shell uname -m))
override ARCH := $(if $(filter command line,$(origin ARCH)),$(subst aarch64,arm64,$(ARCH)),$(NATIVE))
CROSS := $(filter-out $(NATIVE),$(ARCH))
BUILD := build$(CROSS:%=/%)
$(if $(filter x86_64 arm64,$(ARCH)),,$(error bpfgraph is for x86_64 and arm64, not $(ARCH)))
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
	-isystem $(BUILD)/bpf
USER_FLAGS := -std=gnu11 -fsigned-char $(WARNINGS) $(INCLUDES)
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g $(WARNINGS) -Ibpf -Ibpf/arch/$(ARCH) -Iuser -Ivmlinux \
	-Ivmlinux/$(ARCH)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
LIBS := -lbpf -ldw -lelf -lcapstone -liberty -lzstd -lz -ljson-c -lncursesw -lprotobuf-c -lmicrohttpd -lm

PROGRAM := $(if $(filter 1,$(STATIC)),$(BUILD)/static/bpfgraph,$(BUILD)/bpfgraph)
SOURCES := $(wildcard $(FOLDERS:%=%*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
GENERATED := $(patsubst bpf/%.bpf.c,$(BUILD)/bpf/%.skel.h,$(wildcard bpf/*.bpf.c))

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

# Another processor's headers and libraries come from Debian's packages, unpacked into the cache.
ifneq ($(CROSS),)
SYSROOT ?= $(shell tools/install-packages cross >&2 && tools/fetch-root $(DEBIAN_ARCH))
SYSROOT := $(SYSROOT)
$(if $(SYSROOT),,$(error cannot fetch Debian's libraries for $(ARCH)))
TARGET_FLAGS := --target=$(TRIPLET) --sysroot=$(SYSROOT)
USER_FLAGS += $(TARGET_FLAGS)
LINK_FLAGS := $(TARGET_FLAGS) -fuse-ld=lld
endif
BPF_FLAGS += -idirafter $(if $(CROSS),$(SYSROOT))/usr/include/$(TRIPLET)

$(BUILD)/bpfgraph: $(OBJECTS)
	$(call step,LINK) $(CC) $(LINK_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/user/%.o: user/%.c Makefile | $(GENERATED)
	$(call step,CC) $(CC) $(USER_FLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c Makefile
	$(call step,BPF) $(CLANG) $(BPF_FLAGS) -fdebug-prefix-map=$(CURDIR)=. -MD -MP -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call step,SKELETON) $(BPFTOOL) gen object $(@:.skel.h=.linked.o) $< && \
		$(BPFTOOL) gen skeleton $(@:.skel.h=.linked.o) name $*_bpf >$@

clean:
	rm -rf build

include tests/tests.mk tools/ship.mk

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
