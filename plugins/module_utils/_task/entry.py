"""A module's options and logic, in the form that both the module and the action plugin run."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from .._aws import sdk
from .._aws.settings import parse_linked_accounts, parse_settings
from .._engine.context import TaskAws, TaskContext
from .._engine.journal.announcements import conclude
from .._engine.journal.lines import JournalCopy, JournalError
from .._engine.journal.store import Journal
from .._engine.model.approval import Approval
from .._engine.model.findings import Findings, Proposal, TaskEffects
from .._engine.model.mode import Mode
from .._engine.model.plan import JudgedPlan
from .._engine.model.resource import Resource, Result
from .._engine.model.view import Fact
from .._engine.output import TaskOutput
from .._engine.run import converge
from .._kinds.registry import KINDS
from .._policy.language.document import serialize
from .._policy.model.trusted import Trusted
from .._policy.options import parse_policy
from .._values import processes
from .._values.clock import SYSTEM_CLOCK, Clock, Stopped, stop_with_run
from .._values.errors import TaskError
from .._values.inputs import Options, Spec, require_known, require_usable_text
from .._values.parallel import Once
from .._values.secrets import mask, withhold
from .._values.time_limit import TimeLimit
from .guards import parse_guards
from .options import ASSUME_ROLE, CONNECTION, RULES, validated

if TYPE_CHECKING:
    from .._approval.record import Record

Logic = Callable[[Options, TaskAws, Mode], Result]

# The hidden argument that carries a TaskInput to a module, and the key under which its TaskOutput comes back.
SIDE_CHANNEL = "_steady_aws"
# These import all the rest.
_OF_A_REVIEW = (
    *("_access.judge", "_access.paths.review", "_approval.recording", "_policy.lint", "_resource_policies.registry"),
    *("_engine.render.access", "_engine.render.records", "_engine.render.review", "_engine.review.guarding"),
    *("_engine.secrets.discretion", "_engine.secrets.masking", "_engine.secrets.privacy"),
)


class TaskInput(TypedDict, total=False):
    """What a task is told about the playbook run, beside its options. It travels as JSON."""

    check: bool
    diff: bool
    no_log: bool
    # The task's timeout in seconds, and when it began to count.
    timeout: int
    started: float
    # The id of ansible-playbook's process, for a task on the same machine. One on another watches its connection.
    playbook_pid: int
    is_remote: bool
    # Tells this attempt of the task from all others.
    attempt: str
    # The same for all the tasks and loop items that can trust one listing of the account.
    span: str
    # The directory of the run's journal or, for a module that cannot reach it, a copy of it.
    journal: str
    journal_copy: JournalCopy
    # See TaskContext.
    reads_predictions: bool
    leaves_predictions: bool
    # Whether the run writes a report.
    reported: bool
    # The path of the approved plan's index, and what tells that plan from others.
    approved_index: str
    approved_id: str
    # Whether nothing may be written without one.
    requires_plan: bool
    # The guards that the task inherits, each with its name for messages.
    guards: list[tuple[str, Any]]
    # The paths of the controller's files that the task needs, by name.
    files: dict[str, str]
    # Whether anybody will pick up a module's TaskOutput.
    wants_output: bool


def converging(resource: Callable[[Options], Resource[Any]]) -> Logic:
    """Return the logic of a module that manages the one resource which `resource` makes of its options."""
    return lambda options, aws, mode: converge(resource(options), aws, mode)


class EntryPoint:
    """A module's logic and options. `rules` are Ansible's checks between options, such as mutually_exclusive.

    The module's action plugin normally calls `run` on the controller. Its `main` runs only where that cannot be done.
    """

    def __init__(self, logic: Logic, options: Spec, rules: Mapping[str, Any] | None = None) -> None:
        self.logic, self.options, self.rules = logic, options, rules or {}
        self.argument_spec = {**CONNECTION, **RULES, **options}

    def run(
        self,
        options: Options,
        task_input: TaskInput,
        say: Callable[[str], None] = lambda line: None,
        clock: Clock = SYSTEM_CLOCK,
        memory: Once[Any] | None = None,
    ) -> tuple[Result, TaskOutput]:
        """Run on validated options. Whatever a user can cause comes back as a failed result.

        `memory` is the same for all the loop items that one process runs.
        """
        secrets = tuple(filter(None, (options["secret_key"], options["session_token"])))
        output: TaskOutput = {}
        time_limit = TimeLimit(task_input.get("timeout", 0), task_input.get("started"))
        journal = Journal(
            Path(task_input["journal"]),
            task_input.get("attempt", ""),
            task_input.get("no_log", False),
            task_input.get("span", ""),
            memory,
        )
        task = TaskContext(
            journal,
            options["propagation_timeout"],
            output,
            reads_predictions=task_input.get("reads_predictions", False),
            leaves_predictions=task_input.get("leaves_predictions", False),
        )
        stop_with_run(partial(_run_has_ended, task_input))
        try:
            if "journal_copy" in task_input:
                journal.merge(task_input["journal_copy"], clock.now())
            with time_limit.enforced():
                sdk.require(sys.executable)
                self._check_texts(options, real_run=not task_input.get("check"))
                guards, guard_warnings = parse_guards(
                    [*task_input.get("guards", ()), ("guard", options["guard"])], clock.now()
                )
                task.warnings.extend(guard_warnings)
                mode = Mode(
                    check=task_input.get("check", False),
                    diff=task_input.get("diff", False),
                    reported=task_input.get("reported", False),
                    approved=_approval(task_input),
                    requires_plan=task_input.get("requires_plan", False),
                    recorder=_record,
                    kinds=KINDS,
                    guards=guards,
                    secrets=secrets,
                    time_limit=time_limit,
                )
                mode = replace(mode, judge=_judge) if mode.needs_policies else mode
                task = replace(task, linked_roles=parse_linked_accounts(options["linked_accounts"] or []))
                aws = _client(options, task, lambda line: say(mask(line, secrets)), clock)
                result = self.logic({**options, "files": task_input.get("files", {})}, aws, mode)
                if mode.reported:
                    from .._engine.render.records import task_permissions

                    output.setdefault("permissions", []).extend(task_permissions(aws, mode))
                    output["guards"] = [line for guard in mode.guards for line in guard.in_words()]
        except TaskError as error:
            result = mask(error.result(), secrets)
        except Stopped as stopped:
            result = stopped.error.result()
        try:
            conclude(journal, is_as_announced=not (result.get("failed") or task.inexact))
        except JournalError as error:
            result = result if result.get("failed") else {**result, **error.result()}
        if "journal_copy" in task_input:
            output["journal"] = journal.additions(clock.now())
        result["warnings"] = list(dict.fromkeys([*result.get("warnings", ()), *task.warnings]))
        if task_input.get("reported"):
            output["warnings"] = withhold(result["warnings"], secrets)
        return {"changed": False, **withhold(result, secrets)}, output

    def _check_texts(self, options: Options, real_run: bool) -> None:
        for name in self.argument_spec:
            require_usable_text(name, options[name])
            if real_run:
                require_known(name, options[name])


def preload_review() -> None:
    """Import what a task loads only once it has to judge a change, so that forked workers inherit it."""
    for name in _OF_A_REVIEW:
        importlib.import_module(f"..{name}", __package__)


def _run_has_ended(task_input: TaskInput) -> bool:
    if "playbook_pid" in task_input:
        return processes.has_ended(task_input["playbook_pid"])
    return task_input.get("is_remote", False) and processes.nobody_reads_output()


def _client(options: Options, task: TaskContext, say: Callable[[str], None], clock: Clock) -> TaskAws:
    if options["propagation_timeout"] < 0:
        raise TaskError("propagation_timeout cannot be negative.")
    settings = parse_settings({**options, "assume_role": _role_chain(options["assume_role"])})
    return TaskAws(settings, clock, say, task)


def _approval(task_input: TaskInput) -> Approval | None:
    if "approved_index" not in task_input:
        return None
    # Imported late, so that a run without a plan does not load it.
    from .._approval.rules import TaskApproval
    from .._resource_policies.registry import read_policy_set

    return TaskApproval(Path(task_input["approved_index"]), task_input["approved_id"], _observers, read_policy_set)


def _observers(aws: TaskAws, watched: Sequence[Sequence[Record]]) -> Sequence[Resource[Any]]:
    # This loads every kind of resource, and a run needs it only once for each account.
    from .resources import observers

    return observers(aws, watched)


def _record(judged: JudgedPlan[Any], secrets: Sequence[str], manages: Callable[[Fact], bool]) -> dict[str, Any]:
    from .._approval.recording import stored_record

    return stored_record(judged, secrets, manages)


def _judge(aws: TaskAws, proposal: Proposal, task: TaskEffects, trusted: Trusted) -> Findings:
    # This loads the solver, which a converged task does not need.
    from .._access.judge import judge
    from .._resource_policies.registry import read_policy_set

    return judge(aws, proposal, task, trusted, read_policy_set)


def _role_chain(assume_role: object) -> list[Options]:
    if assume_role is None:
        return []
    chain: list[Options] = []
    for hop in assume_role if isinstance(assume_role, list) else [assume_role]:
        if not isinstance(hop, dict):
            raise TaskError("assume_role must be a mapping with a role_arn, or a list of such mappings.")
        checked = validated("assume_role", ASSUME_ROLE, hop)
        chain.append({**checked, "policy": _session_policy(checked["policy"])})
    return chain


def _session_policy(policy: object) -> str | None:
    if policy is None:
        return None
    return serialize(parse_policy("assume_role.policy", policy, "identity"))
