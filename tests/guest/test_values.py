"""Arguments, return values, and finding the one call that matters."""

import re

import pytest

from graphtext import Graph, totals
from guest import TABLE
from helpers import READ, links_of, run, syscall, trace

POINTER = r"0xff[0-9a-f]{14}"


def open_function(guest):
    return "do_file_open" if guest.series.startswith("7.3") else "do_filp_open"


def test_known_values_come_out_exactly(guest):
    for kind in links_of(guest):
        # fentry reaches no stack arguments before Linux 6.6, or 6.16 on arm64.
        old = TABLE[guest.series].series == "6.1" or guest.series == "6.12-arm64"
        many = "" if old and kind == "fentry" else ",do_mmap"
        functions = (
            f"do_sys_openat2,{open_function(guest)},fd_install,ksys_mmap_pgoff,can_nice{many}"
        )
        graph = trace(
            guest,
            f"--attach {kind} --graph-opts args,retval "
            f"-G openat,mmap,setpriority -T {functions} -- workload values",
        )
        failed, opened = graph.nodes("do_sys_openat2")
        assert re.fullmatch(rf"dfd=-100, filename=0x[0-9a-f]+, how={POINTER}", failed.args)
        assert (failed.ret, opened.ret) == ("-2", "3")

        error_pointer, pointer = graph.nodes(open_function(guest))
        (install,) = graph.nodes("fd_install")
        assert error_pointer.ret == "0xfffffffffffffffe" and re.fullmatch(POINTER, pointer.ret)
        assert install.args == f"fd=0x3, file={pointer.ret}" and install.ret is None

        (mapped,) = graph.nodes("ksys_mmap_pgoff")
        assert mapped.args == (
            "addr=0x7e0000000000, len=0x3000, prot=0x1, flags=0x32, "
            "fd=0xffffffffffffffff, pgoff=0x0"
        )
        assert mapped.ret == "0x7e0000000000"
        if many:
            assert re.fullmatch(
                "file=0x0, addr=0x7e0000000000, len=0x3000, prot=0x1, flags=0x32, "
                + "vma?_flags=\\S+, " * (TABLE[guest.series].series != "6.1")
                + f"pgoff=0x0, populate={POINTER}, uf={POINTER}",
                graph.nodes("do_mmap")[0].args,
            )
        assert [node.args.split(", ")[1] for node in graph.nodes("can_nice")][-1] == "nice=-2"


def test_bool_and_hexadecimal_results(guest):
    arguments = "-G setpriority,openat -T capable,ns_capable,do_sys_openat2 -- workload values"
    graph = trace(guest, f"--graph-opts retval {arguments}")
    allowed, refused = (root for root in graph.roots if "setpriority" in root.name)
    assert (allowed.ret, allowed.children[-1].ret) == ("0", "true")
    assert (refused.ret, refused.children[-1].ret) == ("-13", "false")

    graph = trace(guest, f"--graph-opts retval-hex {arguments}")
    assert re.fullmatch("0x(ffffffff)?fffffffe", graph.nodes("do_sys_openat2")[0].ret)


def test_pretty_names_what_the_numbers_stand_for(guest):
    result = run(
        guest,
        "bpfgraph --no-inline --pretty --graph-opts noirqs "
        f"-G openat,pread64 -T {open_function(guest)},"
        "vfs_open,vfs_read,security_file_open,hrtimer_start_range_ns -- workload values",
    )
    graph = Graph(result.out)
    name = r'"/no/such \"file\"\n\x1b[m"'
    failed = graph.roots[0]
    assert failed.args == f"dfd=-100, filename={name}, flags=O_RDONLY, mode=0"
    assert failed.ret == "-ENOENT"
    assert f"pathname={name}" in failed.children[0].args
    assert failed.children[0].ret == "ERR_PTR(-ENOENT)"
    assert graph.nodes("vfs_open")[0].args.startswith('path="/dev/null"')
    assert graph.nodes("vfs_read")[0].args.startswith('file="memfd:small", buf=0x7e0000000000')
    assert graph.roots[-1].args == "fd=4, buf=0x7e0000000000, count=0, pos=5"
    assert "\033" not in result.out

    (timer,) = trace(guest, "--pretty -G clock_nanosleep -T hrtimer_nanosleep -- sleep 0.01").nodes(
        "hrtimer_nanosleep"
    )
    assert "mode=HRTIMER_MODE_REL," in timer.args


@pytest.mark.kernels("6.12")
def test_colour_only_on_a_terminal_and_not_under_no_color(guest):
    command = "bpfgraph --no-inline --pretty -T do_sys_openat2 -- workload values"
    terminal = "mkdir -p /dev/pts; mount -t devpts p /dev/pts; {} script -qec '{}' /dev/null"
    assert "\033[31mdo_sys_openat2(" in run(guest, terminal.format("", command)).out
    assert "\033[31m" not in run(guest, terminal.format("NO_COLOR=1", command)).out


def test_slower_than_keeps_exactly_the_two_slow_reads(guest):
    result = run(
        guest,
        "bpfgraph --no-inline -G vfs_read -T rw_verify_area --graph-opts args "
        "--slower-than 400ms -- workload slow-reads",
    )
    roots = Graph(result.out, one_stack=True).roots
    assert [re.search(r"count=(\w+)", root.args)[1] for root in roots] == ["0x2", "0x3"]
    assert [root.shape() for root in roots] == [("vfs_read", (("rw_verify_area", ()),))] * 2
    assert "kept 2 of 2000 root calls" in result.err and totals(result.err)["calls"] == 4000


