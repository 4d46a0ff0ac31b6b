"""Refusing, before any write, templates and parameters that CloudFormation would refuse or fail to deploy."""

from __future__ import annotations

from collections.abc import Iterator

from ..._values.errors import TaskError
from ..._values.text import join_first
from ..._values.unknown import has_unknown
from ..packaging.code import lacks_code
from ..packaging.references import local_paths
from ..template.constraints import CONSTRAINT_KEYS, violation
from ..template.resolve import Resolved, as_mapping
from ..template.syntax import as_text
from .deployed import Deployed
from .parameters import Parameter
from .wanted import Wanted

_MOST_NAMED = 5
_LONGEST_QUOTE = 140


def require_deployable(wanted: Wanted, deployed: Deployed) -> None:
    """Raise a TaskError that names what is wrong with a stack or with its nested stacks."""
    if problems := list(_problems(wanted, deployed, "")):
        raise TaskError(join_first(problems, _MOST_NAMED, " "))


def _problems(wanted: Wanted, deployed: Deployed, prefix: str) -> Iterator[str]:
    """Yield a sentence for each problem. What CloudFormation has accepted before is not checked again."""
    after, before = wanted.resolved, deployed.resolved
    if after is None:
        return
    for parameter in wanted.parameters:
        if _is_to_be_checked(parameter, after, before):
            yield from _parameter_problems(parameter, after, prefix)

    accepted = set(local_paths(before)) if before else set()
    for place, path in local_paths(after):
        if (place, path) not in accepted:
            yield (
                f"{prefix}{place} is the local path {path[:_LONGEST_QUOTE]!r}, which CloudFormation cannot read. "
                "Only a path in a file of the option template is packaged, and only if it is known before the stack "
                "is read."
            )

    for name, option in lacks_code(after):
        hint = (
            "Build and push the image first"
            if option == "ImageUri"
            else "For the template's own directory, write a dot"
        )
        yield f"{prefix}{name} has no code. Give it {option}. {hint}."

    for name, child in wanted.children.items():
        if "Condition" not in after.resources[name]:
            yield from _problems(child, deployed.children.get(name, Deployed()), f"{prefix}{name}/")


def _is_to_be_checked(parameter: Parameter, after: Resolved, before: Resolved | None) -> bool:
    """Tell whether the value is known, and is new or meets new constraints."""
    value = parameter.value
    has_value = parameter.sent is not None or parameter.kept or parameter.declared.default is not None
    is_unreadable = parameter.kept and (parameter.secret or "?" in value)
    if not has_value or is_unreadable or has_unknown(value) or "{{resolve:" in value:
        return False
    if before is None or not parameter.as_deployed:
        return True
    old, new = (as_mapping(side.template.section("Parameters").get(parameter.name)) for side in (before, after))
    return any(old.get(key) != new.get(key) for key in CONSTRAINT_KEYS)


def _parameter_problems(parameter: Parameter, resolved: Resolved, prefix: str) -> Iterator[str]:
    written = resolved.template.section("Parameters")[parameter.name]
    # CloudFormation drops a value's last line break.
    forms = dict.fromkeys([parameter.value, parameter.value.removesuffix("\n")])
    problems = [violation(text, parameter.declared, written) for text in forms]
    if all(problems):
        value = "" if parameter.secret else f"is {parameter.value[:_LONGEST_QUOTE]!r}, but "
        description = as_text(written.get("ConstraintDescription")).strip().rstrip(".")
        hint = f" ({description})" if description else ""
        yield f"The parameter {prefix}{parameter.name} {value}{problems[0]}{hint}."
