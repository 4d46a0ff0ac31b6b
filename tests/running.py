"""Running Ansible's commands against the sandbox, untouched by the settings of whoever runs them."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

BIN = Path(sys.executable).parent
COLLECTIONS = ROOT / ".build/collections"


def ansible_environment(sandbox, home, collections=COLLECTIONS, **more):
    inherited = {name: value for name, value in sandbox.environment().items() if not name.startswith("ANSIBLE_")}
    (Path(home) / "ansible.cfg").touch()
    return {
        **inherited,
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "ANSIBLE_CONFIG": f"{home}/ansible.cfg",
        "ANSIBLE_HOME": f"{home}/.ansible",
        "ANSIBLE_REMOTE_TMP": f"{home}/.ansible/tmp",
        "ANSIBLE_COLLECTIONS_PATH": str(collections),
        "ANSIBLE_LOCALHOST_WARNING": "false",
        "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
        **{name: str(value) for name, value in more.items()},
    }


def output_of(*command, status=0, **options):
    """Run a command and return all that it printed. Ansible refuses to inherit non-blocking streams."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(list(map(str, command)), **streams, text=True, check=False, **options)
    assert done.returncode == status, done.stdout
    return done.stdout
