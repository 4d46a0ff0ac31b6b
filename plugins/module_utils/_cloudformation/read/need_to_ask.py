"""Deciding whether a question is needed, and whether one can be made.

A question is a change set that is created only to be read, and then deleted. It tells what an update would do.
"""

from __future__ import annotations

from ..._aws.client import Aws
from ..._values.unknown import has_unknown
from ..spec import StackSpec
from .request import request
from .state import StackState

QUESTION_PREFIX = "steady-aws-question"


# A run keeps its question for seconds, or for minutes where the tree is large.
_ABANDONED_AFTER = 3600


def needs_question(state: StackState, spec: StackSpec) -> bool:
    """Tell whether the plan needs a question first: to list the changes, or to decide if there are any."""
    if not state.live or state.question_result or state.question_failure or spec.execute_change_set:
        return False
    if not state.outdated:
        return bool(state.comparison.uncertainties)
    # What the review could not check by reading, the real run has to hold to the approved plan by asking.
    is_unchecked = state.changes is not None and not state.changes.is_complete
    return spec.wants_change_set or (spec.is_approved_run and is_unchecked)


def find_abandoned_questions(aws: Aws, stack: str) -> tuple[str, ...]:
    """Name the questions that killed runs have left on the stack."""
    with aws.unless_denied():
        return tuple(
            summary["ChangeSetName"]
            for summary in aws.items("cloudformation:ListChangeSets", "Summaries", StackName=stack)
            if summary["ChangeSetName"].startswith(QUESTION_PREFIX)
            and aws.clock.now() - summary["CreationTime"].timestamp() > _ABANDONED_AFTER
        )
    return ()


def reason_against_question(state: StackState, spec: StackSpec) -> str:
    """Say why no question can be made now, or return "" if one can."""
    if state.live and state.live.status == "UPDATE_ROLLBACK_FAILED":
        return "CloudFormation cannot be asked before the rollback ends"
    if state.live and state.live.is_only_predicted:
        return "CloudFormation cannot be asked before an earlier task has deployed the stack"
    if state.export_conflicts:
        return "CloudFormation would refuse the update"
    # A question can do without a service role that is not known yet.
    inputs = {**request(state, spec), "RoleARN": ""}
    if state.source.missing or has_unknown(inputs):
        return "the template or a value is not there yet"
    return ""
