#!/usr/bin/python3
"""Run commands as root in a QEMU guest of a kernel of kernels/table.tsv.

The guest has no network. It sees the host's /usr read-only, build/ as /build, the kernel's DWARF
as /debug (linked from /boot) and a scratch folder as /share, where commands start. A guest of
another processor gets the /usr of tools/fetch-root, and that processor's folder of build/.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import platform
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
BUILD = TOOLS.parent / "build"
NATIVE = platform.machine().replace("aarch64", "arm64")
BOOT_TIMEOUT = 180


@dataclass(frozen=True)
class Kernel:
    """A row of kernels/table.tsv."""

    name: str
    arch: str
    series: str
    flavour: str
    dwarf: str
    role: str
    gives: str
    preempts: str
    stands_for: str


_, *ROWS = (
    line.split("\t")
    for line in (TOOLS / "kernels/table.tsv").read_text().splitlines()
    if not line.startswith("#")
)
TABLE = {row[0]: Kernel(*row) for row in ROWS}
KERNELS = tuple(name for name, kernel in TABLE.items() if kernel.role == "main")


class GuestError(Exception):
    """The guest did not boot, died or stopped answering."""


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str


def kernel_folder(series: str) -> Path:
    """Return the cached kernel of a series, fetching it first if need be."""
    return Path(subprocess.check_output([TOOLS / "fetch-kernel", series], text=True).strip())


def root_folder(arch: str) -> Path:
    """Return where the programs for a processor are, fetching them first if need be."""
    if arch == NATIVE:
        return Path("/")
    command = [str(TOOLS / "fetch-root"), arch.replace("x86_64", "amd64")]
    return Path(subprocess.check_output(command, text=True).strip())


def machine(arch: str, icount: bool, cpu: str | None) -> list[str]:
    """Return QEMU's command up to the memory, with `control` as the second serial port."""
    emulated = ["-accel", "tcg,thread=single", *(["-icount", "shift=0,sleep=off"] * icount)]
    if arch == "arm64":
        # Return addresses are signed, though not by the real cipher, which is slow to emulate.
        model = ["-M", "virt", "-cpu", cpu or "max,pauth-impdef=on,sve=off"]
        return ["qemu-system-aarch64", *model, *emulated, "-device", "pci-serial,chardev=control"]
    pc = ["qemu-system-x86_64", "-device", "isa-serial,index=1,chardev=control"]
    if icount or cpu:
        return [*pc, "-cpu", cpu or "max", *emulated]
    # Some virtual machines have a /dev/kvm that cannot run anything.
    if os.access("/dev/kvm", os.W_OK) and re.search(
        r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()
    ):
        return [*pc, "-cpu", "max", "-accel", "kvm"]
    # With a thread per CPU, QEMU 7.2 can run stale code after the kernel patches its text.
    # It emulates `rep movsb` a byte at a time, and a fifth level makes each page walk longer.
    return [*pc, "-cpu", "max,-erms,-fsrm,-la57", *emulated]


