"""Put entries, conditions and example requests into English.

The input is plain data in the shapes of `results`, so it can also be a result that was read back from JSON.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..._values.text import join_first, printable
from ..._values.unknown import show_unknown_names
from ..language.document import Document, listed, lower, quoted
from ..language.providers import provider_host, shared_provider
from ..language.routes import are_routes
from ..model.clauses import read_operator
from ..model.patterns import whole_account
from .levels import is_notable
from .results import UsedExemption

# A longer list of actions is summed up by access level.
MOST_ACTIONS_NAMED = 10

# Leads to the condition in an entry's cause.
ONLY_WHEN = "only when"

_MOST_NAMES = 6
_LEVEL_VERBS = {"permissions": "manage permissions", "write": "write", "read": "read", "list": "list"}
_ASSUME_ROLE_ACTIONS = ("sts:assumerole", "sts:assumerolewithwebidentity", "sts:assumerolewithsaml")
_RELATIONS = {
    "StringLike": "like ",
    "ArnLike": "like ",
    "IpAddress": "in ",
    "NumericLessThan": "below ",
    "NumericLessThanEquals": "at most ",
    "NumericGreaterThan": "above ",
    "NumericGreaterThanEquals": "at least ",
    "DateLessThan": "before ",
    "DateLessThanEquals": "at or before ",
    "DateGreaterThan": "after ",
    "DateGreaterThanEquals": "at or after ",
}


def sentence(entry: Mapping[str, Any], lost: bool = False, with_example: bool = True) -> tuple[str, str]:
    """Describe an entry as a verb and the rest of a sentence without a subject: "gains", "s3:GetObject on *"."""
    condition = entry["condition"]
    if entry["principals"] == ["*"] and not condition and are_routes(entry["actions"], entry["resources"]):
        routes = join_first(entry["resources"], len(entry["resources"]), not_listed=entry.get("more_resources", 0))
        verb, callers = ("no longer", "lets anyone call") if lost else ("is open:", "anyone may call")
        return verb, display_text(f"{callers} {routes}")
    if not entry["principals"]:
        text = _permission(entry)
    else:
        callers, condition = _callers(entry)
        if entry["resources"]:
            text = f"{_permission(entry)} to {callers}"
        elif all(lower(action) in _ASSUME_ROLE_ACTIONS for action in entry["actions"]):
            text = callers
        else:
            text = f"{callers} for {_names(entry, 'actions')}"
    if condition:
        text += f" when {condition_phrase(condition)}"
    if with_example and (details := _example_details(entry)):
        text += f", such as {details}"
    if "because" in entry:
        text += f"   ({entry['because']})"
    return _verb(entry, lost), display_text(text)


def _verb(entry: Mapping[str, Any], lost: bool) -> str:
    """Choose the verb by the kind of policy: an identity policy has no principals, a trust policy no resources."""
    if not entry["principals"]:
        return "loses" if lost else "gains"
    if not entry["resources"]:
        return "no longer trusts" if lost else "trusts"
    if entry.get("by_deny") and not entry.get("has_allow"):
        # Lifting a Deny on anyone does not let everyone in.
        return "now denies" if lost else "no longer denies"
    return "no longer grants" if lost else "grants"


def request_phrase(example: Mapping[str, Any], with_resource: bool) -> str:
    """Describe an example request, as in "s3:GetObject on * by <caller> with <key> = <value>"."""
    principal = example["principal"]
    caller = next(iter(principal.values())) if isinstance(principal, dict) else principal
    context = example["context"]
    if provider := shared_provider(caller or ""):
        caller = f"a {provider.name} token"
        context = {key.removeprefix(f"{provider.host}:"): value for key, value in context.items()}
    parts = [example["action"]]
    if with_resource:
        parts.append(f"on {example['resource']}")
    if caller:
        parts.append(f"by {caller}")
    parts.append(_context_phrase(context))
    return display_text(" ".join(filter(None, parts)))


def condition_phrase(condition: Document) -> str:
    """Describe a Condition, as in "aws:SourceIp is in 10.0.0.0/8 and aws:username is ann"."""
    tests = []
    for operator, keys in condition.items():
        tests += [_test_phrase(operator, key, values) for key, values in keys.items()]
    return " and ".join(tests)


def display_text(text: str) -> str:
    """Show each unknown value by its name, and escape control characters."""
    return printable(show_unknown_names(text))


def _permission(entry: Mapping[str, Any]) -> str:
    return f"{_names(entry, 'actions')} on {_names(entry, 'resources')}"


def _names(entry: Mapping[str, Any], key: str) -> str:
    """List the entry's "actions", "resources" or "principals", with their exceptions."""
    names = [_name(key, name) for name in entry[key]]
    if key != "actions":
        text = _series(names, more=entry.get(f"more_{key}", 0))
    else:
        text = _actions_by_level(entry) if "levels" in entry else ", ".join(names)
    if exceptions := entry.get(f"except_{key}"):
        text += f" except {_series([_name(key, name) for name in exceptions])}"
    return text


def _actions_by_level(entry: Mapping[str, Any]) -> str:
    """Sum up a long list, as in "s3:Get* and 40 more actions [12 to read in s3, sqs; 29 to list in ec2]"."""
    parts = [
        f"{one['count']:,} to {_LEVEL_VERBS[one['level']]} in "
        + join_first(one["services"], len(one["services"]), not_listed=one["more_services"])
        for one in entry["levels"]
    ]
    total = sum(one["count"] for one in entry["levels"])
    notable = [_name("actions", action) for action in entry["actions"] if is_notable(action)][:_MOST_NAMES]
    start = f"{', '.join(notable)} and {total - len(notable):,} more actions" if notable else f"{total:,} actions"
    return f"{start} [{'; '.join(parts)}]"


