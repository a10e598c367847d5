# pprof's messages, and the script that goes into a flame graph.

OBJECTS += build/proto/pprof.pb-c.o
GENERATED += build/proto/pprof.pb-c.h
USER_FLAGS += -isystem build/proto

build/proto/%.pb-c.c build/proto/%.pb-c.h: user/output/%.proto
	$(call step,PROTO) protoc-c --proto_path=$(<D) --c_out=$(@D) $<

build/proto/%.o: build/proto/%.c Makefile
	$(call step,CC) $(CC) $(USER_FLAGS) $(CFLAGS) -c -o $@ $<

build/sanitized/proto/%.o: build/proto/%.c Makefile
	$(call step,CC) $(CC) $(USER_FLAGS) $(SANITIZE) -c -o $@ $<

build/user/output/flamegraph.o build/sanitized/user/output/flamegraph.o: user/output/flamegraph.js