class Guest:
    """A guest that runs for as long as its `with` block.

    With `icount` it has one CPU, and its clock advances one nanosecond per instruction.
    """

    def __init__(
        self,
        series: str,
        *,
        smp: str = "2",
        append: str = "",
        icount: bool = False,
        cpu: str | None = None,
    ) -> None:
        self.series = series
        self.kernel = kernel_folder(series)
        self.release = (self.kernel / "release").read_text().strip()
        self.arch = TABLE[series].arch
        self._root = root_folder(self.arch)
        self._machine = [*machine(self.arch, icount, cpu), "-smp", "1" if icount else smp]
        self._append = append
        self._cleanup = contextlib.ExitStack()
        self._dir = Path(
            self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bpfgraph-"))
        )
        self.share = self._dir / "share"
        self._jobs = 0

    def __enter__(self) -> Guest:
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self._cleanup)
            self._boot()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run(self, script: str, timeout: float = 300) -> Result:
        """Run a bash script and wait for it."""
        self._jobs += 1
        job = self.share / ".jobs" / str(self._jobs)
        job.mkdir(parents=True)
        (job / "script").write_text(script + "\n")
        self._control.sendall(f"{self._jobs}\n".encode())
        status = int(self._answer(timeout))
        out, err = ((job / name).read_text(errors="backslashreplace") for name in ("out", "err"))
        shutil.rmtree(job)
        return Result(status, out, err)

    def _answer(self, timeout: float) -> str:
        self._control.settimeout(timeout)
        line = b""
        try:
            while not line.endswith(b"\n"):
                byte = self._control.recv(1)
                if not byte:
                    raise ConnectionError("QEMU ended")
                line += byte
        except OSError as error:
            self._control.close()
            log = (self._dir / "log").read_text(errors="replace")
            raise GuestError(
                f"Linux {self.release}: {error}; its console:\n{log[-8000:]}"
            ) from None
        return line.decode()

    def _start(self, argv: list[str], inherit: list[socket.socket]) -> None:
        with open(self._dir / "log", "ab") as log:
            process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *argv],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[end.fileno() for end in inherit],
            )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        for end in inherit:
            end.close()

    def _export(self, tag: str, folder: Path, cache: str) -> list[str]:
        """Serve a folder, and return the QEMU options that connect to it."""
        path = self._dir / f"{tag}.sock"
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(path))
        listener.listen()
        # virtiofsd must be root, drop its groups and write to /run; a user namespace allows that.
        namespace = (
            [
                "unshare",
                "--map-auto",
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                'mount -t tmpfs run /run && exec "$@"',
                "sh",
            ]
            if os.geteuid()
            else []
        )
        self._start(
            [
                *namespace,
                "/usr/lib/qemu/virtiofsd",
                f"--fd={listener.fileno()}",
                "--rlimit-nofile=0",
                "-o",
                f"source={folder},cache={cache},sandbox=chroot,log_level=err",
            ],
            [listener],
        )
        return [
            "-chardev",
            f"socket,id={tag},path={path}",
            "-device",
            f"vhost-user-fs-pci,chardev={tag},tag={tag}",
        ]

    def _pack_initramfs(self) -> Path:
        root = self._dir / "root"
        shutil.copytree(self.kernel / "modules", root / "modules")
        (root / "etc").mkdir()
        if self.arch == NATIVE:
            shutil.copytree("/etc/alternatives", root / "etc/alternatives", symlinks=True)
            shutil.copy("/etc/ld.so.cache", root / "etc")
        shutil.copy(self._root / "bin/busybox", root)
        shutil.copy(TOOLS / "guest-init", root / "init")
        archive = self._dir / "initramfs"
        names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
        subprocess.run(
            ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0", "--file", archive],
            input=names,
            text=True,
            cwd=root,
            check=True,
        )
        return archive

    def _boot(self) -> None:
        self.share.mkdir()
        consoles = (
            "console=ttyAMA0 CONTROL=ttyS0"
            if self.arch == "arm64"
            else "console=ttyS0 CONTROL=ttyS1"
        )
        self._control, qemu_end = socket.socketpair()
        self._cleanup.callback(self._control.close)
        self._start(
            [
                *self._machine,
                "-m",
                "3G",
                "-nodefaults",
                "-nic",
                "none",
                "-display",
                "none",
                "-no-reboot",
                "-object",
                "memory-backend-memfd,id=ram,size=3G,share=on",
                "-numa",
                "node,memdev=ram",
                *self._export("usr", self._root / "usr", "always"),
                *self._export(
                    "build", BUILD if self.arch == NATIVE else BUILD / self.arch, "always"
                ),
                *self._export("debug", self.kernel / "debug", "always"),
                *self._export("share", self.share, "none"),
                "-serial",
                "stdio",
                "-chardev",
                f"socket,id=control,fd={qemu_end.fileno()}",
                "-kernel",
                str(self.kernel / "vmlinuz"),
                "-initrd",
                str(self._pack_initramfs()),
                "-append",
                f"{consoles} quiet panic=-1 tsc=reliable {self._append}",
            ],
            [qemu_end],
        )
        self._answer(BOOT_TIMEOUT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", choices=TABLE)
    parser.add_argument("script", help="bash commands; build/ is on the PATH")
    parser.add_argument("--smp", default="2", help="QEMU's -smp")
    parser.add_argument("--cpu", help="QEMU's -cpu")
    parser.add_argument("--append", default="", help="kernel parameters")
    parser.add_argument("--icount", action="store_true", help="make the clock count instructions")
    parser.add_argument("--timeout", type=float, default=600, help="in seconds")
    args = parser.parse_args()
    try:
        with Guest(
            args.kernel, smp=args.smp, append=args.append, icount=args.icount, cpu=args.cpu
        ) as guest:
            result = guest.run(args.script, args.timeout)
    except (GuestError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 125
    print(result.out, end="", flush=True)
    print(result.err, end="", file=sys.stderr)
    return result.status


if __name__ == "__main__":
    sys.exit(main())
