"""--container, --cgroup and the labels, against real runc containers."""

import gzip
import json
import re
import shlex

import pytest

from containers import HOSTILE, HOSTILE_SHOWN, bundle, in_cgroup, inside, start
from graphtext import Graph, losses
from helpers import in_background, run

# Only the workload reads a memfd, and the shell in a container reads only pipes.
READ = "shmem_file_read_iter"
OURS = f"-T {READ} --comm workload"
CGROUPS = "/sys/fs/cgroup"
LEAST = ["BPF", "PERFMON", "SYSLOG"]


@pytest.fixture
def two(guest):
    start(guest, "web", "db")
    yield guest
    run(guest, "runc delete -f web; runc delete -f db")


def labels(text):
    found = re.findall(r" container=(\S+) \*/$", text, re.M)
    return {label: found.count(label) for label in found}


def test_a_container_gives_exactly_its_own_calls(two):
    result = run(
        two,
        f"""
        {in_background("tracer", f"{OURS} --container web --graph-opts container")}
        while [ ! -e /tmp/calm ]; do workload reads 500; done &
        {inside("web", "workload reads 30")}
        {inside("db", "workload reads 500")}
        {in_cgroup(f"{CGROUPS}/web/later/deeper", "workload reads 7")}
        workload waiters /tmp/moved >/tmp/ids &
        mover=$!
        echo $mover >{CGROUPS}/web/later/cgroup.procs; touch /tmp/moved; wait $mover
        touch /tmp/calm; kill -INT $tracer; wait; rm /tmp/calm /tmp/moved
        cat /tmp/tracer.out; cat /tmp/tracer.err >&2
        """,
    )
    assert Graph(result.out).counts() == {READ: 30 + 7 + 3}
    assert labels(result.out) == {"web": 40}
    assert losses(result.err) == 0


@pytest.mark.kernels("6.12")
def test_every_result_shows_the_labels_of_a_recording(two, bpfgraph):
    hostile = shlex.quote(f"{CGROUPS}/{HOSTILE}")
    run(
        two,
        f"""
        {in_background("tracer", f"{OURS} --graph-opts container --record all.bpfg")}
        {inside("web", "workload reads 3")}; {inside("db", "workload reads 5")}
        {bundle(two, "brief", "workload reads 7")} brief
        kill -STOP $tracer
        {in_cgroup(hostile, "workload reads 2")}; rmdir {hostile}
        kill -CONT $tracer
        workload reads 1
        kill -INT $tracer; wait $tracer; cp /tmp/tracer.out live.txt; chmod a+r all.bpfg
        """,
    )
    known = {"web": 3, "db": 5, "brief": 7, "/" + HOSTILE_SHOWN: 2, "/": 1}

    def show(*arguments, **options):
        return bpfgraph(*arguments, "-i", two.share / "all.bpfg", **options)

    text = show().stdout
    assert text == (two.share / "live.txt").read_text() and "\x1b" not in text
    assert labels(text)['/q"uo\\te\\x20\\x2a/\\x20x\\x3a1?[31m'] == 2
    rows = json.loads(show("profile", "--by", "container", "--json").stdout)
    assert {row["container"]: row["count"] for row in rows} == known
    histograms = show("latency", "-T", READ, "--by", "container").stdout
    counts = re.findall(r"# container: ([^\n]*).*?count: +(\d+)", histograms, re.S)
    assert {label: int(count) for label, count in counts} == known
    report = show("report", "--sort", "container", "-g", "none").stdout
    counts = re.findall(r"% +(\d+)  (.*)", report)
    assert {label: int(count) for count, label in counts} == known
    assert set(re.findall(r"workload  \[(.*)\]", show("report", "--tasks").stdout)) == set(known)
    calls = map(json.loads, show("export", "-f", "jsonl").stdout.splitlines())
    assert {call["container"] for call in calls} == set(known)
    events = json.loads(show("export", "-f", "chrome").stdout)["traceEvents"]
    assert {event["args"]["container"] for event in events if event["ph"] == "B"} == set(known)
    folded = show("export", "-f", "folded", "--by", "container").stdout
    assert {line.split(";")[0] for line in folded.splitlines()} == set(known)
    assert b"brief" in gzip.decompress(
        show("export", "-f", "pprof", "--by", "container", text=False).stdout
    )
    assert labels(show("--container", "db", "--cgroup", "brief").stdout) == {"db": 5, "brief": 7}
    assert re.search("no container 'mail'.*web", show("--container", "mail", status=2).stderr)


