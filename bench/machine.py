"""Writes the same resources three times: as manifests, a playbook and a pyinfra deploy.

They are 200 of all sorts, or with the argument `fleet` 50 paths and lines for each machine.
"""

import json
import sys
from pathlib import Path
from typing import Any

Spec = dict[str, Any]

IS_FLEET = sys.argv[1:] == ["fleet"]


def some(alone: int, in_a_fleet: int) -> range:
    return range(in_a_fleet if IS_FLEET else alone)


PACKAGES = [f"b-{n}" for n in some(40, 0)]
GROUPS = [f"b-group{n}" for n in some(10, 0)]
USERS = [f"b-user{n}" for n in some(20, 0)]
DIRECTORIES = [f"/srv/b/{n}" for n in some(20, 10)]
FILES = {f"/srv/b/{n % len(DIRECTORIES)}/{n}.conf": f"file {n}\n" for n in some(60, 30)}
LINKS = {f"/srv/b/link{n}": f"/srv/b/{n}" for n in some(10, 5)}
LINES = {f"^key{n} ": f"key{n} on" for n in some(20, 5)}
UNITS = [f"b-idle@{n}.service" for n in some(20, 0)]
PLACE = {"machines": "all"} if IS_FLEET else {}
SHARED = "/srv/b/shared.conf"


def manifests() -> list[Spec]:
    kinds: dict[str, list[Spec]] = {
        "Package": [{"name": it} for it in PACKAGES],
        "Group": [{"name": it} for it in GROUPS],
        "User": [{"name": it, "shell": "/bin/bash"} for it in USERS],
        "Directory": [{"path": it, "mode": "0755"} for it in DIRECTORIES],
        "File": [
            {"path": it, "content": text, "mode": "0644"} for it, text in FILES.items()
        ],
        "Symlink": [{"path": it, "target": target} for it, target in LINKS.items()],
        "FileLine": [
            {"path": SHARED, "match": it, "line": line} for it, line in LINES.items()
        ],
        "Unit": [{"name": it, "state": "running", "enabled": True} for it in UNITS],
    }
    return [
        {
            "apiVersion": "delonix.io/v1",
            "kind": kind,
            "metadata": {"name": f"r{n}", **PLACE},
            "spec": spec,
        }
        for kind, specs in kinds.items()
        for n, spec in enumerate(specs)
    ]


def playbook() -> list[Spec]:
    tasks: list[Spec] = [{"apt": {"name": PACKAGES}}] if PACKAGES else []
    tasks += [{"group": {"name": it}} for it in GROUPS]
    tasks += [{"user": {"name": it, "shell": "/bin/bash"}} for it in USERS]
    tasks += [
        {"file": {"path": it, "state": "directory", "mode": "0755"}}
        for it in DIRECTORIES
    ]
    tasks += [
        {"copy": {"dest": it, "content": text, "mode": "0644"}}
        for it, text in FILES.items()
    ]
    tasks += [
        {"file": {"path": it, "src": to, "state": "link"}} for it, to in LINKS.items()
    ]
    tasks += [
        {"lineinfile": {"path": SHARED, "regexp": it, "line": to}}
        for it, to in LINES.items()
    ]
    tasks += [
        {"systemd_service": {"name": it, "state": "started", "enabled": True}}
        for it in UNITS
    ]
    return [{"hosts": "all", "gather_facts": False, "tasks": tasks}]


def deploy() -> list[str]:
    return [
        "from io import StringIO",
        "from pyinfra.operations import apt, files, server, systemd",
        f"apt.packages({PACKAGES})" if PACKAGES else "",
        *(f"server.group({it!r})" for it in GROUPS),
        *(f"server.user({it!r}, shell='/bin/bash', ensure_home=False)" for it in USERS),
        *(f"files.directory({it!r}, mode='755')" for it in DIRECTORIES),
        *(
            f"files.put(StringIO({text!r}), {it!r}, mode='644')"
            for it, text in FILES.items()
        ),
        *(f"files.link({it!r}, {target!r})" for it, target in LINKS.items()),
        *(
            f"files.line({SHARED!r}, {it + '.*'!r}, replace={to!r})"
            for it, to in LINES.items()
        ),
        *(f"systemd.service({it!r}, running=True, enabled=True)" for it in UNITS),
    ]


if __name__ == "__main__":
    Path("ours/site.yaml").write_text(
        "".join(f"---\n{json.dumps(it)}\n" for it in manifests())
    )
    Path("playbook.yaml").write_text(json.dumps(playbook()))
    Path("deploy.py").write_text("\n".join(deploy()) + "\n")
