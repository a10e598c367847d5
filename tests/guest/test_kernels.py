"""What must hold on every kernel of tools/kernels/table.tsv, and what is particular to one."""

import json
import re
import shutil

import pytest

from graphtext import Graph, losses, totals
from guest import TABLE, TOOLS
from helpers import READ, READ_SHAPE, links_of, preempts, run, syscall, trace

DATA = TOOLS.parent / "tests/data"

on_arm64_too = pytest.mark.also("7.3-arm64")


@on_arm64_too
def test_doctor_finds_what_the_table_says(guest):
    report = json.loads(run(guest, "bpfgraph doctor --json").out)
    checks = {check["topic"]: check["ok"] for check in report["checks"]}
    assert [
        link for link in ("fentry", "fentry.multi", "kprobe.multi") if checks[link]
    ] == links_of(guest)
    assert checks["call sites"] and checks["interrupts"] and report["usable"]
    assert checks["DWARF"] == (TABLE[guest.series].dwarf == "yes")
    assert report["features"]["preemption"] == preempts(guest)
    assert report["release"] == guest.release


@on_arm64_too
def test_each_link_gives_exact_counts_with_values(guest):
    for link in links_of(guest):
        options = f"--attach {link} -G pread64 -T vfs_read --pretty --graph-opts retaddr,verbose"
        roots = trace(guest, f"{options} -- workload reads 200").roots
        assert [root.shape() for root in roots] == [
            (syscall(guest, "pread64"), (("vfs_read", ()),))
        ] * 200
        for root in roots:
            (read,) = root.children
            assert re.fullmatch(r"fd=3, buf=0x\w+, count=1, pos=0", root.args)
            assert read.args.startswith('file="memfd:small", ') and read.ret == root.ret == "1"
            assert re.match(r"<-\w*(sys_pread64)\+", read.comment)
            # Nothing has disabled preemption here, whatever the probe does to the count.
            assert {root.opened["flags"], read.opened["flags"], root.closed["flags"]} == {"....."}


@on_arm64_too
@pytest.mark.also("6.12-rt")
def test_each_link_tells_tasks_from_interrupts(guest):
    def contexts(graph, name):
        return {node.opened["flags"][2] for node in graph.nodes(name)}

    for link in links_of(guest):
        graph = trace(
            guest,
            f"--attach {link} --graph-opts verbose -G tcp_sendmsg,vfs_read "
            "-T tcp_v4_rcv,hrtimer_interrupt -- bash -c 'workload tcp 20; exec workload long-read'",
        )
        assert contexts(graph, "tcp_sendmsg") == contexts(graph, "vfs_read") == {"."}
        assert contexts(graph, "tcp_v4_rcv") == {"s"} and len(graph.nodes("tcp_v4_rcv")) >= 40
        assert "h" in contexts(graph, "hrtimer_interrupt") <= {"h", "H"}


@pytest.mark.only_with_all_kernels
def test_a_root_alone_gives_exact_counts_through_indirect_calls(guest):
    graph = trace(guest, "-G vfs_read --graph-opts verbose -- workload reads 200")
    below = ("vfs_read", "shmem_file_read_iter")
    paths = [node.path() for node in graph.nodes() if node.opened["flags"][2] == "."]
    assert len(graph.roots) == 200 and {root.opened["flags"][2] for root in graph.roots} == {"."}
    for path in (below, (*below, "folio_unlock"), (*below, "touch_atime")):
        assert paths.count(path) == 200, path
    if "kprobe.multi" in links_of(guest):
        assert paths.count((*below, "touch_atime", "atime_needs_update", "current_time")) == 200


@pytest.mark.only_with_all_kernels
def test_the_readmes_mount_example_names_the_parser(guest):
    command = "bpfgraph -G mount --errors -- mount -t tmpfs -o size=banana x /mnt"
    graph = Graph(run(guest, command, status=32).out)
    marked = [node.name for node in graph.nodes() if re.search(r"\((origin|at or b)", node.closing)]
    assert marked == ["shmem_parse_one"]


@pytest.mark.only_with_all_kernels
def test_verify_agrees_with_function_graph(guest):
    narrow = "-G vfs_read -T 'rw_verify_area,shmem_file_*,touch_atime,atime_needs_update'"
    least = {narrow: 100}
    if "kprobe.multi" in links_of(guest):
        # function_graph's text lacks some frames around a preemption inside a tracer.
        least["-G vfs_read"] = 99 if preempts(guest) else 100
    for functions, percent in least.items():
        # The status is 1 where function_graph saw a denied function too.
        result = guest.run(f"bpfgraph verify {functions} -- chrt -f 99 workload reads 100", 600)
        agreed = re.search(r"([\d.]+)% agreement: function_graph saw (\d+) calls", result.out)
        assert agreed and float(agreed[1]) >= percent, result.out + result.err
        assert int(agreed[2]) >= 500


