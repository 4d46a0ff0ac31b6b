"""All that is known of a stack at one point of a task."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ..._aws.replies import Reply
from ..._policy.language.document import Document
from ..secrets.flow import SecretFlow
from ..spec import StackSpec
from ..storage import Upload
from ..template.model import Pins
from ..template.resolve import walk_stacks
from .change_sets import ChangeSet, changes_something
from .compare import StackComparison, Visibility
from .deployed import Deployed
from .stack import Stack
from .wanted import Wanted

if TYPE_CHECKING:
    from ..changes.resources import DeploymentChanges


@dataclass(frozen=True)
class Source:
    """How the template reaches CloudFormation."""

    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    # What template_bucket lacks. The last is the template itself where `params` has a URL of that bucket.
    uploads: tuple[Upload, ...] = ()
    # Whether S3 has no object at template_url.
    missing: bool = False
    # The SSM references that are sent with a version.
    pins: Pins = field(default_factory=Pins)
    # The values of the parameters that refer to SSM, with the versions put in.
    pinned_values: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class StackState:
    """What was read of a stack, what the task wants, and what questions and operations have added since."""

    stack: Stack | None = None
    # Whether the task found no live stack.
    new: bool = False
    # Empty unless the stack is live.
    deployed: Deployed = field(default_factory=Deployed)
    policy: Document = field(default_factory=dict)
    wanted: Wanted = field(default_factory=Wanted)
    comparison: StackComparison = field(default_factory=StackComparison)
    source: Source = field(default_factory=Source)
    # The one that the task names, or would make.
    change_set: ChangeSet | None = None
    # What that change set would deploy. A diff shows it, though the stack stays as it is.
    proposed: Deployed | None = None
    # The names of the questions that killed runs have left.
    abandoned_questions: tuple[str, ...] = ()
    # How often the question was refused because of its service role.
    role_refusals: int = 0
    # The change set that tells what would change: the question, or the one that the task executes.
    question_result: ChangeSet | None = None
    # Why a question that was needed gave no result.
    question_failure: str = ""
    # The values of the exports that decide access. They are read only for a change that is shown.
    known_imports: Mapping[str, str] = field(default_factory=dict)
    # What reading shows of the deployment or the delete. None if there is surely neither.
    changes: DeploymentChanges | None = field(default=None, compare=False, repr=False)
    # Why the deployment or the delete would fail over an export, and why it may.
    export_conflicts: tuple[str, ...] = ()
    export_risks: tuple[str, ...] = ()
    # The names of the stacks that import what it changes or removes.
    importers: tuple[str, ...] = ()
    # The events of this task's operations, oldest first.
    events: tuple[Reply, ...] = ()

    @property
    def live(self) -> Stack | None:
        """The stack, if it has been deployed."""
        return self.stack if self.stack and self.stack.live else None

    @property
    def expanded(self) -> StackState:
        """The same, with what SAM makes in place of SAM's resources."""
        return replace(self, deployed=self.deployed.expanded, wanted=self.wanted.expanded)

    def secret_flow(self, undoing: bool = False) -> SecretFlow:
        """Return where secrets go in what is being deployed or, while resources are undone, in what was."""
        if (undoing and self.live) or not (self.wanted.resolved or self.wanted.parameters):
            return replace(self.deployed, stack=self.stack).secret_flow
        return self.wanted.secret_flow

    @property
    def outdated(self) -> bool:
        """Whether the content is to be deployed. Where no question can tell, it is, and UpdateStack decides."""
        if self.new or self.comparison.differences:
            return True
        uncertainties = self.comparison.uncertainties
        if not uncertainties:
            return False
        if self.question_failure or any(uncertainty.visibility is Visibility.NEVER for uncertainty in uncertainties):
            return True
        return self.question_result is not None and changes_something(self.question_result, self.comparison)

    @property
    def adds_resources(self) -> bool:
        """Whether the wanted templates have a resource that the deployed ones lack."""
        return bool(_resource_paths(self.wanted) - _resource_paths(self.deployed))

    @property
    def undetermined(self) -> list[str]:
        """The reasons why reading could not tell whether the stack changes, and why a question could not either."""
        reasons = []
        if not self.comparison.differences:
            reasons += [uncertainty.reason for uncertainty in self.comparison.uncertainties]
        if self.question_failure:
            reasons.append(self.question_failure)
        return reasons


def as_analysed(state: StackState, spec: StackSpec) -> StackState:
    """Return the state with SAM expanded if the task asks for access or resources. The translator is slow to load."""
    return state.expanded if spec.needs_analysis else state


def _resource_paths(tree: Deployed | Wanted) -> set[str]:
    return {prefix + name for prefix, resolved in walk_stacks(tree) if resolved for name in resolved.resources}
