"""Attaches to every function that `list` calls traceable, by each kind of link, under load.

A link per function takes hours in all, so the work is cut into batches with a guest each. A batch
that has passed is not run again until its functions, the kernel or the BPF programs change.
"""

import functools
import hashlib
import json
import re
import subprocess

import pytest

from guest import BUILD, NATIVE, TABLE, Guest
from helpers import run, vmlinux
from kernel_log import check_kernel_log

pytestmark = pytest.mark.slow

PASSED = BUILD / "every-function"
# The kernel, the link, further options, and the number of batches. Where there is fentry.multi,
# bpfgraph never chooses single links, which make the same trampolines.
SWEEPS = [
    ("6.1", "fentry", "", 24),
    ("6.12", "kprobe.multi", "", 1),
    ("6.12", "kprobe.multi", "--pretty --stack", 1),
    ("7.3", "kprobe.multi", "", 1),
    ("cos-like", "kprobe.multi", "", 1),
    ("cos-like", "kprobe.multi", "--pretty --stack", 1),
    ("7.3-arm64", "kprobe.multi", "", 1),
    ("7.3-arm64", "kprobe.multi", "--pretty --stack", 1),
    ("7.3", "fentry.multi", "--copies 1", 4),
    ("6.12", "fentry", "", 24),
]
ARM64_BATCHES = 2
# While one agent waits for a grace period, another has its next program verified.
SINGLE_LINK_AGENTS = 3
# The verifier calls these a million times a program, so they wait until the rest are attached.
ATTACHED_LAST = {"btf_type_by_id", "btf_name_by_offset"}
# Neither changes what a probe does, and both save an emulator much work.
QUICK = "rcupdate.rcu_expedited=1 init_on_alloc=0"

SECOND_CPU = "/sys/devices/system/cpu/cpu1/online"
LOAD = f"""
    workload busy 3 300 & workload tcp 100 & workload sleepers 20 & workload thread-exec &
    workload migrate & workload forks 20 & workload datagrams 20 1 &
    (mkdir /tmp/mixed; cp -r /etc /tmp/mixed; tar c /tmp/mixed | gzip | wc -c) &
    mount -t tmpfs x /mnt; umount /mnt; cat /proc/{{meminfo,self/maps}} /usr/bin/ls >/dev/null
    unshare -mnp -f true; /busybox ip link add d1 type dummy; /busybox ip link del d1
    wait; rm -r /tmp/mixed
    echo 0 >{SECOND_CPU}; echo 1 >{SECOND_CPU}
    touch /tmp/loaded
"""
MODULES = "/busybox insmod /modules/dummy.ko numdummies=0"


@functools.cache
def listing(series, link):
    """The kernel's release, and what `list` says of each function that this link can take."""
    with Guest(series) as guest:
        out = run(guest, f"{MODULES}; bpfgraph list --no-inline --attach {link}").out
        release = run(guest, "uname -r").out
    lines = [re.match(r"(\S+(?: \[\w+\])?) +(.*)", line).groups() for line in out.splitlines()]
    return release, [line for line in lines if not re.match("denied: |cannot be traced: ", line[1])]


def deal(names):
    first = [name for name in names if name not in ATTACHED_LAST]
    last = [name for name in names if name in ATTACHED_LAST]
    return [first[i::SINGLE_LINK_AGENTS] for i in range(SINGLE_LINK_AGENTS)] + [last] * bool(last)


def attach_under_load(guest, link, options, parts):
    """Returns what each agent said. They are still detaching, which is as slow as attaching."""
    (guest.share / "load.sh").write_text(LOAD)
    for index, part in enumerate(parts):
        (guest.share / f"{index}.list").write_text("\n".join(part))
    script = f"""
        dmesg --clear; {MODULES}
        echo 0 >{SECOND_CPU}  # each patch of the kernel's text would wait for it
        await() {{
            for agent in "${{!agents[@]}}"; do
                until grep -qs "$1" /tmp/$agent.log; do
                    kill -0 ${{agents[agent]}} || grep -q "$1" /tmp/$agent.log ||
                        {{ cat /tmp/$agent.log >&2; exit 1; }}
                    sleep 2
                done
            done
        }}
        for index in $(seq 0 {len(parts) - 1}); do
            ((index < {SINGLE_LINK_AGENTS})) || await 'bpfgraph: tracing'
            bpfgraph -a -T @$index.list --attach {link} {options} --no-inline -m 1M \\
                -o /dev/null 2>/tmp/$index.log &
            agents+=($!)
        done
        await 'bpfgraph: tracing'; echo 1 >{SECOND_CPU}
        bash load.sh && rm /tmp/loaded || exit
        kill "${{agents[@]}}"; await 'calls.*lost'; cp /tmp/*.log .
    """
    run(guest, script, timeout=3000)
    return [(guest.share / f"{index}.log").read_text() for index in range(len(parts))]


