"""The programs that the exports are meant for open them. Screenshots go to build/screenshots."""

import contextlib
import functools
import html
import http.server
import json
import os
import re
import subprocess
import threading
from collections import Counter
from random import Random

import pytest

from calltrees import as_text, call, example, random_frame
from guest import BUILD

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("viewers")]

SPEEDSCOPE = "speedscope@1.25.0"

# Loads PAGE in a frame, runs the body of an async function on it, and shows what that returns.
DRIVER = """<!doctype html><body style="margin: 0">
<iframe src="PAGE" style="border: 0; width: 100vw; height: 98vh"></iframe><pre hidden></pre>
<script>
const pause = () => new Promise((resolve) => setTimeout(resolve, 1000));
onload = async () => {
  const view = frames[0], page = view.document;
  document.querySelector("pre").textContent = JSON.stringify(await (async () => { BODY })());
};
</script>"""


@contextlib.contextmanager
def serve(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def in_chromium(folder, page, body, screenshot):
    (folder / "driver.html").write_text(DRIVER.replace("PAGE", page).replace("BODY", body))
    (BUILD / "screenshots").mkdir(exist_ok=True)
    with serve(folder) as site:
        document = subprocess.run(
            [
                "chromium",
                "--headless",
                "--disable-gpu",
                "--enable-unsafe-swiftshader",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                *["--no-sandbox"] * (os.geteuid() == 0),
                f"--user-data-dir={folder}/chromium",
                "--window-size=1200,600",
                "--virtual-time-budget=20000",
                "--dump-dom",
                f"--screenshot={BUILD}/screenshots/{screenshot}.png",
                f"{site}/driver.html",
            ],
            capture_output=True,
            text=True,
            timeout=180,
            check=True,
        ).stdout
    return json.loads(html.unescape(re.search(r'<pre hidden="">(.*?)</pre>', document, re.S)[1]))


@pytest.mark.parametrize("seed", range(3))
def test_go_tool_pprof_gives_our_totals(bpfgraph, tmp_path, seed):
    random = Random(seed)
    roots = [random_frame(random, 5, may_lose=False) for _ in range(20)]
    # pprof adds a function's calls to its inline copies, which profile keeps apart.
    text = re.sub(r"\ba(\(\) { /\*)? \(inline", r"h\1 (inline", as_text({("t", 3): roots}))
    bpfgraph("export", "-i", "-", "-f", "pprof", "-o", tmp_path / "profile", stdin=text)
    top = subprocess.check_output(
        ["go", "tool", "pprof", "-top", "-unit=ns", "-nodefraction=0", tmp_path / "profile"],
        text=True,
    )
    rows = re.findall(r"(?m)^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(.*)$", top)
    ours = json.loads(bpfgraph("profile", "-i", "-", "--json", stdin=text).stdout)
    assert f"of {sum(root.total for root in roots)}ns total" in top
    assert {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows} == {
        row["function"]
        + " (inline)" * (row["frame"] == "inline"): (row["self_ns"], row["total_ns"])
        for row in ours
    }


def test_flame_graph_zooms_and_searches(bpfgraph, tmp_path):
    tasks = {**example(), ("<script>'\"&", 9): [call("other", 25000)]}
    bpfgraph(
        "export",
        "-i",
        "-",
        "-f",
        "flamegraph",
        "--per-task",
        "-o",
        tmp_path / "flame.svg",
        "--title",
        "</text><script>window.hit = 1</script>",
        stdin=as_text(tasks),
    )
    seen = in_chromium(
        tmp_path,
        "flame.svg",
        """
        const boxes = [...page.querySelectorAll("#boxes g")];
        const name = (box) => box.firstChild.textContent.split("\\n")[0];
        const widths = () => boxes.map((box) =>
            [name(box), box.getBoundingClientRect().width && box.children[1].getBBox().width])
            .filter(([, width]) => width).map(([name, width]) => `${name} ${Math.round(width)}`);
        const click = (node) => node.dispatchEvent(new view.Event("click"));
        const target = boxes.find((box) => name(box).startsWith("new_sync"));
        const before = widths();
        click(target);
        const zoomed = widths();
        view.dispatchEvent(new view.KeyboardEvent("keydown", { key: "Escape" }));
        const after = widths();
        view.prompt = () => "look";
        click(page.getElementById("search"));
        return { before, zoomed, after, hit: view.hit ?? 0,
                 scripts: page.querySelectorAll("script").length,
                 matches: [...page.querySelectorAll(".match")].map(name),
                 matched: page.getElementById("matched").textContent };
    """,
        "flamegraph",
    )
    assert {"all 1180", "cat-41 566", "<script>'\"&-9 236"} <= set(seen["before"])
    assert seen["zoomed"] == [
        "all 1180",
        "cat-41 1180",
        "vfs_read 1180",
        "new_sync_read (inline) 1180",
        "copy 316",
        "lookup 864",
        "lookup 632",
        "copy 421",
        "tick 105",
    ]
    assert seen["after"] == seen["before"]
    assert (seen["matches"], seen["matched"]) == (["lookup"] * 4, "look: 39.20%")
    assert (seen["hit"], seen["scripts"]) == (0, 1)


@pytest.fixture(scope="module")
def speedscope():
    folder = BUILD / "speedscope"
    subprocess.run(
        [
            "npm",
            "install",
            "--silent",
            "--ignore-scripts",
            "--no-audit",
            "--prefix",
            folder,
            SPEEDSCOPE,
        ],
        check=True,
    )
    return folder / "node_modules/speedscope/dist/release"


@pytest.mark.parametrize("name, unit", [("chrome", "µs"), ("folded", ",000")])
def test_speedscope_gives_our_totals(bpfgraph, tmp_path, speedscope, name, unit):
    cat = dict(list(example().items())[:1])
    file = "trace." + {"chrome": "json", "folded": "txt"}[name]
    bpfgraph("export", "-i", "-", "-f", name, "-o", tmp_path / file, stdin=as_text(cat, times=True))
    (tmp_path / "speedscope").symlink_to(speedscope)
    # The third view is a table of totals and self times; the first, for the screenshot, a timeline.
    table = in_chromium(
        tmp_path,
        f"speedscope/index.html#profileURL=/{file}",
        """
        const show = async (title) => {
            [...page.querySelectorAll("div")].findLast((tab) => tab.textContent.endsWith(title))
                .click();
            await pause();
        };
        while (!page.body.textContent.includes("Sandwich")) await pause();
        await show("Sandwich");
        while (page.querySelectorAll("tr").length < 2) await pause();
        const rows = [...page.querySelectorAll("tr")].map((row) =>
            [...row.cells].map((cell) => cell.textContent));
        await show("Time Order");
        return rows;
    """,
        f"speedscope-{name}",
    )
    found = Counter()
    for total, own, label in table[1:]:
        # speedscope adds a call's arguments to its name.
        found[label.removesuffix(' {"args":"count=64"}')] = tuple(
            float(match[1]) if (match := re.match(rf"([\d.]+){unit}", cell)) else 0
            for cell in (total, own)
        )
    expected = {"vfs_read": (60, 4), "lookup": (41, 16), "copy": (35, 35), "tick": (5, 5)}
    assert {label: found[label] for label in expected} == expected, table
