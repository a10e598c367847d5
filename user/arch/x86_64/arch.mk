# How to build for x86-64.

TRIPLET := x86_64-linux-gnu
DEBIAN_ARCH := amd64
BPF_FLAGS += -D__TARGET_ARCH_x86
