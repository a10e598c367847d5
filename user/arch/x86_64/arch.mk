# How to build for x86-64.

BPF_FLAGS += -D__TARGET_ARCH_x86 -idirafter /usr/include/x86_64-linux-gnu
