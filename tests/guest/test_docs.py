"""The commands in the manual run as printed, each page's in order and in one folder."""

import re

import pytest

import containers
from guest import TABLE, TOOLS
from helpers import run

ROOT = TOOLS.parent
PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", *sorted(ROOT.glob("docs/*.md"))]
# As on any real host, something opens and reads files now and then. What would run on for ever gets
# a signal, which ends it with status 0.
PRELUDE = """
    set -e
    sudo() {
        case "$*" in
        *monitor* | *--container*) timeout --preserve-status 40 "$@" ;;
        *) "${@#build/}" ;;
        esac
    }
    export GOCACHE=/tmp/go
    mkdir -p /var/lib; echo host >/etc/hostname
    while true; do cat /etc/hostname >/dev/null; sleep 0.3; done & reader=$!; disown
    trap "kill $reader" EXIT
"""
TOOL = r"(?:sudo build/)?(?:bpfgraph|perf ftrace|trace-cmd) "


def commands(page):
    """Shell blocks, indented commands, and the commands that a table sets side by side."""
    found = re.findall(
        rf"(?m)^```sh\n([^`]*)```|^    ({TOOL}.*)$|(?<=\| )`({TOOL}.*?)`(?= \|)", page.read_text()
    )
    return ["".join(groups) for groups in found]


@pytest.mark.slow
@pytest.mark.kernels("6.12")
@pytest.mark.parametrize("page", filter(commands, PAGES), ids=lambda page: page.name)
def test_every_command_runs(guest, page, request):
    run(guest, "rm -rf /tmp/page; mkdir /tmp/page")
    script = commands(page)
    if page.name == "export.md":  # it goes on from there
        script.insert(0, commands(ROOT / "docs/report.md")[0])
    if page.name == "containers.md":
        containers.start(guest, "web")
        request.addfinalizer(lambda: run(guest, "runc delete -f web"))
    for command in script:
        result = guest.run(f"cd /tmp/page; {PRELUDE}\n{command}\nwait", timeout=900)
        expected = 32 if "size=banana" in command else 1 if " diff " in command else 0
        assert result.status == expected, (command, result.out[-2000:], result.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
        assert anchor in [
            "",
            *(re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings),
        ]


def test_the_page_on_kernels_has_the_table_that_the_tests_use():
    rows = [
        f"| {k.name} | {k.arch} | {', '.join(k.gives.split())} | {k.preempts} | {k.dwarf} | "
        f"{k.stands_for} |"
        for k in TABLE.values()
    ]
    assert "|---|\n" + "\n".join(rows) + "\n\n" in (ROOT / "docs/kernels.md").read_text()
