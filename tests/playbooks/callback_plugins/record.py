"""Write each task's result to a file, for tests to read."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record"

    def v2_runner_on_ok(self, result, failed=False):
        recorded = {key: value for key, value in result.result.items() if not key.startswith("_ansible")}
        with open(os.environ["RECORD"], "a") as file:
            print(json.dumps({**recorded, "failed": failed}, default=lambda value: value.event.msg), file=file)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self.v2_runner_on_ok(result, failed=True)