def _name(key: str, name: str) -> str:
    if key == "principals":
        return _principal(name)
    if key == "actions" and name == "*":
        return "every action"
    return name


def _series(names: Sequence[str], more: int = 0, separator: str = ", ") -> str:
    return join_first(names, _MOST_NAMES, separator, not_listed=more)


def _principal(name: str) -> str:
    if name == "*":
        return "anyone"
    if account := whole_account(name):
        return f"account {account}"
    return name


def caller_phrase(principal: str, condition: Document) -> str:
    """Say whom one principal of a statement stands for, as in "account 999999999999" or "GitHub subject repo:o/r"."""
    provider = shared_provider(principal)
    if subjects := token_subjects(principal, condition):
        return _with_subjects(provider.name if provider else provider_host(principal), subjects)
    return f"any {provider.name} subject" if provider else _principal(principal)


def token_subjects(principal: str, condition: Document) -> list[str]:
    """Return the subjects to which a condition confines the tokens of an OIDC provider, if it lists any."""
    wanted = lower(f"{provider_host(principal)}:sub")
    for name, keys in condition.items():
        operator = read_operator(name)
        confines = operator and not (operator.negated or operator.if_exists or operator.comparison == "Null")
        for key, values in keys.items() if confines else ():
            if lower(key) == wanted:
                return _texts(values)
    return []


def _with_subjects(provider: str, subjects: Sequence[str]) -> str:
    noun = "subjects" if len(subjects) > 1 or "*" in subjects[0] else "subject"
    return f"{provider} {noun} {_series(subjects)}"


def _callers(entry: Mapping[str, Any]) -> tuple[str, Document]:
    """Describe the entry's principals, and return that with the part of the condition that is still to be said.

    For a shared provider, the test of the token's subject says who the callers are, so it moves out of the condition.
    """
    provider = shared_provider(entry["principals"][0])
    if provider is None or len(entry["principals"]) > 1:
        return _names(entry, "principals"), entry["condition"]
    subjects: list[str] = []
    rest: Document = {}
    # Nearly every such trust has this test, and it keeps nobody out.
    usual_audience = ("StringEquals", f"{provider.host}:aud", ["sts.amazonaws.com"])
    for operator, keys in entry["condition"].items():
        for key, values in keys.items():
            # Under StringEquals a star is no wildcard, though a reader would take it for one.
            reads_as_pattern = operator == "StringLike" or (operator == "StringEquals" and "*" not in str(values))
            if reads_as_pattern and lower(key) == f"{provider.host}:sub" and not subjects:
                subjects = _texts(values)
            elif (operator, lower(key), listed(values)) != usual_audience:
                rest.setdefault(operator, {})[key] = values
    if not subjects:
        return f"any {provider.name} subject", rest
    return _with_subjects(provider.name, subjects), rest


def _example_details(entry: Mapping[str, Any]) -> str:
    """Describe what the example adds to the rest of the sentence, which may be nothing."""
    example = entry["example"]
    context = _unsaid_context(entry)
    subjects = [_series(listed(value)) for key, value in context.items() if key.endswith(":sub")]
    if not entry.get("in_part"):
        return " ".join(subjects)
    parts = []
    if entry["resources"]:
        if example["action"] not in entry["actions"]:
            parts.append(example["action"])
        if example["resource"] not in entry["resources"]:
            parts.append(f"on {example['resource']}")
    other_keys = {key: value for key, value in context.items() if not key.endswith(":sub")}
    parts += [*subjects, _context_phrase(other_keys)]
    return " ".join(filter(None, parts))


def _unsaid_context(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return the example's condition keys, except those whose values follow from the entry."""
    said: set[tuple[str, str]] = set()
    for keys in entry["condition"].values():
        for key, values in keys.items():
            said.update((key, value) for value in _texts(values))
    written = lower(f"{entry['resources']}{entry['condition']}")
    context = {}
    for key, value in entry["example"]["context"].items():
        is_variable = "${" + lower(key) in written
        if (key, str(value)) not in said and not is_variable:
            context[key] = value
    return context


def _context_phrase(context: Mapping[str, Any]) -> str:
    if not context:
        return ""
    pairs = []
    for key, value in context.items():
        shown = value if isinstance(value, str) else f"[{', '.join(value)}]"
        pairs.append(f"{key} = {shown}")
    return f"with {' and '.join(pairs)}"


def _test_phrase(name: str, key: str, written: object) -> str:
    """Describe one key under the operator `name`, as in "every aws:TagKeys is not like a* or b*"."""
    values = _texts(written)
    operator = read_operator(name)
    if operator is None:
        return f"{key} {name} {_series(values)}"
    if operator.comparison == "Null":
        states = ["absent" if lower(value) == "true" else "present" for value in values]
        return f"{key} is {' or '.join(states)}"
    subject = {"ForAllValues": f"every {key}", "ForAnyValue": f"some {key}"}.get(operator.quantifier, key)
    text = f"{subject} is "
    if operator.if_exists and not operator.quantifier:
        text += "absent or "
    if operator.negated:
        text += "not "
    text += _RELATIONS.get(operator.comparison, "")
    text += _series(values, separator=" or ") or "nothing"
    if operator.comparison.endswith("IgnoreCase"):
        text += " in any case"
    return text


def _texts(values: object) -> list[str]:
    return [str(quoted(value)) for value in listed(values)]


def exemption_phrase(exemption: UsedExemption) -> str:
    return f"{exemption['reason']} ({exemption.get('limits', 'without limits')})"
