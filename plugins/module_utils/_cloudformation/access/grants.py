"""Compare the resources that decide access by other means than an IAM policy, such as a share or an ACL.

Who gains what cannot be worked out for these. So a change either may widen access, and is reported as unknown with a
reason, or is sure to only narrow it.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from ..._access.entries import Grant
from ..._values.unknown import has_anonymous_unknown
from ..template.transforms import is_module, is_sam_type
from .grant_rules import OWN_ACCOUNT, GrantRule, Widening, decides, grants
from .policy_documents import policy_documents
from .policy_holders import MODELLED_TYPES
from .property_paths import children_of, values_at
from .rendered import Deployment
from .resource_types import (
    DEPLOYS_A_TEMPLATE,
    classified_paths,
    grant_rules,
    is_classified,
    is_custom,
    is_grant_as_a_whole,
    is_separate_policy,
    policy_paths,
    suggests_access,
)

_DESCRIPTIVE_PROPERTIES = ("Tags", "Description")
_CUSTOM_CODE = grants("runs code that the template does not show")
_POLICY_TARGET = decides("says what its policy applies to")

# The values that a rule compares, by the name under which a change is reported. Most names are property paths.
_Settings = dict[str, list[Any]]


@dataclass(frozen=True)
class _Resource:
    """A resource on one side of the change."""

    name: str
    type: str
    # A mapping, or a placeholder that stands for one.
    properties: Any
    deployment: Deployment


@dataclass(frozen=True)
class _Finding:
    """A change in access under one rule."""

    # None if access only narrows.
    may_widen_because: str | None


_NARROWS = _Finding(may_widen_because=None)


def changed_grants(before: Deployment, after: Deployment) -> Iterator[tuple[str, Grant | None]]:
    """Yield each resource that may widen access with its grant, and each that only narrows it with None."""
    for name in dict.fromkeys([*after.resources, *before.resources]):
        findings = [] if name in after.retained else list(_findings(name, before, after))
        reasons = tuple(finding.may_widen_because for finding in findings if finding.may_widen_because)
        if findings:
            yield name, Grant(reasons) if reasons else None


def _findings(name: str, before: Deployment, after: Deployment) -> Iterator[_Finding]:
    """Yield what each rule for the resource's type finds in the change."""
    # A resource that changes its type counts as one that is removed and one that is added.
    resource_types = dict.fromkeys(side.type_of(name) for side in (after, before) if name in side.resources)
    for resource_type in resource_types:
        old = _resource(before, name, resource_type)
        new = _resource(after, name, resource_type)
        if new and not old and _is_profile_of_new_role(new, before):
            continue
        for rule in _rules(resource_type, [side for side in (old, new) if side]):
            compare = _compare_grant if rule.effect is Widening.GRANTS else _compare_control
            if finding := compare(rule, old, new):
                yield finding


def _resource(deployment: Deployment, name: str, resource_type: str) -> _Resource | None:
    if name not in deployment.resources or deployment.type_of(name) != resource_type:
        return None
    return _Resource(name, resource_type, deployment.properties_or_unknown(name), deployment)


def _is_profile_of_new_role(resource: _Resource, before: Deployment) -> bool:
    """Tell whether this is an instance profile for a role that the change creates. That role is judged by itself."""
    if resource.type != "AWS::IAM::InstanceProfile":
        return False
    after = resource.deployment
    match after.resources[resource.name].get("Properties"):
        case {"Roles": [{"Ref": str(role)}]} if role in after.resources:
            return after.type_of(role) == "AWS::IAM::Role" and role not in before.resources
    return False


