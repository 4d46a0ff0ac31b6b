from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError, AnsibleFileNotFound

from ..module_utils._cloudformation.template.syntax import MAX_SIZE
from ..module_utils._errors import TaskError
from ..modules.cloudformation_stack import ENTRY
from ..plugin_utils.controller import ControllerAction


class ActionModule(ControllerAction, entry=ENTRY, services=("cloudformation",)):
    def arguments(self) -> dict[str, Any]:
        """The template file is on the controller, wherever the module runs, so it travels as template_body."""
        arguments = {name: value for name, value in super().arguments().items() if value is not None}
        clashing = {"template_body", "template_url"} & set(arguments)
        if "template" in arguments and not clashing and arguments.get("state") != "absent":
            arguments["template_body"] = self._read(str(arguments.pop("template")))
        return arguments

    def _read(self, name: str) -> str:
        try:
            path = self._loader.get_real_file(self._find_needle("files", name))  # type: ignore[no-untyped-call]
        except AnsibleFileNotFound:
            places = " or ".join(dict.fromkeys(self._task.get_search_path()))
            raise TaskError(f"template: there is no {name} in {places}, nor in files/ there.") from None
        except AnsibleError as error:
            raise TaskError(f"template: {error.message}") from None
        try:
            with open(path, encoding="utf-8") as file:
                return file.read(MAX_SIZE + 1)
        except (OSError, UnicodeError) as error:
            raise TaskError(f"template: cannot read {name} as UTF-8: {error}.") from None
        finally:
            # Removes the decrypted copy of a vaulted file.
            self._loader.cleanup_tmp_file(path)
