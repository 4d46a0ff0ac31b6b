"""Running an entry as an ordinary Ansible module."""

from __future__ import annotations

import gc
import signal
import time
from collections.abc import Mapping
from typing import Any, NoReturn

from ansible.module_utils.basic import AnsibleModule

from .._clock import Stopped
from .entry import BRIEFING, Entry


class _DiscreetModule(AnsibleModule):
    """Neither logs nor returns its arguments. Which stack parameters are secret is not known until it has run."""

    def _load_params(self) -> None:
        super()._load_params()  # type: ignore[no-untyped-call]
        self.briefing = self.params.pop(BRIEFING, {})

    def log(self, msg: Any, log_args: Any = None) -> None:
        pass

    def exit_json(self, **result: Any) -> NoReturn:
        super().exit_json(invocation={}, **result)

    def fail_json(self, msg: str, **result: Any) -> NoReturn:
        super().fail_json(msg, invocation={}, **result)


def run_module(entry: Entry) -> NoReturn:
    # Service models are large, and live to the end. Looking through them for garbage takes a tenth of a task's time.
    gc.set_threshold(100_000)
    module = _DiscreetModule(entry.argument_spec, supports_check_mode=True, **entry.rules)  # type: ignore[no-untyped-call]
    briefing = {**module.briefing, "check": module.check_mode, "diff": module._diff}
    try:
        _stop_at_timeout(briefing)
        result, notes = entry.run(module.params, briefing)
    except Stopped:
        module.fail_json("The task's timeout has passed.")
    # The entry has withheld the credentials. Ansible would put asterisks inside the data.
    module.no_log_values.clear()
    for warning in result.pop("warnings"):
        module.warn("A task with no_log has a warning." if module.no_log else warning)
    if notes and module.briefing.get("wants_notes"):
        result[BRIEFING] = notes
    gc.freeze()
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)


def _stop_at_timeout(briefing: Mapping[str, Any]) -> None:
    """At the task's `timeout` Ansible stops waiting for a module, but leaves it running."""

    def stop(*signal_and_frame: object) -> NoReturn:
        raise Stopped

    if timeout := briefing.get("timeout"):
        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, max(briefing.get("started", time.time()) + timeout - time.time(), 1e-6))