def _rules(resource_type: str, sides: list[_Resource]) -> list[GrantRule]:
    """Return the rules for a resource, given the one or two sides on which it exists."""
    if resource_type in DEPLOYS_A_TEMPLATE or is_sam_type(resource_type) or is_module(resource_type):
        # These make the stack as a whole unknown, or their templates are compared separately.
        return []
    if is_custom(resource_type):
        return [_CUSTOM_CODE]
    if resource_type in MODELLED_TYPES or is_grant_as_a_whole(resource_type):
        return list(grant_rules(resource_type))
    if not is_classified(resource_type):
        return _rules_for_unclassified_type(resource_type, sides)
    if is_separate_policy(resource_type):
        # Adding or removing it is judged as a change of policy. That leaves pointing it at something else.
        exists_on_both_sides = len(sides) == 2
        return [_POLICY_TARGET] if exists_on_both_sides else []
    return [*grant_rules(resource_type), *_rules_for_unclassified_properties(resource_type, sides)]


def _rules_for_unclassified_properties(resource_type: str, sides: list[_Resource]) -> list[GrantRule]:
    """Return a rule for the properties that the tables lack, if their names suggest that they are about access."""
    # Only the top level is looked at, since the keys below it can be the user's own, as in a function's environment.
    classified = {path.partition(".")[0] for path in classified_paths(resource_type)}
    written: set[str] = set()
    for side in sides:
        if isinstance(side.properties, dict):
            written.update(side.properties)
    suspects = sorted(filter(suggests_access, written - classified))
    if not suspects:
        return []
    return [decides("has a property that is not known here, and that may be about access", *suspects)]


def _rules_for_unclassified_type(resource_type: str, sides: list[_Resource]) -> list[GrantRule]:
    """Return a rule for a type that the tables lack, if its name or a property's suggests that it is about access."""
    names = [resource_type.rpartition("::")[2]]
    for side in sides:
        if isinstance(side.properties, str):
            return [decides("is not a type that is known here")]
        # Its IAM policies are judged as policies.
        policy_places = {found.place for found in policy_documents(resource_type, side.properties)}
        names += _property_names(side.properties, "", {*policy_places, *_DESCRIPTIVE_PROPERTIES})
    for name in names:
        if suggests_access(name):
            return [decides(f"is not a type that is known here, and whose {name} may be about access")]
    return []


def _property_names(node: Any, place: str, skipped_places: Collection[str]) -> Iterator[str]:
    """Yield the names of the properties at any depth."""
    if isinstance(node, str):
        return
    for child in children_of(node, place):
        if child.place not in skipped_places:
            yield child.key
            yield from _property_names(child.value, child.place, skipped_places)


def _compare_grant(rule: GrantRule, old: _Resource | None, new: _Resource | None) -> _Finding | None:
    """Compare under a rule for something that only lets callers in, so that removing it narrows access."""
    old_grant = _grant(rule, old) if old else None
    new_grant = _grant(rule, new) if new else None
    if new is None or new_grant is None:
        return None if old_grant is None else _NARROWS
    if old is None:
        return _added(rule, new)
    changed = _granting_paths(rule, new) if old_grant is None else _changed_paths(old_grant, new_grant)
    return _edited(rule, new, changed) if changed else None


def _compare_control(rule: GrantRule, old: _Resource | None, new: _Resource | None) -> _Finding | None:
    """Compare under a rule for something that can keep callers out, so that removing it may widen access."""
    if old and new:
        return _compare_control_that_stays(rule, old, new)
    if rule.effect is Widening.RESTRICTS:
        return None
    if new and _applies(rule, new):
        return _added(rule, new)
    if old and rule.covers_whole_resource:
        return _Finding(f"the change removes {old.name} ({old.type}), which {rule.description}")
    if old and _granting_paths(rule, old):
        # What its properties allowed goes with the resource.
        return _NARROWS
    return None


def _compare_control_that_stays(rule: GrantRule, old: _Resource, new: _Resource) -> _Finding | None:
    old_settings = _settings(rule, old)
    new_settings = _settings(rule, new)
    if rule.effect is Widening.DECIDES and _applies(rule, new):
        old_settings.update(_lifecycle_settings(rule, old))
        new_settings.update(_lifecycle_settings(rule, new))
    changed = _changed_paths(old_settings, new_settings)
    # Leaving a property out is never harmless: it restores a default, or lifts a restriction.
    widening = [path for path in changed if path not in new_settings or not _is_harmless(rule, new, new_settings[path])]
    if widening:
        return _edited(rule, new, widening)
    if any(path in old_settings for path in changed):
        return _NARROWS
    return None


