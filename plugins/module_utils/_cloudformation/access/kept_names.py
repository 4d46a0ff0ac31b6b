"""The other way in which a deployment can turn out, when an IAM name is made from a parameter that is not known yet.

Such a name counts as a new one, and so its resource as replaced. But the parameter may just as well keep its value.
The resource is then changed in place, with all that others have added to it.
"""

from __future__ import annotations

from dataclasses import replace

from ..read.deployed import Deployed
from ..read.wanted import Wanted
from ..template.resolve import Resolved, as_mapping, names_in
from ..template.syntax import as_text

# The properties of IAM's types that name the resource itself, or whom it is for.
_NAMING_PROPERTIES = (
    *("RoleName", "UserName", "GroupName", "ManagedPolicyName", "PolicyName", "Path"),
    *("Roles", "Users", "Groups"),
)


def with_kept_names(wanted: Wanted, deployed: Deployed) -> Wanted:
    """Return what is wanted if each unknown parameter in an IAM name keeps its value. Without any, that is `wanted`."""
    before, after = deployed.resolved, wanted.resolved
    if before is None or after is None:
        return wanted
    children = {
        name: with_kept_names(child, deployed.children.get(name, Deployed())) for name, child in wanted.children.items()
    }
    kept = {name: before.values[name] for name in _unknown_naming_parameters(after) & before.values.keys()}
    if not kept and all(children[name] is child for name, child in wanted.children.items()):
        return wanted
    return replace(wanted, resolved=after.with_values({**after.values, **kept}), children=children)


def _unknown_naming_parameters(resolved: Resolved) -> set[str]:
    of_iam = (body for body in resolved.resources.values() if as_text(body.get("Type")).startswith("AWS::IAM::"))
    names = [as_mapping(body.get("Properties")).get(key) for body in of_iam for key in _NAMING_PROPERTIES]
    public = {name for name, declared in resolved.template.declarations.items() if not declared.no_echo}
    return public & {referent.name for referent in names_in(names)}
