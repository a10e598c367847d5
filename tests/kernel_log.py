"""What counts as trouble in a guest's kernel log."""

import re

TROUBLE = re.compile(r"WARNING|BUG|Oops|Call Trace|stall|lockup|blocked for more than")


def check_kernel_log(guest):
    """Reads and clears the log, and fails on any warning in it."""
    log = guest.run("dmesg --decode --read-clear").out
    loud = [line for line in log.splitlines() if re.match(r"\w+ *:(warn|crit|alert|emerg)", line)]
    # Emulated timers are late now and then, and the kernel says so.
    loud = [line for line in loud if "hrtimer: interrupt took" not in line]
    assert not loud and not TROUBLE.search(log), log
