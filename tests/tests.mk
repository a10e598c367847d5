# The targets that test, measure and check; included by the Makefile.

.PHONY: demo test test-unit test-guest test-slow bench lint format guest-programs

UNIT_SOURCES := $(wildcard tests/unit/*.c)
SANITIZED := $(SOURCES:%.c=build/sanitized/%.o)
GUEST_PROGRAMS := build/bpfgraph build/tests/workload build/tests/tracefs-graph
export PYTHONPATH := $(CURDIR)/tools:$(CURDIR)/tests/guest
export PYTHONDONTWRITEBYTECODE := 1

guest-programs: $(GUEST_PROGRAMS)

build/tests/workload: tests/guest/workload.c
	$(call step,CC) $(CC) $(USER_FLAGS) -O2 -static -pthread -o $@ $<

build/tests/tracefs-graph: tests/guest/tracefs-graph
	$(call step,COPY) cp $< $@