@pytest.mark.kernels("6.1")
@pytest.mark.also("6.12-arm64", when_all=True)
def test_without_batch_attach_the_plan_has_the_targets_of_pointers(guest):
    def planned(root):
        out = run(guest, f"bpfgraph --no-inline -G {root} --dry-run").out
        return set(re.findall(r"(?m)^fentry +\w+ +(\S+)", out))

    reading = planned("vfs_read")
    assert {"shmem_file_read_iter", "touch_atime", "pipe_read", "sock_read_iter"} <= reading
    assert "fuse_file_read_iter" in reading, "a module's tables count too"
    assert "apparmor_file_permission" in reading, "as do the hooks of the LSMs that are on"
    assert "pipe_write" not in reading, "it has the type of read_iter, in another member"
    assert "shmem_parse_one" in planned("mount")


def with_kallsyms(edit, command):
    return (
        f"{edit} /proc/kallsyms >/tmp/symbols; unshare -m bash -c "
        f"'mount --bind /tmp/symbols /proc/kallsyms; {command}'"
    )


@on_arm64_too
def test_with_no_variables_in_kallsyms_all_is_found_from_the_code(guest):
    only_code = "grep -i ' [tw] '"
    listing = "bpfgraph list --no-inline shmem_\\* | cut -c-32"
    assert run(guest, with_kallsyms(only_code, listing)).out == run(guest, listing).out
    command = (
        "bpfgraph --no-inline --pretty --graph-opts verbose -G read -T vfs_read,hrtimer_interrupt "
        "-- workload long-read"
    )
    graph = Graph(run(guest, with_kallsyms(only_code, command)).out)
    assert graph.roots[-1].args.startswith("fd=") and graph.roots[-1].opened["flags"] == "....."
    assert {node.opened["flags"][2] for node in graph.nodes("hrtimer_interrupt")} - {"H"} == {"h"}


@pytest.mark.kernels("6.12")
def test_with_no_variables_in_kallsyms_ftrace_is_still_watched(guest):
    off = "echo 0 >/proc/sys/kernel/ftrace_enabled"
    script = with_kallsyms("grep -i ' [tw] '", f"{off}; bpfgraph -T vfs_read -- true")
    result = guest.run(f"{script}; status=$?; sysctl -q kernel.ftrace_enabled=1; exit $status")
    assert result.status == 2 and "ftrace is switched off" in result.err


@pytest.mark.kernels("6.1", "6.12")
def test_a_function_that_thin_lto_renamed_is_traced_with_values_or_explained(guest):
    command = "bpfgraph --no-inline -T touch_atime --graph-opts args -- workload reads 1"
    result = guest.run(with_kallsyms("sed 's/ touch_atime$/&.llvm.4711/'", command))
    if "kprobe.multi" in links_of(guest):
        assert Graph(result.out).nodes("touch_atime.llvm.4711")[-1].args.startswith("path=0x")
    else:
        assert result.status == 2 and "ThinLTO has renamed it" in result.err


FENTRY, KPROBES, FENTRY_MULTI = "24,25", "42,56", "59,60"


def with_broken(links, arguments):
    return f"BROKEN_LINKS=,{links}, LD_PRELOAD=/build/tests/broken-links.so bpfgraph {arguments}"


@pytest.mark.kernels("7.3")
@pytest.mark.parametrize(
    "broken, options, said",
    [
        (KPROBES, "", ["kprobe.multi"]),
        (FENTRY_MULTI, "--copies 1", ["fentry.multi"]),
        (f"{FENTRY},{FENTRY_MULTI}", "--copies 1", ["fentry.multi", "fentry"]),
    ],
)
def test_a_link_that_fails_its_trial_gives_way_to_the_next(guest, broken, options, said):
    result = run(guest, with_broken(broken, f"--no-inline {READ} {options} -- workload reads 50"))
    assert [root.shape() for root in Graph(result.out).roots] == [READ_SHAPE] * 50
    assert re.findall(r"(\S+) does not work on this kernel: .* Without it, ", result.err) == said


