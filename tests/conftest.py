"""Fixtures: the program on the host, where it only ever reads files, and guests to trace in."""

import contextlib
import os
import subprocess

import pytest

from guest import BUILD, KERNELS, TABLE, Guest, GuestError
from kernel_log import check_kernel_log

NO_MACHINE = "nowhere"  # of a test that is not part of this run
MACHINES = {
    **{series: (series, {}) for series in TABLE},
    "6.1-preempt": ("6.1", {"append": "preempt=full"}),
    "6.12-lockdown": ("6.12", {"append": "lockdown=confidentiality"}),
    "6.12-preempt": ("6.12", {"append": "preempt=full"}),
    # Under emulation the kernel ignores -smp 2,maxcpus=128. This gives the same 2 of 128 CPUs.
    "6.12-128cpus": ("6.12", {"smp": "128", "append": "maxcpus=2"}),
    "6.12-stuffed": (
        "6.12",
        {"cpu": "Skylake-Server,check=off", "append": "spectre_v2=retpoline retbleed=stuff"},
    ),
}


@pytest.fixture
def bpfgraph():
    """Runs the sanitized build on the host. Never give it anything to trace live."""

    def run(*args, status=0, stdin=None, text=True, **options):
        result = subprocess.run(
            [BUILD / "sanitized/bpfgraph", *map(str, args)],
            input=stdin,
            capture_output=True,
            env={**os.environ, "ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"},
            timeout=120,
            **({"encoding": "utf-8"} if text else {}),
            **options,
        )
        assert result.returncode == status, result.stderr
        return result

    return run


def pytest_addoption(parser):
    parser.addoption("--all-kernels", action="store_true", help="not only the main ones")


def machines_for(test, everywhere):
    def offers(name):
        kernel = TABLE[MACHINES[name][0]]
        traits = {"dwarf": kernel.dwarf == "yes", "debian": kernel.flavour != "built"}
        return {*kernel.gives.split(), *filter(traits.get, traits)}

    listed = test.get_closest_marker("kernels")
    names = list(listed.args if listed else TABLE if everywhere else KERNELS)
    for marker in test.iter_markers("also"):
        names += marker.args * (everywhere or not marker.kwargs.get("when_all"))
    if test.get_closest_marker("only_with_all_kernels") and not everywhere:
        return []
    needs = {word for marker in test.iter_markers("needs") for word in marker.args}
    return [name for name in dict.fromkeys(names) if needs <= offers(name)]


def pytest_generate_tests(metafunc):
    if "machine" in metafunc.fixturenames:
        names = machines_for(metafunc.definition, metafunc.config.getoption("all_kernels"))
        groups = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
        metafunc.parametrize("machine", groups or [NO_MACHINE])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Run each machine's tests together, so that it boots once."""
    order = [*MACHINES, None]

    def machine_of(item):
        return item.callspec.params.get("machine") if hasattr(item, "callspec") else None

    items[:] = [item for item in items if machine_of(item) != NO_MACHINE]
    items.sort(key=lambda item: order.index(machine_of(item)))


def pytest_terminal_summary(terminalreporter):
    """Debian's kernels change, so a new failure may be theirs."""
    reports = (report for group in terminalreporter.stats.values() for report in group)
    used = {pair for report in reports for pair in getattr(report, "user_properties", ())}
    for machine, release in sorted(used):
        terminalreporter.write_line(f"{machine} was Linux {release}")


class OneGuest:
    """Keeps at most one guest running."""

    def __init__(self):
        self.stack = contextlib.ExitStack()
        self.name = self.guest = None

    def get(self, name):
        if name != self.name:
            self.close()
            series, options = MACHINES[name]
            self.guest = self.stack.enter_context(Guest(series, **options))
            script = "dmesg --clear; echo contents >/tmp/file; uname -rv"
            self.guest.version = self.guest.run(script).out.strip()
            self.name = name
        return self.guest

    def close(self):
        self.name = None
        self.stack.close()


@pytest.fixture(scope="session")
def guests():
    with contextlib.closing(OneGuest()) as holder:
        yield holder


@pytest.fixture
def guest(guests, machine, record_property):
    """A running guest. Any warning in its kernel's log fails the test."""
    running = guests.get(machine)
    record_property(machine, running.version)
    yield running
    try:
        check_kernel_log(running)
    except (GuestError, OSError):
        guests.close()
        raise
