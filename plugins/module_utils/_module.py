"""Running an entry as an ordinary Ansible module."""

from __future__ import annotations

from typing import Any, NoReturn

from ansible.module_utils.basic import AnsibleModule

from ._converge.executor import Mode
from ._entry import Entry


class _DiscreetModule(AnsibleModule):
    """Neither logs nor returns its arguments. Which stack parameters are secret is not known until it has run."""

    def log(self, msg: Any, log_args: Any = None) -> None:
        pass

    def exit_json(self, **result: Any) -> NoReturn:
        super().exit_json(invocation={}, **result)

    def fail_json(self, msg: str, **result: Any) -> NoReturn:
        super().fail_json(msg, invocation={}, **result)


def run_module(entry: Entry) -> NoReturn:
    module = _DiscreetModule(entry.argument_spec, supports_check_mode=True, **entry.rules)  # type: ignore[no-untyped-call]
    result = entry.run(module.params, Mode(check=module.check_mode, diff=module._diff))
    for warning in result.pop("warnings"):
        module.warn(warning)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
