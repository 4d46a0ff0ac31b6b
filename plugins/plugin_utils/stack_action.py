"""What the action plugins of stacks share: reading templates on the controller, and packaging the files they name."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import IO, Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleFileNotFound

from ..module_utils._cloudformation.packaging.archives import Exclusions
from ..module_utils._cloudformation.packaging.project import Project
from ..module_utils._engine.model.resource import Result
from ..module_utils._engine.output import TaskOutput
from ..module_utils._kinds.stacks import STACK
from ..module_utils._task import options
from ..module_utils._values.errors import TaskError
from ..module_utils._values.inputs import require_known
from . import run_memory
from .controller import ControllerAction

CONTENTS_NEEDED = "contents_needed"


class StackAction(ControllerAction):
    """A task's stacks are known by their position. That of cloudformation_stack has 0."""

    # A template can name any export, any SSM parameter, and any stack whose output it reads.
    _projects: dict[int, Project]
    # The keys of the archives and files that are to be built and transferred.
    _needed: set[str]
    _approved_plan: str | None

    def attempt(self, task_vars: dict[str, Any]) -> tuple[Result, TaskOutput]:
        """Archives are built and transferred only after an attempt has found that the bucket lacks them."""
        self._projects, self._needed = {}, set()
        self._approved_plan = self.approved_plan_path(task_vars)
        while True:
            result, output = super().attempt(task_vars)
            needed = self.take_needed(result)
            if needed <= self._needed or result.get("changed"):
                return result, output
            self._needed |= needed

    def take_needed(self, result: Result) -> set[str]:
        """Take out of a result the keys whose content the attempt has lacked."""
        return set(result.pop(CONTENTS_NEEDED, ()))

    def keys_of(self, position: int) -> Collection[str]:
        """Return the keys of all that one stack's template names."""
        return self._projects[position].keys if position in self._projects else ()

    def with_template_read(
        self, stack: dict[str, Any], position: int = 0, default_parameters: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """Return a stack's options and its files. The template travels as template_body, wherever the module runs."""
        stack = {name: value for name, value in stack.items() if value is not None}
        clashing = {"template_body", "template_url"} & set(stack)
        if "template" not in stack or clashing or stack.get("state") == "absent":
            return stack, {}
        name = str(stack.pop("template"))
        if position not in self._projects:
            scratch = self.scratch / str(position)
            scratch.mkdir(exist_ok=True)
            parameters = {**(default_parameters or {}), **_validated("template_parameters", stack)}
            self._projects[position] = Project(
                self._find(name), scratch, self._open, self._exclusions(stack), parameters
            )
        project = self._projects[position]
        if project.first_path and not stack.get("template_bucket"):
            raise TaskError(
                f"template: {project.first_path} is a local path. "
                "Set template_bucket to an S3 bucket that it can be uploaded to."
            )
        if not self._task.check_mode:
            require_known("template", project.template_texts)
        # A detached task gets no second attempt.
        files = project.files([key for key in project.keys if self._task.async_val or key in self._needed])
        return {**stack, "template_body": project.text}, files

    def _exclusions(self, stack: dict[str, Any]) -> Exclusions:
        patterns = _validated("package_exclude", stack)
        if negated := [pattern for pattern in patterns if not pattern or pattern.startswith("!")]:
            raise TaskError(f"package_exclude has {negated[0]!r}. A pattern cannot be empty, or start with !.")
        own = [
            *run_memory.ReportSettings.files,
            run_memory.DIRECTORY.parent,
            self._approved_plan,
            constants.DEFAULT_LOG_PATH,  # type: ignore[attr-defined]
        ]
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


def _validated(name: str, stack: dict[str, Any]) -> Any:
    """Return one of a stack's options as the module will get it."""
    given = {name: stack[name]} if name in stack else {}
    return options.validated(name, {name: STACK.options[name]}, given)[name]