def _added(rule: GrantRule, resource: _Resource) -> _Finding:
    paths = _granting_paths(rule, resource)
    with_properties = f" with {' and '.join(paths)}" if paths else ""
    return _Finding(f"{resource.name} is a new {resource.type}{with_properties}, which {rule.description}")


def _edited(rule: GrantRule, resource: _Resource, paths: list[str]) -> _Finding:
    return _Finding(f"{' and '.join(paths)} may change in {resource.name} ({resource.type}), which {rule.description}")


def _applies(rule: GrantRule, resource: _Resource) -> bool:
    """Tell whether the resource, as it is written, may let someone in under this rule."""
    return rule.covers_whole_resource or bool(_granting_paths(rule, resource))


def _grant(rule: GrantRule, resource: _Resource) -> _Settings | None:
    """Return all that makes up the grant, or None if the resource grants nothing under this rule."""
    if not _applies(rule, resource):
        return None
    grant = _settings(rule, resource)
    if not rule.covers_whole_resource:
        grant = {path: grant[path] for path in _granting_paths(rule, resource)}
        for path in rule.targets:
            grant[path] = values_at(resource.properties, path)
    return {**grant, **_lifecycle_settings(rule, resource)}


def _lifecycle_settings(rule: GrantRule, resource: _Resource) -> _Settings:
    """Return what changes when the resource may be created or replaced, which makes the same properties grant anew."""
    settings = {"the condition": [resource.deployment.unresolved_condition(resource.name)]}
    if not rule.covers_whole_resource:
        settings["the name"] = [resource.deployment.reference(resource.name)]
    return settings


def _settings(rule: GrantRule, resource: _Resource) -> _Settings:
    """Return the values of the properties that the rule is about."""
    if rule.covers_whole_resource:
        return _all_settings(rule, resource)
    settings = {}
    for path in rule.properties:
        if values := values_at(resource.properties, path):
            settings[path] = values
        elif rule.default is not None:
            settings[path] = [rule.default]
    return settings


def _all_settings(rule: GrantRule, resource: _Resource) -> _Settings:
    """Return the top-level properties that count under a rule for the whole resource."""
    if isinstance(resource.properties, str):
        return {"Properties": [resource.properties]}
    ignored: tuple[str, ...] = _DESCRIPTIVE_PROPERTIES
    if rule is _CUSTOM_CODE:
        # Its code runs again on any change.
        ignored = ()
    elif rule is _POLICY_TARGET:
        ignored += policy_paths(resource.type)
    return {key: [value] for key, value in resource.properties.items() if key not in ignored}


def _granting_paths(rule: GrantRule, resource: _Resource) -> list[str]:
    """Return those of `rule.properties` whose values may let someone in."""
    settings = _settings(rule, resource)
    return [path for path in rule.properties if path in settings and not _is_harmless(rule, resource, settings[path])]


def _is_harmless(rule: GrantRule, resource: _Resource, values: list[Any]) -> bool:
    """Tell whether each of the values is sure to let nobody in."""
    own_account = resource.deployment.reference("AWS::AccountId")
    harmless = [own_account if value == OWN_ACCOUNT else value for value in rule.harmless]
    if rule.effect is Widening.GRANTS:
        harmless += ["", [], {}]
    normalized = {_normalize(value) for value in harmless}
    return all(_normalize(value) in normalized and not has_anonymous_unknown(value) for value in values)


def _normalize(value: Any) -> str:
    """Return text that is the same for the same value, whether a template has true or True."""
    return json.dumps(value, sort_keys=True).lower()


def _changed_paths(old: _Settings, new: _Settings) -> list[str]:
    """Return the paths whose values may differ."""
    paths = dict.fromkeys([*new, *old])
    return [path for path in paths if old.get(path) != new.get(path) or has_anonymous_unknown(new.get(path))]
