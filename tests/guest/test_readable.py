"""What --pretty makes of numbers, flags and the structures behind pointers."""

import re

import pytest

from helpers import run, trace

pytestmark = pytest.mark.also("7.3-arm64")


def arguments(guest, functions, command):
    graph = trace(guest, f"--pretty -T {functions} -- {command}", before="umask 022;")
    return "\n".join(f"{node.name}({node.args})" for node in graph.nodes())


def test_numbers_and_flags_have_their_usual_notation(guest):
    script = """sh -c 'mkdir -p /tmp/deep/er; mount -t tmpfs -o nosuid,nodev t /tmp/deep/er
        echo x >/tmp/deep/er/file; umount /tmp/deep/er
        (workload values; true); kill -CONT $$'"""
    functions = "openat,mmap,mount,umount2,kill,clone,vfs_write,security_task_kill"
    text = arguments(guest, functions, script)
    for expected in (
        r'filename="/tmp/deep/er/file", flags=O_WRONLY\|O_CREAT\|O_TRUNC, mode=0666\)',
        r"len=12288, prot=PROT_READ, flags=MAP_PRIVATE\|MAP_FIXED\|MAP_ANONYMOUS, ",
        r'type="tmpfs", flags=MS_NOSUID\|MS_NODEV, ',
        r'_sys_umount\(name="/tmp/deep/er"',
        r"_sys_kill\(pid=\d+, sig=SIGCONT\)",
        r"clone_flags=(CLONE_\w+\|)+SIGCHLD, ",
        r'vfs_write\(file="/tmp/deep/er/file", buf=0x\w+, count=2, ',
        r"security_task_kill\(p=sh-\d+, info=\w+, sig=SIGCONT, ",
    ):
        assert re.search(expected, text), expected


def test_sockets_packets_devices_inodes_and_functions_are_described(guest):
    functions = "connect,tcp_connect,inet_listen,ip_rcv,__alloc_skb,inode_permission"
    functions += ",init_timer_key,timer_init_key"
    listed = run(guest, f"bpfgraph list --no-inline {functions} 2>/dev/null; true").out
    present = ",".join(name for name in functions.split(",") if name in listed)
    text = arguments(guest, present, "sh -c 'workload connects; test -r /tmp/file'")
    inode = run(guest, "stat -c %Hd:%Ld:%i /tmp/file").out.strip()
    for expected in (
        r"_sys_connect\(fd=\d, uservaddr=127.0.0.1:8081, addrlen=16\)",
        r"_sys_connect\(fd=\d, uservaddr=\[::1\]:8082, addrlen=28\)",
        r"tcp_connect\(sk=127.0.0.1:\d+->127.0.0.1:8080\)",
        r"tcp_connect\(sk=\[::1\]:\d+->\[::1\]:8082\)",
        r"inet_listen\(sock=127.0.0.1:8080, backlog=5\)",
        r"ip_rcv\(skb=127.0.0.1:\d+->127.0.0.1:8081, dev=lo, ",
        r"__alloc_skb\(size=\d+, gfp_mask=GFP_(KERNEL|ATOMIC)",
        rf"inode={inode}, ",
        r"func=tcp_write_timer, ",
    ):
        assert re.search(expected, text), expected


@pytest.mark.needs("dwarf")
def test_the_wrappers_of_a_system_call_are_folded_away(guest):
    script = "bpfgraph -G openat -T do_sys_openat2 {} -- workload opens /tmp/file 1"
    assert "__do_sys_openat" in run(guest, script.format("")).out
    folded = run(guest, script.format("--pretty")).out
    assert "__do_sys_" not in folded and "__se_sys_" not in folded and "do_sys_open(" in folded


def test_every_system_call_answers_to_its_manuals_name(guest):
    """The kernel's own table gives the names. Those that it lacks are not built into it."""
    header = "/usr/include/x86_64-linux-gnu/asm/unistd_64.h"
    if guest.arch != "x86_64":
        header = "/usr/include/asm-generic/unistd.h"
    names = set(re.findall(r"#define __NR_(\w+) ", open(header, encoding="utf-8").read()))
    (guest.share / "calls").write_text("\n".join(names))
    plan = run(guest, "bpfgraph list --no-inline $(cat calls) 2>&1; true").out
    missing = set(re.findall(r"no function matches '(\w+)'", plan))
    symbols = run(guest, "grep -oE ' [Tt] __(x64|arm64)_sys_\\w+' /proc/kallsyms").out
    assert not {name for name in missing if f"_sys_{name}\n" in symbols}
    assert not missing & {
        "umount2",
        "newfstatat",
        "fstat",
        "uname",
        "sendfile",
        "fadvise64",
        "personality",
    }
