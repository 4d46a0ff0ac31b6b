from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleFileNotFound

from ..module_utils._cloudformation.kind import EXPORT, IMPORTS
from ..module_utils._cloudformation.packaging.archives import Exclusions
from ..module_utils._cloudformation.packaging.project import Project
from ..module_utils._engine.context import TaskOutput
from ..module_utils._engine.model.resource import Result
from ..module_utils._task.options import validated
from ..module_utils._values.errors import TaskError
from ..module_utils._values.inputs import require_known
from ..modules.cloudformation_stack import ENTRY
from ..plugin_utils import run_memory
from ..plugin_utils.controller import ControllerAction


class ActionModule(ControllerAction, entry=ENTRY, services=("cloudformation",)):
    discovers = (*ControllerAction.discovers, EXPORT, IMPORTS)
    _project: Project | None
    _needed: Collection[str]
    _approved_plan: str | None

    def attempt(self, task_vars: dict[str, Any]) -> tuple[Result, TaskOutput]:
        """Archives are built and transferred only after a first attempt has found that the bucket lacks them."""
        self._project, self._needed = None, ()
        self._approved_plan = self.approved_plan_path(task_vars)
        result, output = super().attempt(task_vars)
        self._needed = result.pop("contents_needed", ())
        if self._needed and not result.get("changed"):
            result, output = super().attempt(task_vars)
            result.pop("contents_needed", None)
        return result, output

    def prepare(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
        """The template file is on the controller, wherever the module runs, so it travels as template_body."""
        arguments = {name: value for name, value in arguments.items() if value is not None}
        clashing = {"template_body", "template_url"} & set(arguments)
        if "template" not in arguments or clashing or arguments.get("state") == "absent":
            return arguments, {}
        name = str(arguments.pop("template"))
        parameters = self._validated("template_parameters", arguments)
        project = self._project = self._project or Project(
            self._find(name), self.scratch, self._open, self._exclusions(arguments), parameters
        )
        if project.first_path and not arguments.get("template_bucket"):
            raise TaskError(
                f"template: {project.first_path} is a local path. "
                "Set template_bucket to an S3 bucket that it can be uploaded to."
            )
        if not self._task.check_mode:
            require_known("template", project.template_texts)
        # A detached task gets no second attempt.
        files = project.files(project.keys if self._task.async_val else self._needed)
        return {**arguments, "template_body": project.text}, files

    def _validated(self, name: str, arguments: dict[str, Any]) -> Any:
        """Return one option as the module will get it."""
        given = {name: arguments[name]} if name in arguments else {}
        return validated(name, {name: self.entry.options[name]}, given)[name]

    def _exclusions(self, arguments: dict[str, Any]) -> Exclusions:
        patterns = self._validated("package_exclude", arguments)
        if negated := [pattern for pattern in patterns if not pattern or pattern.startswith("!")]:
            raise TaskError(f"package_exclude has {negated[0]!r}. A pattern cannot be empty, or start with !.")
        own = [*run_memory.Report.files, run_memory.DIRECTORY.parent, self._approved_plan, constants.DEFAULT_LOG_PATH]  # type: ignore[attr-defined]
        return Exclusions(patterns, [Path(path) for path in own if path])

    def _find(self, name: str) -> Path:
        try:
            return Path(self._find_needle("files", name))  # type: ignore[no-untyped-call]
        except AnsibleFileNotFound:
            places = " or ".join(dict.fromkeys(self._task.get_search_path()))
            raise TaskError(f"template: there is no {name} in {places}, nor in files/ there.") from None

    def _open(self, path: Path) -> IO[bytes]:
        try:
            plain = self._loader.get_real_file(str(path))
        except AnsibleError as error:
            raise TaskError(f"template: {path.name}: {error.message}") from None
        try:
            return Path(plain).open("rb")
        finally:
            # Removes the decrypted copy of a vaulted file, which stays readable while it is open.
            self._loader.cleanup_tmp_file(plain)