@pytest.mark.kernels("6.12")
def test_a_runc_container_that_starts_in_another_cgroup_gets_its_name(guest):
    result = run(
        guest,
        f"""
        {in_background("tracer", f"{OURS} --graph-opts container")}
        {bundle(guest, "job", "sleep 0.3; workload reads 7; sleep 0.3", cgroup="/batch-17")} job
        kill -INT $tracer; wait $tracer; cat /tmp/tracer.out
        """,
    )
    assert labels(result.out) == {"job": 7}


def test_a_unit_that_restarts_is_traced_from_its_first_call(guest):
    unit = f"{CGROUPS}/again.service"
    result = run(
        guest,
        f"""
        mkdir {unit}
        {in_background("tracer", f"{OURS} --container again.service")}
        kill -STOP $tracer; rmdir {unit}
        {in_cgroup(unit, "workload reads 5")}; {in_cgroup(unit + "2", "workload reads 20")}
        kill -CONT $tracer; kill -INT $tracer; wait $tracer
        rmdir {unit} {unit}2; cat /tmp/tracer.out
        """,
    )
    assert Graph(result.out).counts() == {READ: 5}


@pytest.mark.kernels("6.12")
def test_an_interrupt_is_charged_to_no_container(guest):
    result = run(
        guest,
        f"""
        mkdir -p {CGROUPS}/net.service
        bpfgraph profile --no-inline --json --by container --container net.service \
            -T tcp_sendmsg,tcp_v4_rcv -- bash -c \
            '{in_cgroup(f"{CGROUPS}/net.service", "workload tcp 10")}; workload tcp 3'
        rmdir {CGROUPS}/net.service
        """,
    )
    rows = {(row["container"], row["function"]): row["count"] for row in json.loads(result.out)}
    assert set(rows) == {("net.service", "tcp_sendmsg"), ("(none)", "tcp_v4_rcv")}
    assert rows["net.service", "tcp_sendmsg"] == 20


@pytest.mark.kernels("6.12")
def test_a_wrong_name_lists_the_candidates(guest):
    scopes = " ".join(f"{CGROUPS}/docker-ab{digit * 62}.scope" for digit in "12")
    result = run(
        guest,
        f"""
        mkdir {scopes}
        bpfgraph -T {READ} --container ab; bpfgraph -T {READ} --container mail
        rmdir {scopes}
        unshare -m sh -c 'mount -t tmpfs v1 {CGROUPS}; bpfgraph -T {READ} --cgroup /'
        """,
        status=2,
    )
    ambiguous, unknown, old = result.err.splitlines()
    assert "could be any" in ambiguous and "no container 'mail'" in unknown
    assert all(f"ab{digit * 10}" in line for digit in "12" for line in (ambiguous, unknown))
    assert "only cgroup v1" in old


@pytest.mark.slow
@pytest.mark.parametrize("dropped", LEAST)
def test_each_capability_is_needed(guest, dropped):
    held = [capability for capability in LEAST if capability != dropped]
    launch = bundle(guest, "weak", f"bpfgraph -T {READ} -- true", capabilities=held)
    assert f"CAP_{dropped}" in run(guest, f"{launch} weak", status=2).err


@pytest.mark.parametrize("own_pids", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_it_traces_from_inside_a_container(two, own_pids):
    command = f"""bpfgraph --no-inline {OURS} --container web --graph-opts container -- \
        sh -c "echo workload reads 4 >/pipes/web; read line </pipes/web.done; workload reads 9"
    """
    launch = bundle(
        two,
        "tracer",
        command,
        capabilities=LEAST,
        mounts=[CGROUPS, "/run/runc"],
        own_pids=own_pids,
    )
    assert labels(run(two, f"{launch} tracer").out) == {"web": 4}


@pytest.mark.slow
@pytest.mark.kernels("6.12")
def test_a_container_that_starts_again_is_followed(two):
    result = run(
        two,
        f"""
        {in_background("tracer", f"{OURS} --container web")}
        {inside("web", "workload reads 3")}; runc delete -f web
        {bundle(two, "web", "workload reads 20")} web
        {bundle(two, "other", "workload reads 100")} other
        kill -INT $tracer; wait $tracer; cat /tmp/tracer.out
        """,
    )
    assert Graph(result.out).counts() == {READ: 23}