@pytest.mark.parametrize(
    "series, link, options, batch, batches",
    [(*sweep[:3], batch, sweep[3]) for sweep in SWEEPS for batch in range(sweep[3])],
)
def test_every_function_attaches_under_a_mixed_load(guests, series, link, options, batch, batches):
    guests.close()
    release, functions = listing(series, link)
    assert len(functions) > (15000 if TABLE[series].flavour == "built" else 30000)
    names = sorted({name for name, _ in functions})[batch::batches]
    # The instructions alone, as the object also quotes its source.
    programs = subprocess.check_output(
        ["llvm-objdump", "-dr", "collector.linked.o"],
        cwd=BUILD / TABLE[series].arch.replace(NATIVE, "") / "bpf",
    )
    stamp = (
        PASSED
        / hashlib.sha256(repr((release, link, options, names)).encode() + programs).hexdigest()
    )
    if stamp.exists():
        return

    with Guest(series, append=QUICK) as guest:
        logs = attach_under_load(guest, link, options, deal(names) if link == "fentry" else [names])
        check_kernel_log(guest)
    for log in logs:
        assert "leaving out" not in log, log
    # Aliases are one function, and namesakes several.
    attached = sum(int(re.search(r"tracing (\d+) function", log)[1]) for log in logs)
    assert attached >= 0.98 * len(names)
    assert sum(int(re.search(r"(\d+) calls[;,]", log)[1]) for log in logs) > 100000 / batches
    PASSED.mkdir(exist_ok=True)
    stamp.write_text(f"{release.strip()} {link} {options}: {attached} functions\n")


@functools.cache
def run_by_the_load_on_arm64():
    with Guest("7.3-arm64") as guest:
        (guest.share / "load.sh").write_text(LOAD)
        script = f"{MODULES}; bpfgraph profile -a --no-inline --json -o ran.json -- bash load.sh"
        run(guest, script, timeout=3000)
        return {row["function"] for row in json.loads((guest.share / "ran.json").read_text())}


@pytest.mark.parametrize("batch", range(ARM64_BATCHES))
def test_on_arm64_every_function_that_the_load_runs_takes_a_trampoline(guests, batch):
    """All would take hours more, and a probe on a function that never runs shows little."""
    guests.close()
    ran = run_by_the_load_on_arm64()
    names = sorted({name for name, _ in listing("6.12-arm64", "fentry")[1]} & ran)
    assert len(names) > 1500
    with Guest("6.12-arm64", append=QUICK) as guest:
        logs = attach_under_load(guest, "fentry", "", deal(names[batch::ARM64_BATCHES]))
        check_kernel_log(guest)
    assert not any("leaving out" in log for log in logs), logs
    print(f"{len(names)} functions in all")


@pytest.mark.also("6.12-arm64", "7.3-arm64")
def test_no_trampoline_keeps_fewer_arguments_than_dwarf_shows(guest):
    """DWARF ties a prototype to an address, where BTF has only a name."""
    described = subprocess.check_output(
        [BUILD / "tests/dwarf-prototypes", vmlinux(guest)], text=True
    )
    parameters = {}
    for line in described.splitlines():
        _, name, _, *each = line.split()
        parameters.setdefault(name, []).append(len(each))
    compared, fewer = 0, []
    for line in run(guest, "bpfgraph list --no-inline --attach fentry").out.splitlines():
        match = re.match(r"(\w+)  +.*?\b\1\((.*)\)$", line)
        if match and len(parameters.get(match[1], ())) == 1:
            declared = re.sub(r"\([^()]*\)", "", re.sub(r"\([^()]*\)", "", match[2]))
            compared += 1
            if (0 if declared == "void" else declared.count(",") + 1) < parameters[match[1]][0]:
                fewer.append(match[1])
    # From 7.0, BTF leaves out a kfunc's implicit arguments, and the kernel adds them back.
    assert (
        compared > 25000
        and [name for name in fewer if not re.match("(__)?(scx_)?bpf_", name)] == []
    )
