"""Inline frames, against llvm-symbolizer."""

import json
import os
import re
import subprocess
from collections import Counter

import pytest

from graphtext import Graph, losses, totals
from guest import kernel_folder
from helpers import READ, run, vmlinux
from symbolizer import llvm_frames, without_parts

pytestmark = pytest.mark.needs("dwarf")

SITE = re.compile(r"<-([\w.]+)\+(0x\w+)/0x\w+(?: \[(\w+)\])?")
EXAMPLE = "-G vfs_read -T shmem_file_read_iter -T touch_atime"


def symbol_addresses(path):
    """The functions whose names are unique, with their sections."""
    table = subprocess.check_output(["llvm-objdump", "--syms", path], text=True)
    rows = re.findall(r"^(\w+) .*F (\S+)\t\w+ (\S+)$", table, re.M)
    counts = Counter(name for _, _, name in rows)
    return {
        name: (int(address, 16), section) for address, section, name in rows if counts[name] == 1
    }


def our_chains(graph, module):
    """For each call site, the frames and source lines that we printed, innermost first."""
    chains = {}
    for node in graph.nodes():
        site = SITE.search(node.comment)
        # A root gets no inline frames, and a tail call shows its parent's site.
        if not site or not node.caller or site[0] in node.caller.comment or site[3] != module:
            continue
        names, lines, above = [], [node.comment.split()[-1]], node.parent
        while "(inline)" in above.comment:
            names.append(above.name.split(" [")[0])
            lines.append(above.comment.split()[-1])
            above = above.parent
        # An interrupt prints inside whatever frames are open.
        if above.name.split(" [")[0] == site[1].split(".cold")[0]:
            chains.setdefault((site[1], int(site[2], 16)), set()).add((*names, *lines))
        elif node.opened["flags"][2] == node.caller.opened["flags"][2]:
            assert not names, f"{node.name} is in the frames of another function"
            chains.setdefault((site[1], int(site[2], 16)), set()).add(tuple(lines))
    return chains


def compare_with_llvm(graph, path, module=None):
    """Returns how many sites were compared, and how many of them lie in inline code."""
    symbols = symbol_addresses(path)
    chains = {
        site: chain
        for site, chain in our_chains(graph, module).items()
        # In a module every section starts at 0, and llvm-symbolizer takes the first.
        if site[0] in symbols and (not module or symbols[site[0]][1] == ".text")
    }
    answers = llvm_frames(path, (symbols[name][0] + offset - 1 for name, offset in chains))
    inlined = 0
    for (site, ours), frames in zip(chains.items(), map(without_parts, answers), strict=True):
        names = [frame["FunctionName"] for frame in frames[:-1]]
        lines = [f"{os.path.basename(frame['FileName'])}:{frame['Line']}" for frame in frames]
        assert ours == {(*names, *lines)}, site
        inlined += bool(names)
    print(f"{len(chains)} call sites equal llvm-symbolizer's, {inlined} of them in inline code")
    return len(chains), inlined


@pytest.mark.needs("kprobe.multi")
def test_inline_chains_equal_llvm_symbolizers(guest):
    functions = (
        "'tcp_*,__tcp_*,ip_*,__ip_*,inet_*,sock_*,__sock_*,sk_*,skb_*,vfs_*,do_*,security_*,"
        "kmem_cache_*,kfree,*_lock,*_unlock,up_*,down_*,shmem_*,folio_*,__folio_*,vma_*,d_*,__d_*'"
    )
    load = "workload tcp 2; workload family; cp -r /etc /tmp/d; ls -l /tmp/d; rm -r /tmp/d"
    run(
        guest,
        f"bpfgraph -T {functions} --srcline --graph-opts retaddr,verbose -o sites.txt "
        f"-- bash -c '{load}' >/dev/null",
    )
    graph = Graph((guest.share / "sites.txt").read_text())
    sites, inlined = compare_with_llvm(graph, vmlinux(guest))
    assert sites >= 500 and inlined >= 150


@pytest.mark.also("7.3-arm64")
def test_fentry_call_sites_equal_llvm_symbolizers(guest):
    functions = (
        "kmem_cache_free,__tcp_transmit_skb,tcp_write_xmit,tcp_v4_rcv,ip_output,sk_reset_timer"
    )
    run(
        guest,
        f"bpfgraph -G 'sendto,close' -T {functions} --srcline --graph-opts retaddr,verbose "
        "--copies 1 -o sites.txt -- workload tcp 3",
    )
    sites, inlined = compare_with_llvm(
        Graph((guest.share / "sites.txt").read_text()), vmlinux(guest)
    )
    assert sites >= 5 and inlined >= 2


