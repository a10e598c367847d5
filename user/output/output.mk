# pprof's messages, and the script that goes into a flame graph.

OBJECTS += $(BUILD)/proto/pprof.pb-c.o
GENERATED += $(BUILD)/proto/pprof.pb-c.h
USER_FLAGS += -isystem $(BUILD)/proto

$(BUILD)/proto/%.pb-c.c $(BUILD)/proto/%.pb-c.h: user/output/%.proto
	$(call step,PROTO) protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/proto/%.o: $(BUILD)/proto/%.c Makefile
	$(call step,CC) $(CC) $(USER_FLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/sanitized/proto/%.o: $(BUILD)/proto/%.c Makefile
	$(call step,CC) $(CC) $(USER_FLAGS) $(SANITIZE) -c -o $@ $<

$(BUILD)/user/output/flamegraph.o $(BUILD)/sanitized/user/output/flamegraph.o: user/output/flamegraph.js
