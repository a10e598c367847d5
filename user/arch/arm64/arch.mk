# How to build for arm64.

TRIPLET := aarch64-linux-gnu
DEBIAN_ARCH := arm64
BPF_FLAGS += -D__TARGET_ARCH_arm64