def test_a_modules_inline_frames_equal_llvm_symbolizers(guest):
    script = """
        /busybox insmod /modules/dummy.ko
        bpfgraph -G rtnetlink_rcv_msg -T :mod:dummy -T get_random_bytes,dev_addr_mod,ether_setup \
            --srcline --graph-opts retaddr,verbose,args -o sites.txt -- \
            bash -c '/busybox ip link add d0 type dummy; /busybox ip link del d0' || exit
        for try in $(seq 50); do /busybox rmmod dummy && break; sleep 0.2; done
    """
    run(guest, script)
    graph = Graph((guest.share / "sites.txt").read_text())
    assert graph.nodes("dummy_setup [dummy]")[0].args.startswith("dev=0x")
    path = next((guest.kernel / "debug").rglob("dummy.ko"))
    sites, inlined = compare_with_llvm(graph, path, "dummy")
    assert sites >= 3 and inlined >= 2


def test_only_recursion_makes_a_function_an_inline_frame_of_itself(bpfgraph):
    path = next((kernel_folder("6.12") / "debug/lib/modules").glob("*/vmlinux"))
    recursive = {"sysctl_print_dir", "pci_do_find_bus", "devlink_resource_find"}
    split = {"vmpressure", "mem_cgroup_id_put_many", "memory_max_show", "wait_for_initramfs"}
    table = subprocess.check_output(["llvm-nm", "-n", path], text=True)
    symbols = [(int(a, 16), name) for a, name in re.findall(r"(?m)^(\w+) [tTW] (\S+)$", table)]
    sites = [
        (name, offset, end - start, start + offset - 1)
        for (start, name), (end, _) in zip(symbols, symbols[1:])
        if name in recursive | split
        for offset in range(1, end - start, 8)
    ]
    text = "".join(
        f"{name}() {{\n  callee(); /* <-{name}+{offset:#x}/{size:#x} */\n}}\n"
        for name, offset, size, _ in sites
    )
    out = bpfgraph("export", "-i", "-", "-k", path, "-f", "jsonl", stdin=text).stdout
    names = " ".join(json.loads(line)["function"] for line in out.splitlines())
    chains = [chain.split() for chain in names.split("callee ")[1:]]
    answers = llvm_frames(path, (site[3] for site in sites))

    def repeats(names):
        return any(a == b for a, b in zip(names, names[1:]))

    # Beyond a function's last instruction, llvm-symbolizer gives no name.
    assert [chain[:-1] for chain in chains] == [
        [frame["FunctionName"] for frame in without_parts(frames)[:-1]] for frames in answers
    ]
    ours = {chain[-1] for chain in chains if repeats(chain)}
    llvms = {f[-1]["FunctionName"] for f in answers if repeats([g["FunctionName"] for g in f])}
    assert ours and ours == llvms & recursive and llvms & split


@pytest.mark.kernels("6.12")
def test_an_inline_frame_ends_with_its_last_call_and_not_with_an_interrupt(guest):
    run(
        guest,
        "bpfgraph record --inline -G vfs_read -T shmem_file_read_iter,hrtimer_interrupt "
        "-o /tmp/reads.bpfg -- workload reads 20000 && "
        "bpfgraph export -i /tmp/reads.bpfg -f jsonl -o frames.jsonl",
    )
    frames = [json.loads(line) for line in (guest.share / "frames.jsonl").open()]
    by_id = {frame["id"]: frame for frame in frames}
    callers = Counter(
        by_id[frame["parent"]]["function"]
        for frame in frames
        if frame["context"] == "hardirq" and by_id[frame["parent"]]["context"] == "task"
    )
    assert callers["vfs_read"] and set(callers) <= {"vfs_read", "shmem_file_read_iter"}


def test_the_example_in_the_readme(guest):
    graph = Graph(run(guest, f"bpfgraph {EXAMPLE} -- workload reads 1").out)
    (atime,) = graph.nodes("touch_atime")
    path = atime.path()
    assert path[:2] == ("vfs_read", "new_sync_read")
    assert path[-3:] == ("shmem_file_read_iter", "file_accessed", "touch_atime")
    assert atime.parent.comment == "(inline)" and atime.parent.us is None
    assert atime.parent.closing == "file_accessed (inline)"


@pytest.mark.kernels("6.12")
def test_an_untraced_caller_holds_its_own_inline_frames(guest):
    result = run(
        guest, "bpfgraph -G vfs_read -T touch_atime --full-source-path -- workload reads 1"
    )
    (atime,) = Graph(result.out).nodes("touch_atime")
    assert atime.path() == ("vfs_read", "shmem_file_read_iter", "file_accessed", "touch_atime")
    assert atime.parent.parent.comment == "(untraced)"
    assert re.search(r"include/linux/fs.h:\d+$", atime.comment)


@pytest.mark.kernels("6.12")
def test_call_sites_are_absent_or_right_beside_function_graph(guest):
    run(
        guest,
        "tracefs-graph /dev/null 'shmem_file_read_iter touch_atime' '' '' "
        f"bash -c 'bpfgraph {EXAMPLE} --graph-opts retaddr -o both.txt -- workload reads 1'",
    )
    (atime,) = Graph((guest.share / "both.txt").read_text()).nodes("touch_atime")
    assert atime.comment == "" or atime.comment.startswith("<-shmem_file_read_iter+")
    assert ("file_accessed" in atime.path()) == bool(atime.comment)


