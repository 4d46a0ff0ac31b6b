"""Running an entry as an ordinary Ansible module."""

from __future__ import annotations

import gc
from typing import Any, NoReturn

from ansible.module_utils.basic import AnsibleModule

from .entry import SIDE_CHANNEL, EntryPoint, TaskInput


class _DiscreetModule(AnsibleModule):
    """Neither logs nor returns its arguments. Which stack parameters are secret is not known until it has run."""

    def _load_params(self) -> None:
        super()._load_params()  # type: ignore[no-untyped-call]
        self.task_input: TaskInput = self.params.pop(SIDE_CHANNEL, {})

    def log(self, msg: Any, log_args: Any = None) -> None:
        pass

    def exit_json(self, **result: Any) -> NoReturn:
        super().exit_json(invocation={}, **result)

    def fail_json(self, msg: str, **result: Any) -> NoReturn:
        super().fail_json(msg, invocation={}, **result)


def run_module(entry: EntryPoint) -> NoReturn:
    module = _DiscreetModule(entry.argument_spec, supports_check_mode=True, **entry.rules)  # type: ignore[no-untyped-call]
    task_input: TaskInput = {**module.task_input, "check": module.check_mode, "diff": module._diff}
    if "journal" not in task_input:
        task_input["journal"] = module.tmpdir
    result, output = entry.run(module.params, task_input)
    # The entry has withheld the credentials. Ansible would put asterisks inside the data.
    module.no_log_values.clear()
    for warning in result.pop("warnings"):
        module.warn("A task with no_log has a warning." if module.no_log else warning)
    if output and module.task_input.get("wants_output"):
        result[SIDE_CHANNEL] = output
    gc.freeze()
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