@pytest.mark.kernels("6.12")
def test_a_trace_is_refused_only_when_no_link_can_do_it(guest):
    everything = f"{FENTRY},{KPROBES}"
    refusals = {
        with_broken(everything, "-T vfs_read -- true"): "no other kind of link is left",
        with_broken(KPROBES, "-T vfs_read --attach kprobe.multi -- true"): "leave out --attach",
        with_broken(KPROBES, "-T seq_printf -- true"): "cannot trace 'seq_printf'",
    }
    for command, words in refusals.items():
        assert words in run(guest, command, status=2).err
    out = run(guest, with_broken(everything, "doctor"), status=2).out
    assert len(re.findall(r"(?m)^GAP .* did not run when that was called", out)) == 2


@pytest.mark.kernels()
@pytest.mark.also("cos-like", when_all=True)
def test_skipped_interrupts_make_the_figure_unknown_where_the_kernel_counts_no_calls(guest):
    options = f"--no-inline --attach kprobe.multi {READ} -T hrtimer_interrupt -o /dev/null"
    log = run(guest, f"bpfgraph {options} -- workload reads 100000").err
    assert "an unknown number to the recursion guard" in log
    assert int(re.search(r"(\d+) interrupts landed inside a probe", log)[1]) > 10
    assert totals(log)["calls"] >= 400000 and losses(log) == 0


@pytest.mark.kernels()
@pytest.mark.also("ubuntu-like", when_all=True)
def test_with_frame_pointers_a_stack_has_the_callers_of_traced_functions(guest):
    command = "bpfgraph --no-inline -t function --func-opts call-graph -T vfs_read,touch_atime {}"

    def last_stack(options):
        result = run(guest, command.format(f"{options} -- workload reads 1"))
        return re.findall(r" => (\w+)", result.out.split("<stack trace>")[-1]), result.err

    callers = ["touch_atime", "shmem_file_read_iter", "vfs_read", "__x64_sys_pread64"]
    assert last_stack("")[0][:4] == callers
    stack, log = last_stack("--attach fentry")
    assert stack[:3] == callers[:3] and "unwinder misses the caller" in log


@pytest.mark.kernels()
@pytest.mark.also("ubuntu-like", when_all=True)
def test_a_live_patched_function_is_traced_and_said_to_be_patched(guests, machine):
    guest = guests.get(machine)
    command = "bpfgraph -T cmdline_proc_show,livepatch_* --graph-opts retaddr -- cat /proc/cmdline"
    result = run(guest, f"/busybox insmod /modules/livepatch-sample.ko; sleep 3; {command}")
    guests.close()  # it stays patched, and tainted
    assert "this has been live patched" in result.err
    assert "a live patch has replaced cmdline_proc_show" in result.err
    (root,) = Graph(result.out).roots
    assert root.comment.startswith("<-seq_read_iter+") and root.us
    assert [child.name for child in root.children] == [
        "livepatch_cmdline_proc_show [livepatch_sample]"
    ]


@pytest.mark.kernels()
@pytest.mark.also("6.12-stuffed", when_all=True)
def test_under_retbleed_stuff_direct_calls_are_followed_and_sites_are_right(guest):
    assert "Stuffing" in run(guest, "cat /sys/devices/system/cpu/vulnerabilities/retbleed").out
    for link in links_of(guest):
        options = f"--attach {link} -G vfs_read --callees 2 --graph-opts retaddr"
        graph = trace(guest, f"{options} -- workload reads 3")
        checks = graph.nodes("rw_verify_area")
        assert len(checks) == 3 and all(node.comment.startswith("<-vfs_read+") for node in checks)
        assert graph.counts()["security_file_permission"] == 3


@pytest.mark.kernels("7.3-arm64")
def test_recordings_move_between_the_processors(guest, bpfgraph):
    options = ["--pretty", "--graph-opts", "verbose,retaddr"]
    command = f"bpfgraph -G pread64 -T vfs_read,touch_atime {' '.join(options)} --record r.bpfg"
    live = run(guest, f"{command} -- workload reads 20").out
    assert live.count("file_accessed() {") == 20
    assert bpfgraph("-i", guest.share / "r.bpfg").stdout == live
    for name in ("version1.bpfg", "version2.bpfg"):
        shutil.copy(DATA / name, guest.share)
        for arguments in (["-i"], ["profile", "-i"], ["export", "-f", "jsonl", "-i"]):
            there = run(guest, f"/build/static/bpfgraph {' '.join(arguments)} {name}").out
            assert there == bpfgraph(*arguments, DATA / name).stdout and there
