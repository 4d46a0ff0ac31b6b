"""Starting, reaching and stopping the two emulators."""

import http.client
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .realism import HOME_ACCOUNT
from .wire import Response

_MOTO_SERVICES = ("iam", "kms", "ec2")
_HOP_HEADERS = ("connection", "content-length", "date", "expect", "host", "server", "transfer-encoding")
_STARTUP_SECONDS = 120


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Emulators:
    def __init__(self):
        self._home = tempfile.TemporaryDirectory(prefix="steady-aws-sandbox-")
        self._moto, self._ministack = free_port(), free_port()
        self._log = Path(self._home.name, "log")
        environment = {
            "HOME": self._home.name,
            "TMPDIR": self._home.name,
            "AWS_EC2_METADATA_DISABLED": "true",
            "MOTO_IAM_LOAD_MANAGED_POLICIES": "true",
            "MOTO_EC2_LOAD_DEFAULT_AMIS": "false",
            "BIND_HOST": "127.0.0.1",
            "GATEWAY_PORT": str(self._ministack),
            "IOT_MTLS_ENABLED": "0",
            "SFTP_ENABLED": "0",
            "MINISTACK_ACCOUNT_ID": HOME_ACCOUNT,
            # ministack would otherwise tidy up containers on this machine.
            "DOCKER_HOST": f"unix://{self._home.name}/no-docker",
        }
        # ministack pins botocore, so tests of other versions name the Python that has the emulators.
        python, here = os.environ.get("SANDBOX_PYTHON", sys.executable), Path(__file__).parent
        with self._log.open("w") as log:
            self._processes = [
                subprocess.Popen([python, *command], env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
                for command in ([here / "run_moto.py", str(self._moto)], [here / "run_ministack.py"])
            ]
        try:
            self._await_start()
        except BaseException:
            self.stop()
            raise

    def _await_start(self):
        deadline = time.monotonic() + _STARTUP_SECONDS
        while True:
            try:
                return self.reset()
            except ConnectionError:
                if time.monotonic() > deadline or any(process.poll() is not None for process in self._processes):
                    raise RuntimeError(f"An emulator did not start:\n{self._log.read_text()}") from None
                time.sleep(0.1)

    def reset(self):
        _send(self._moto, "POST", "/moto-api/reset")
        _send(self._ministack, "POST", "/_ministack/reset")

    def forward(self, request, account):
        headers = {name: value for name, value in request.headers.items() if name not in _HOP_HEADERS}
        headers["x-moto-account-id"] = account
        headers["authorization"] = re.sub("Credential=[^/]+", f"Credential={account}", headers.get("authorization", ""))
        port = self._moto if request.service in _MOTO_SERVICES else self._ministack
        return _send(port, request.method, request.path, request.body, headers)

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()
        self._home.cleanup()


def _send(port, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
    try:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        kept = {name: value for name, value in reply.getheaders() if name.lower() not in _HOP_HEADERS}
        return Response(reply.status, reply.read(), kept)
    finally:
        connection.close()
