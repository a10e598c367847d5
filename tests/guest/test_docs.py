"""The commands in the manual run as printed."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "docs/tracing.md", "docs/values.md", "docs/files.md", "docs/comparing.md"]
# As on any real host, something opens and reads files now and then.
PRELUDE = """
    sudo() { "${@#build/}"; }
    echo host >/etc/hostname
    while true; do cat /etc/hostname >/dev/null; sleep 0.3; done & trap "kill $!" EXIT
"""


@pytest.mark.slow
@pytest.mark.kernels("6.12")
@pytest.mark.parametrize("page", PAGES)
def test_every_command_runs(guest, page):
    commands = re.findall(r"(?m)^    ((?:sudo build/)?bpfgraph .*)$", (ROOT / page).read_text())
    assert commands
    for command in commands:
        result = guest.run(f"{PRELUDE}\n{command}", timeout=900)
        expected = 32 if "size=banana" in command else 1 if " diff " in command else 0
        assert result.status == expected, (command, result.out[-2000:], result.err)
