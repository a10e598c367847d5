# The targets that test, measure and check; included by the Makefile.

.PHONY: demo test test-kernels test-slow stress fuzz bench lint format test-programs guest-programs

UNIT_SOURCES := $(wildcard tests/unit/*.c)
SANITIZED := $(patsubst $(BUILD)/%,$(BUILD)/sanitized/%,$(OBJECTS))
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=build/sanitized/%.o) $(filter-out %/main.o,$(SANITIZED))
PYTEST := $(PYTHON) -m pytest -q
SUBMAKE := $(MAKE) --no-print-directory -j$(shell nproc)

export PYTHONPATH := $(CURDIR)/tools:$(CURDIR)/tests
export PYTHONDONTWRITEBYTECODE := 1

guest-programs: $(BUILD)/bpfgraph \
	$(addprefix $(BUILD)/tests/,workload refused tracefs-graph empty-probes broken-links.so)

test-programs: guest-programs build/sanitized/bpfgraph build/tests/unit build/tests/synthesize \
	build/tests/dwarf-prototypes build/tests/decode-arm64
	$(MAKE) --no-print-directory ARCH=arm64 STATIC=1 all guest-programs

build/sanitized/%.o: %.c Makefile | $(GENERATED)
	$(call step,CC) $(CC) $(USER_FLAGS) $(SANITIZE) -MD -MP -c -o $@ $<

# It compiles the BPF programs for the host, with an arch.h of its own.
SIMULATED_FLAGS := -Itests/unit/simulated -Ivmlinux -Ivmlinux/$(ARCH)
build/sanitized/tests/unit/simulated_kernel.o: private USER_FLAGS += $(SIMULATED_FLAGS)
build/tidy/tests/unit/simulated_kernel.c.ok: private USER_FLAGS += $(SIMULATED_FLAGS)

build/sanitized/bpfgraph: $(SANITIZED)
	$(call step,LINK) $(CC) $(SANITIZE) -o $@ $^ $(LIBS)

build/tests/unit: $(UNIT_OBJECTS)
	$(call step,LINK) $(CC) $(SANITIZE) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/tests/workload: tests/guest/workload.c
	$(call step,CC) $(CC) $(USER_FLAGS) $(LINK_FLAGS) -O2 -static -pthread -o $@ $<

$(BUILD)/tests/refused: tests/guest/refused.c
	$(call step,CC) $(CC) $(USER_FLAGS) $(LINK_FLAGS) -O2 -o $@ $<

build/tests/synthesize: tests/tools/synthesize.c $(filter-out %/main.o,$(OBJECTS))
	$(call step,CC) $(CC) $(USER_FLAGS) $(CFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/empty-probes: tests/tools/empty_probes.c
	$(call step,CC) $(CC) $(USER_FLAGS) $(LINK_FLAGS) $(CFLAGS) -o $@ $< -lbpf

$(BUILD)/tests/broken-links.so: tests/tools/broken_links.c
	$(call step,CC) $(CC) $(USER_FLAGS) $(LINK_FLAGS) $(CFLAGS) -shared -fPIC -o $@ $<

build/tests/dwarf-prototypes: tests/tools/dwarf_prototypes.c
	$(call step,CC) $(CC) $(USER_FLAGS) $(CFLAGS) -o $@ $< -ldw

build/tests/decode-arm64: tests/tools/decode.c user/arch/arm64/decode.c $(wildcard user/arch/*.h) \
		build/user/base/alloc.o
	$(call step,CC) $(CC) -Iuser/arch/arm64 $(USER_FLAGS) $(CFLAGS) -o $@ $(filter-out %.h,$^)

$(BUILD)/tests/tracefs-graph: tests/guest/tracefs-graph
	$(call step,COPY) cp $< $@

demo:
	tools/install-packages build guest
	$(SUBMAKE) all
	tools/demo

test:
	tools/install-packages build guest test
	$(SUBMAKE) test-programs
	PYTHON=$(PYTHON) tools/run-tests

test-kernels:
	tools/install-packages build guest test
	$(SUBMAKE) test-programs
	tools/fetch-kernel all
	$(PYTEST) -n 2 --dist loadgroup --all-kernels -m 'not slow and not stress' tests/guest

test-slow:
	tools/install-packages build guest test slow package
	$(SUBMAKE) test-programs
	$(PYTEST) -n 2 --dist loadgroup -m slow tests

stress:
	tools/install-packages build guest test
	$(SUBMAKE) test-programs
	$(PYTEST) -n 2 --dist loadgroup -m stress tests

BENCHES ?= cost verdicts whole_run why jobs memory sites files analysis

bench:
	tools/install-packages build guest test
	$(SUBMAKE) test-programs
ifeq ($(BENCH_HOST),1)
	$(if $(filter 0,$(shell id -u)),,sudo) env BENCH_HOST=1 PYTHONPATH=$(PYTHONPATH) \
		$(PYTHON) -B tests/bench/cost.py
else
	set -e; for bench in $(BENCHES); do $(PYTHON) tests/bench/$$bench.py; echo; done
endif

FUZZ_SECONDS ?= 600
FUZZ_CORPORA := $(addprefix build/fuzz/,text recording expression)
FUZZED := $(subst /sanitized/user/,/fuzz/user/,$(filter-out %/main.o,$(SANITIZED)))

build/fuzz/%.o: %.c Makefile | $(GENERATED)
	$(call step,CC) $(CC) $(USER_FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -MD -MP -c -o $@ $<

build/fuzz/%-fuzzer: build/fuzz/tests/fuzz/%.o $(FUZZED)
	$(call step,LINK) $(CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBS)

fuzz:
	tools/install-packages build test
	$(SUBMAKE) build/fuzz/text-fuzzer build/fuzz/recording-fuzzer build/fuzz/expression-fuzzer
	mkdir -p $(FUZZ_CORPORA)
	$(PYTHON) tests/fuzz/seed.py $(FUZZ_CORPORA)
	cd build/fuzz && printf '%s\n' text recording expression | xargs -P 2 -I % sh -c 'nice ./%-fuzzer % \
		-close_fd_mask=2 -max_total_time=$(FUZZ_SECONDS) -timeout=10 >%.log 2>&1'; status=$$?; \
		grep -a -A40 ERROR *.log; grep -a ^Done *.log; exit $$status

C_FILES = $(shell find bpf user vmlinux tests -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE '^\#!(/bin/bash|/busybox sh)' .ci tools tests)
TIDY_STAMPS := $(patsubst %,build/tidy/%.ok,$(filter %.c,$(C_FILES)))

format:
	clang-format -i $(C_FILES)
	$(PYTHON) -m black -q -l 100 tools tests

lint:
	tools/install-packages build test lint
	$(PYTHON) tools/check_layers.py
	clang-format --dry-run -Werror $(C_FILES)
	shellcheck $(SHELL_FILES)
	$(PYTHON) -m black -q -l 100 --check --diff tools tests
	$(PYTHON) -m flake8 tools tests
	$(PYTHON) -m mypy --strict --cache-dir build/mypy tools/*.py tests/bench/*.py tests/symbolizer.py
	$(SUBMAKE) $(TIDY_STAMPS)

# Each processor's code is checked with its own machine.h.
build/tidy/user/arch/arm64/%: private USER_FLAGS := -Iuser/arch/arm64 $(USER_FLAGS)
build/tidy/user/arch/x86_64/%: private USER_FLAGS := -Iuser/arch/x86_64 $(USER_FLAGS)

build/tidy/%.ok: % $(filter %.h,$(C_FILES)) .clang-tidy | $(GENERATED)
	$(call step,TIDY) clang-tidy --quiet $< -- $(if $(filter bpf/%,$<),$(BPF_FLAGS),$(USER_FLAGS)) \
		2>$@.log || { cat $@.log; exit 1; }; touch $@
