"""Serve the sandbox until interrupted, or for as long as a command runs."""

import argparse
import contextlib
import shlex
import signal
import subprocess
import sys

from .server import Sandbox

parser = argparse.ArgumentParser(prog="python -m tests.sandbox", description=__doc__)
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--delay", type=float, default=3, help="seconds for which a new role is unusable")
parser.add_argument("command", nargs="*", help="runs with the sandbox's settings in its environment")
arguments = parser.parse_args()
signal.signal(signal.SIGTERM, signal.default_int_handler)

with contextlib.suppress(KeyboardInterrupt), Sandbox(arguments.port) as sandbox:
    sandbox.realism.propagation_delay = arguments.delay
    if arguments.command:
        sys.exit(subprocess.run(arguments.command, env=sandbox.environment(), check=False).returncode)
    print("# The sandbox is up. Ctrl-C stops it. In another shell:")
    print("unset AWS_PROFILE AWS_DEFAULT_PROFILE AWS_SESSION_TOKEN AWS_URL")
    for name, value in sandbox.settings().items():
        print(f"export {name}={shlex.quote(value)}", flush=True)
    signal.pause()
