"""Fixtures: the program on the host, where it only ever reads files, and guests to trace in."""

import contextlib
import os
import subprocess

import pytest

from guest import BUILD, KERNELS, TABLE, Guest, GuestError
from kernel_log import check_kernel_log

MACHINES = {
    **{series: (series, {}) for series in TABLE},
    "6.1-preempt": ("6.1", {"append": "preempt=full"}),
    "6.12-lockdown": ("6.12", {"append": "lockdown=confidentiality"}),
    "6.12-preempt": ("6.12", {"append": "preempt=full"}),
    # Under emulation the kernel ignores -smp 2,maxcpus=128. This gives the same 2 of 128 CPUs.
    "6.12-128cpus": ("6.12", {"smp": "128", "append": "maxcpus=2"}),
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


def pytest_generate_tests(metafunc):
    if "machine" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("kernels")
        metafunc.parametrize(
            "machine",
            [
                pytest.param(name, marks=pytest.mark.xdist_group(name))
                for name in (marker.args if marker else KERNELS)
            ],
        )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Run each machine's tests together, so that it boots once."""
    order = [*MACHINES, None]
    items.sort(
        key=lambda item: order.index(
            item.callspec.params.get("machine") if hasattr(item, "callspec") else None
        )
    )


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
            self.guest.run("dmesg --clear; echo contents >/tmp/file")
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
def guest(guests, machine):
    """A running guest. Any warning in its kernel's log fails the test."""
    running = guests.get(machine)
    yield running
    try:
        check_kernel_log(running)
    except (GuestError, OSError):
        guests.close()
        raise
