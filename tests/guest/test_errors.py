"""What goes wrong on a live kernel, and what the user is told."""

import pytest

from helpers import READ, run

pytestmark = pytest.mark.kernels("6.1")


@pytest.mark.parametrize(
    "command, words",
    [
        ("setpriv --reuid 1000 bpfgraph -T vfs_read", ["no privilege", "CAP_BPF", "sudo"]),
        (
            "unshare -m bash -c 'mount -t tmpfs t /sys/kernel/btf; bpfgraph -T vfs_read'",
            ["no BTF", "CONFIG_DEBUG_INFO_BTF"],
        ),
        ("bpfgraph --no-inline -T vfs_raed", ["no function matches 'vfs_raed'", "vfs_read"]),
        ("bpfgraph -T 'shmen_*'", ["no function matches 'shmen_*'", "did you mean shmem_"]),
        ("bpfgraph -G new_sync_read", ["inlined into vfs_read", "try -G vfs_read"]),
        ("bpfgraph -T rcu_read_unlock_special", ["deny list", "RCU"]),
        ("bpfgraph -T '_raw_spin_*'", ["nothing that matches", "deny list"]),
        ("bpfgraph -T seq_printf", ["variable number of arguments"]),
        ("bpfgraph -G vfs_read -N 'vfs_*'", ["nothing is left to trace"]),
        ("bpfgraph -T vfs_read -p 4000000", ["no process 4000000"]),
        (
            "cd /proc/sys/kernel; echo 2 >kptr_restrict; trap 'echo 0 >kptr_restrict' EXIT; "
            "bpfgraph -T vfs_read",
            ["hides the kernel's addresses", "kptr_restrict"],
        ),
        ("bpfgraph -T vfs_read -C 7", ["no CPU 7"]),
        ("bpfgraph -T vfs_read --attach kprobe.multi", ["no kprobe.multi", "--attach"]),
        ("bpfgraph -- true", ["no batch attach", "-T GLOB"]),
        (
            "echo '#!/nowhere' >/tmp/bad; chmod +x /tmp/bad; bpfgraph -T vfs_read -- /tmp/bad",
            ["cannot run '/tmp/bad'", "interpreter"],
        ),
        (
            "mkdir -p /tmp/full; mount -t tmpfs -o size=4k t /tmp/full; "
            f"bpfgraph --no-inline {READ} -o /tmp/full/out -- workload reads 500",
            ["/tmp/full/out", "No space left", "incomplete"],
        ),
    ],
)
def test_errors_name_the_cause_and_the_way_out(guest, command, words):
    message = run(guest, command, status=2).err
    assert all(word in message for word in words), message


def test_a_failed_start_leaves_the_output_file_alone(guest):
    script = """
        echo precious >/tmp/kept; echo '#!/nowhere' >/tmp/bad; chmod +x /tmp/bad
        bpfgraph -T vfs_read -o /tmp/kept -- /tmp/bad; cat /tmp/kept
    """
    assert run(guest, script).out == "precious\n"


def test_a_closed_pipe_ends_the_run_quietly(guest):
    script = f"""
        while workload reads 100; do true; done & reader=$!; disown
        bpfgraph --no-inline {READ} --comm workload | head -n 1
        echo ${{PIPESTATUS[0]}}; kill $reader
    """
    result = run(guest, script)
    assert result.out == "# tracer: function_graph\n0\n"
    assert [line for line in result.err.splitlines() if "tracing" not in line] == []


def test_the_exit_status_is_the_commands(guest):
    run(guest, "bpfgraph --no-inline -T vfs_read -- bash -c 'exit 7'", status=7)
