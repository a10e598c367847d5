"""Real runc containers for the guest tests."""

import json

from helpers import run

HOSTILE = 'q"uo\\te */ x:1\x1b[31m'
HOSTILE_SHOWN = HOSTILE.replace("\x1b", "?")


def bind(path):
    return {"destination": path, "type": "bind", "source": path, "options": ["rbind", "ro"]}


def bundle(guest, name, command, *, capabilities=(), mounts=(), own_pids=True, cgroup=None):
    """Write /share/NAME/config.json. The guest's programs serve as the image."""
    held = [f"CAP_{capability}" for capability in capabilities]
    spaces = ["mount", "ipc", "uts", "cgroup"] + ["pid"] * own_pids
    spec = {
        "ociVersion": "1.0.2",
        "root": {"path": "/tmp/rootfs", "readonly": True},
        "process": {
            "args": ["sh", "-c", command],
            "cwd": "/",
            "env": ["PATH=/build:/build/tests:/usr/bin"],
            "user": {"uid": 0, "gid": 0},
            "noNewPrivileges": True,
            "capabilities": {kind: held for kind in ("bounding", "effective", "permitted")},
        },
        "mounts": [
            {"destination": "/proc", "type": "proc", "source": "proc"},
            {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
            {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
            {"destination": "/pipes", "type": "bind", "source": "/tmp/pipes", "options": ["bind"]},
            *map(bind, ["/usr", "/build", *mounts]),
        ],
        "linux": {"namespaces": [{"type": space} for space in spaces]},
    }
    if cgroup:
        spec["linux"]["cgroupsPath"] = cgroup
    (guest.share / name).mkdir(exist_ok=True)
    (guest.share / name / "config.json").write_text(json.dumps(spec))
    return f"""
        mkdir -p /tmp/rootfs /tmp/pipes
        for folder in bin lib lib64; do ln -sfn usr/$folder /tmp/rootfs/$folder; done
        runc run --no-pivot -b /share/{name}"""


def start(guest, *names):
    """Start containers that each run the lines which inside() sends them."""
    script = "set -e"
    for name in names:
        serve = f"while read line </pipes/{name}; do eval $line; echo >/pipes/{name}.done; done"
        script += f"""
            mkdir -p /tmp/pipes; rm -f /tmp/pipes/{name}*; mkfifo /tmp/pipes/{name}{{,.done}}
            {bundle(guest, name, serve)} -d {name} >/tmp/{name}.log 2>&1 ||
                {{ cat /tmp/{name}.log >&2; exit 1; }}
        """
    run(guest, script)


def inside(name, command):
    return f"echo '{command}' >/tmp/pipes/{name}; read </tmp/pipes/{name}.done"


def in_cgroup(path, command):
    return f"(mkdir -p {path}; echo $BASHPID >{path}/cgroup.procs; exec {command})"
