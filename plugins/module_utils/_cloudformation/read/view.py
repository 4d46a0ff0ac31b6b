"""A stack as plain facts, for the diff and the review."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ..._aws.bucket_keys import hide_template_hash
from ..._aws.tags import TagSpec
from ..._engine.model.view import ALL_MAY_CHANGE, SETTINGS, Fact, View, value_of
from ..._values.secrets import MASK, WITHHELD
from ..._values.trees import map_keys_and_texts
from ..._values.unknown import UNKNOWN
from ..secrets.written import written_parameters
from ..template.likeness import reads_the_same
from ..template.model import for_diff
from ..template.resolve import StackTree, walk_stacks

if TYPE_CHECKING:
    from ..spec import StackSpec
    from .deployed import Deployed
    from .stack import Stack
    from .state import StackState

# The section that changes with every operation, so that a later task can recognise a stale read.
REVISION = "_moment"

_SECTIONS = {"Resources": "resource", "Outputs": "output", "Parameters": "declaration of parameter"}
_DEPLOYED = (SETTINGS, "parameter", "SSM value of", "tag")
_OTHER_SECTIONS = "template section"
TEMPLATE_SECTIONS = (*_SECTIONS.values(), _OTHER_SECTIONS)

Sections = dict[str, dict[str, Any]]


def view_stack(state: StackState, spec: StackSpec) -> View:
    """Return the stack as sections of facts. With a change set that awaits review, show what that would deploy."""
    shown = state.proposed or state.deployed
    stack = shown.stack or state.stack
    # The empty stack of a first change set is no stack yet, except to a task that deletes it.
    if stack is None or (spec.present and stack.status == "REVIEW_IN_PROGRESS"):
        return {}
    secret = {*stack.secret_names, *(parameter.name for parameter in state.wanted.parameters if parameter.secret)}
    view = deployed_view(stack, shown, secret, spec.tags)
    if spec.present and spec.policy is not None:
        view["stack policy"] = {"": state.policy} if state.policy else {}
    if spec.execute_change_set and not state.change_set and not state.new and stack.status == UNKNOWN:
        # A change set that an earlier task has yet to make may hold anything.
        for name in (*_DEPLOYED, *TEMPLATE_SECTIONS):
            view[name] = {**view.get(name, {}), **ALL_MAY_CHANGE}
    if "?" not in str(view):
        return view
    values = {parameter.name: parameter.stored for parameter in state.wanted.parameters if parameter.stored != MASK}
    return as_written(view, [{**template_sections(state.wanted), "parameter": values, "tag": spec.tags.wanted or {}}])


def deployed_view(stack: Stack, deployed: Deployed, secret: set[str], tags: TagSpec) -> Sections:
    """Return a stack's settings, parameters, tags and templates. `secret` names the parameters to withhold."""
    settings = {
        "status": None if stack.live else stack.status,
        "role_arn": stack.role_arn,
        "notification_arns": list(stack.topics),
        "rollback_triggers": sorted(stack.rollback_triggers),
        "rollback_monitoring_time": stack.monitoring_time,
    }
    view: Sections = {
        SETTINGS: {
            "termination_protection": stack.protected,
            **{name: value for name, value in settings.items() if value},
        },
        REVISION: {"": revision_of(stack)},
        "parameter": {name: WITHHELD if name in secret else value for name, value in stack.parameters.items()},
        "SSM value of": {name: WITHHELD if name in secret else value for name, value in stack.resolved.items()},
        "tag": tags.managed(stack.tags),
    }
    if deployed.resolved:
        view.update(template_sections(deployed, secret))
    return view


def revision_of(stack: Stack) -> list[str] | None:
    """Return what tells the stack's current state from all its earlier ones. A deleted stack has none."""
    return None if stack.status == "DELETE_COMPLETE" else [stack.stack_id, stack.status, str(stack.updated)]


def template_sections(stacks: StackTree, secret_names: set[str] | None = None) -> Sections:
    """Return the templates of a stack and its nested stacks as sections of a view, without secrets.

    The entries of nested stacks go by their paths, such as Child/Queue. `secret_names` are the root stack's.
    """
    sections: Sections = {name: {} for name in TEMPLATE_SECTIONS}
    for prefix, resolved in walk_stacks(stacks):
        if resolved is None:
            continue
        root_secrets = secret_names if secret_names and not prefix else ()
        for section, name, body in _entries(resolved.template.without_secrets(root_secrets)):
            # The hash in a nested template's URL could give away a NoEcho default.
            sections[section][prefix + name] = for_diff(map_keys_and_texts(body, hide_template_hash))
        # Withhold the literal values that the parent passes to this stack's NoEcho parameters.
        passed = written_parameters(sections["resource"].get(prefix.removesuffix("/")))
        for name in resolved.template.secret_names & set(passed):
            if not isinstance(passed[name], dict):
                passed[name] = WITHHELD
    return sections


def inactive_entries(stacks: StackTree) -> list[Fact]:
    """List the resources and outputs of a stack's view whose condition is false."""
    return [
        (_SECTIONS[section], prefix + name)
        for prefix, resolved in walk_stacks(stacks)
        if resolved
        for section, active in (("Resources", resolved.resources), ("Outputs", resolved.outputs))
        for name in resolved.template.entries(section)
        if name not in active
    ]


def _entries(tree: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Yield the view's section, the name and the body of each entry of a template."""
    for name, body in tree.items():
        if name in _SECTIONS:
            yield from ((_SECTIONS[name], key, entry) for key, entry in (body or {}).items())
        else:
            yield _OTHER_SECTIONS, name, body


def as_written(view: View, written: Sequence[View]) -> View:
    """Replace each fact by one of the written texts where only question marks set the two apart.

    CloudFormation reads some characters back as ?, which would otherwise show as a difference.
    """

    def spelt(fact: Fact, value: Any) -> Any:
        texts = (value_of(one, fact) for one in written) if "?" in str(value) else ()
        return next((text for text in texts if reads_the_same(text, value)), value)

    return {
        section: {name: spelt((section, name), one) for name, one in facts.items()} for section, facts in view.items()
    }
