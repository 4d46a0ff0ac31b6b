"""What the engine needs from a resource."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple

from ..._values.errors import TaskError
from ..._values.inputs import Options
from ..context import TaskAws
from ..output import ResourceRecord
from .effect import Effect
from .kinds import Address, ResourceKind
from .plan import JudgedPlan, Lagging, Plan, State
from .resource_drift import DetectedDrift
from .secrets import Secrets
from .view import Fact, Place, View, value_of

Result = dict[str, Any]


class Wait(NamedTuple):
    """The options wait, wait_timeout and settle_time."""

    enabled: bool
    timeout: int
    settle_time: int


def parse_wait(options: Options) -> Wait:
    wait = Wait(options["wait"], options["wait_timeout"], options.get("settle_time", 0))
    if min(wait.timeout, wait.settle_time) < 0:
        raise TaskError("wait_timeout and settle_time cannot be negative.")
    return wait


class Watched(NamedTuple):
    """One resource of an approved plan, which is to be compared with AWS before the run's first write."""

    kind: ResourceKind
    name: str
    # What the resource's `scope` has returned in the review.
    scope: Mapping[str, Any]
    # All the states that the plan knows it in.
    states: Sequence[View]
    # Serves all the watched resources that can share a read, from one listing of the account if that is cheaper.
    shared_reader: Any

    def has(self, section: str) -> bool:
        return any(section in state for state in self.states)

    def first_value(self, fact: Fact) -> Any:
        return next(filter(None, (value_of(state, fact) for state in self.states)), None)

    def options(self, **given: Any) -> Options:
        """Return the kind's options with their defaults, which leave everything alone."""
        defaults = {name: option.get("default") for name, option in self.kind.options.items()}
        return {**defaults, "ignore_tags": self.scope.get("ignore_tags"), **given}


class Resource(ABC, Generic[State]):
    """One thing in AWS, and what the task wants of it. It holds no state of the run.

    The engine calls `read` and then `plan`. It applies the plan's calls, reads until they show, and calls `report`.
    A new kind needs the abstract methods, and mostly `manages` and `locate`. The rest are for the few that differ.
    """

    kind: ClassVar[ResourceKind]
    # The name as the task spells it.
    name: str
    # Empty where it is the task's.
    region = ""
    wait: Wait
    # The request parameters that name it, such as RoleName.
    named_by: Mapping[str, Any]
    # Whether the task asks for drift detection.
    detects_drift = False
    # Whether its write also rewrites what belongs to other tasks, and so must never rest on an outdated read.
    is_shared = False
    # Errors of `read` that mean that AWS's replicas disagree for now.
    lagging_reads: ClassVar[tuple[Lagging, ...]] = ()

    @cached_property
    def address(self) -> Address:
        """Its address as far as the options give it, which is without the account."""
        return self.kind.address(self.name)._replace(region=self.region)

    @cached_property
    def title(self) -> str:
        return self.kind.title(self.name)

    def with_region(self, text: str) -> str:
        """Return its name or title so that it cannot be taken for a namesake in another of the task's regions."""
        return f"{text} in {self.region}" if self.region else text

    # Every kind has these:

    @abstractmethod
    def read(self, aws: TaskAws) -> State:
        """Fetch all that `plan` needs. `aws` refuses writes."""

    @abstractmethod
    def plan(self, current: State) -> Plan[State]:
        """Decide the writes, or raise TaskError for what cannot converge. Makes no call."""

    @abstractmethod
    def view(self, state: State) -> View:
        """Return the facts that the task manages. They hold no secret."""

    @abstractmethod
    def effects(self, before: State, after: State) -> Iterable[Effect]:
        """Return what this change does, for the judge and for later tasks.

        `read` must give `after` back from these, through `net_effect_at`.
        """

    @abstractmethod
    def report(self, aws: TaskAws, state: State, changed: bool) -> Result:
        """Return the resource's own keys of the result, and any `warnings`."""

    @classmethod
    @abstractmethod
    def observing(cls, watched: Watched) -> Resource[State]:
        """Return a resource that wants nothing, and that reads and views what an approved plan has of this one."""

    # Most kinds have these:

    def manages(self, fact: Fact) -> bool:
        """Tell whether the task says what this fact of the view is to be. A plan shows the values of no others."""
        return True

    def managed_holdings(self) -> Mapping[str, Sequence[str]]:
        """Name, by type, the policies and groups of a principal that the task decides on. The rest is unmanaged."""
        return {}

    def locate(self, state: State) -> Address:
        """Return the address with all that `state` adds to it, such as the account."""
        return self.address

    def scope(self) -> Mapping[str, Any]:
        """Return what it takes to read the same view without the task. The plan stores it, so it has no secret."""
        return {}

    def check_references(self, aws: TaskAws, before: State, after: State) -> Iterable[str]:
        """Look up what the plan newly refers to, and return warnings. Raise TaskError for what can never exist.

        Called only in a check, for a plan with calls. A real run hears of these from AWS.
        """
        return ()

    # For a kind that holds or names others, as a role does its instance profiles:

    def parts(self) -> Iterable[Address]:
        """Return the addresses of what its view holds beside itself, such as a role's instance profiles."""
        return ()

    def also_names(self) -> Iterable[Mapping[str, Any]]:
        """Return request parameters, like `named_by`, for other things on which a later change can make a call."""
        return ()

    def read_back(self, aws: TaskAws, judged: JudgedPlan[State], written: Collection[Place]) -> State:
        """Read the places of the view that have been written. All else may be taken from the plan's start."""
        return self.read(aws)

    # For a policy that has several owners:

    def is_overwritten(self, stale: Collection[Fact]) -> bool:
        """Tell whether a read in which just these facts lack the task's writes shows that another writer got in.

        The task then plans and writes again. Otherwise the read is taken to lag, and is repeated.
        """
        return False

    # For stacks:

    def secrets(self, state: State | None) -> Secrets:
        """Return what is secret. `state` is None until a read has succeeded."""
        return Secrets()

    def alternative_effects(self, before: State) -> Iterable[Sequence[Effect]]:
        """Return each other set of effects that the plan may turn out to have. The judge has to pass them all."""
        return ()

    def held_names(self, state: State) -> Iterable[str]:
        """Return the names or ids of the resources that this one holds, as a stack does."""
        return ()

    def for_the_page(self, before: State, after: State) -> ResourceRecord:
        """Return further keys for the report's record of a plan with calls."""
        return {}

    def detect_drift(self, aws: TaskAws, state: State) -> DetectedDrift | None:
        """Compare the resources that this one holds with AWS. Called last, and only if `detects_drift`."""
        return None

    def on_failure(self, state: State | None) -> Result:
        """Return keys that help to understand a failure."""
        return {}