@pytest.mark.kernels("6.1")
def test_dwarf_under_zstd_is_named_with_the_way_to_unpack_it(guest):
    packed = guest.share / "packed.ko"
    module = next((guest.kernel / "debug").rglob("dummy.ko"))
    subprocess.run(["objcopy", "--compress-debug-sections=zstd", module, packed], check=True)
    notes = subprocess.check_output(["llvm-readelf", "--notes", packed], text=True)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    script = f"""
        mkdir -p /tmp/cache/{build_id}; cp packed.ko /tmp/cache/{build_id}/debuginfo
        /busybox insmod /modules/dummy.ko
        DEBUGINFOD_CACHE_PATH=/tmp/cache bpfgraph -G dummy_setup -T ether_setup -- \
            bash -c '/busybox ip link add d0 type dummy; /busybox ip link del d0'
        for try in $(seq 50); do /busybox rmmod dummy && break; sleep 0.2; done
        echo 'f();' | bpfgraph -i - -k packed.ko
    """
    log = run(guest, script, status=2).err
    assert log.count("is compressed with zstd") == log.count("--decompress-debug-sections") == 2


WITHOUT_VMLINUX = "unshare -m bash -c 'mount -t tmpfs t /boot; {}'"


@pytest.mark.kernels("6.1")
def test_missing_dwarf_is_said_once_and_only_inline_insists(guest):
    result = run(guest, WITHOUT_VMLINUX.format(f"bpfgraph {EXAMPLE} -- workload reads 2"))
    assert result.err.count("no DWARF") == 1 and "(inline)" not in result.out
    assert len(Graph(result.out).roots) == 2
    result = run(guest, WITHOUT_VMLINUX.format(f"bpfgraph --inline {EXAMPLE} -- true"), status=2)
    assert "DEBUGINFOD_URLS" in result.err


@pytest.mark.kernels("6.1")
def test_a_vmlinux_of_another_kernel_is_refused(guest):
    other = next((kernel_folder("6.12") / "debug/lib/modules").glob("*/vmlinux"))
    subprocess.run(["cp", "--reflink=auto", other, guest.share / "other"], check=True)
    result = run(guest, f"bpfgraph -k other {EXAMPLE} -- true", status=2)
    (guest.share / "other").unlink()
    assert "belongs to another kernel" in result.err and "build id" in result.err


@pytest.mark.kernels("6.1")
def test_only_inline_downloads_and_later_runs_use_the_cache(guest):
    notes = subprocess.check_output(["llvm-readelf", "--notes", vmlinux(guest)], text=True)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    (guest.share / "download.sh").write_text(
        f"""
        set -e
        mkdir -p /tmp/server/buildid/{build_id}
        ln -s $(realpath /boot/vmlinux-*) /tmp/server/buildid/{build_id}/debuginfo
        mount -t tmpfs t /boot
        /busybox httpd -f -p 127.0.0.1:8002 -h /tmp/server & server=$!
        trap 'kill $server; rm -r /tmp/server /tmp/.cache' EXIT
        export DEBUGINFOD_URLS=http://127.0.0.1:8002
        count() {{ bpfgraph "$@" {EXAMPLE} -- workload reads 1 | grep -c 'accessed()' || :; }}
        count; count --inline; DEBUGINFOD_URLS= count
        # sudo drops the variable.
        rm -r /tmp/.cache; mount -t tmpfs t /etc; mkdir /etc/debuginfod
        echo $DEBUGINFOD_URLS >/etc/debuginfod/here.urls; unset DEBUGINFOD_URLS
        count; count --inline
    """
    )
    result = run(guest, "unshare -m bash download.sh")
    assert result.out.split() == ["0", "1", "1", "0", "1"]
    assert "asking http://127.0.0.1:8002" in result.err


@pytest.mark.kernels("6.12")
def test_every_call_has_its_inline_frames_however_slowly_dwarf_loads(guest):
    """The workload would fill this ring of 4,000 calls several times while DWARF is indexed."""
    result = run(
        guest,
        f"echo 3 >/proc/sys/vm/drop_caches; bpfgraph {READ} --by-task -m 128K -o /tmp/out -- "
        "workload timed-reads 100 150 >/dev/null && cat /tmp/out",
    )
    roots = Graph(result.out, one_stack=True).roots
    # Waiting for DWARF in mid-run loses a quarter. A busy host can stall the agent regardless.
    assert totals(result.err)["calls"] + losses(result.err) == 60000 and len(roots) > 14250
    whole = [root for root in roots if root.us and len(root.children) == 2]
    assert len(whole) > 14000 and {root.children[1].name for root in whole} == {"new_sync_read"}