def marked(text):
    """Each call that --errors marks, with the words that it uses."""
    marks = (
        (node, re.search(r"\((origin|at or beneath)", node.closing)) for node in Graph(text).nodes()
    )
    return [(node.name, mark[1]) for node, mark in marks if mark]


@pytest.mark.needs("dwarf")
def test_errors_ends_at_the_function_that_rejected_the_option(guest):
    functions = "path_mount,vfs_parse_fs_param,shmem_parse_one,put_fs_context"
    result = run(
        guest,
        f"bpfgraph -G mount -T {functions} --errors -- bash -c "
        "'mount -t tmpfs x /mnt; umount /mnt; mount -t tmpfs -o size=banana x /mnt'",
        status=32,
    )
    # It calls the option parser, which is not traced and has EINVALs of its own.
    assert len(Graph(result.out).roots) == 1 and marked(result.out) == [
        ("shmem_parse_one", "at or beneath")
    ]
    assert re.search(r"ret=-22 \(at or beneath: shmem.c:\d+\)", result.out)


@pytest.mark.kernels("6.1", "6.12")
def test_a_call_is_the_origin_only_if_its_callees_were_traced(guest):
    banana = "-- mount -t tmpfs -o size=banana x /mnt"
    out = run(guest, f"bpfgraph --no-inline -G mount --callees 2 --errors {banana}", status=32).out
    assert [words for _, words in marked(out)] == ["at or beneath"]

    # The root also fails for "source", which the option parser does not know.
    root = "-G shmem_parse_one --callees 1 --errors=EINVAL"
    out = run(guest, f"bpfgraph --no-inline {root} --record /tmp/e.bpfg {banana}", status=32).out
    assert marked(out) == [("shmem_parse_one", "origin")]
    assert run(guest, "bpfgraph -i /tmp/e.bpfg").out == out
    for narrower in ("-N __fs_parse", "--graph-opts depth=1"):
        out = run(guest, f"bpfgraph -i /tmp/e.bpfg {narrower}").out
        assert marked(out) == [("shmem_parse_one", "at or beneath")]


@pytest.mark.kernels("6.12")
def test_errors_can_name_one_errno(guest):
    graph = trace(guest, "-G openat,setpriority -T openat --errors=EACCES -- workload values")
    assert [(root.name, root.ret) for root in graph.roots] == [("__x64_sys_setpriority", "-13")]


@pytest.mark.needs("dwarf")
def test_stack_shows_the_callers_of_each_root(guest):
    entry = "do_el0_svc" if guest.arch == "arm64" else "do_syscall_64"
    for kind in links_of(guest):
        result = run(
            guest,
            f"bpfgraph --attach {kind} --stack -G touch_atime -T touch_atime "
            "--graph-opts noirqs -- workload reads 1",
        )
        last = result.out.split("touch_atime();")[-2].split("\n", 1)[1]
        callers = re.findall(r"/\* => (\S+?(?: \(inline\))?)(?:\+0x\S+)? \*/", last)
        assert callers[-2:] == ["shmem_file_read_iter", "file_accessed (inline)"], callers
        order = [entry, syscall(guest, "pread64"), "vfs_read", "new_sync_read (inline)"]
        assert [name for name in callers if name in order] == order


@pytest.mark.needs("kprobe.multi")
def test_stack_shows_a_traced_caller_once(guest):
    for kind in ("fentry", "kprobe.multi"):
        result = run(
            guest,
            f"bpfgraph --no-inline --attach {kind} -t function --func-opts call-graph "
            "-T vfs_read,touch_atime -- workload reads 1",
        )
        callers = re.findall(r"=> (\w+)", result.out[result.out.rindex("touch_atime <-") :])
        assert callers.count("vfs_read") == 1, result.out
        assert (syscall(guest, "pread64") in callers) != ("unwinder misses" in result.err)


def test_pretty_names_the_root_of_a_mount_as_a_path_does(guest):
    graph = trace(
        guest,
        "--pretty -G chdir,openat -T vfs_open,set_fs_pwd,d_lookup,__d_lookup_rcu -- bash -c "
        "'cd /tmp; : </tmp; : </tmp/file; cd /'",
    )
    assert [re.search('path="(.*?)"', node.args)[1] for node in graph.nodes("set_fs_pwd")] == [
        "/tmp",
        "/",
    ]
    assert [node.args.split(",")[0] for node in graph.nodes("vfs_open")][-2:] == [
        'path="/tmp"',
        'path="/tmp/file"',
    ]
    assert any(node.args.startswith('parent="tmpfs:/"') for node in graph.nodes("__d_lookup_rcu"))


def test_nosleep_time_leaves_out_time_switched_out(guest):
    (root,) = trace(guest, f"{READ} --graph-opts nosleep-time,verbose -- workload migrate").roots
    elapsed = (float(root.closed["time"]) - float(root.opened["time"])) * 1e6
    assert elapsed > 200_000 and 0 < root.us < elapsed / 4
