"""SSM parameters, as the stacks of the earlier tasks leave them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime, timezone

from ..._aws.replies import Reply
from ..._engine.context import TaskAws
from ..._engine.model.effect import Effect
from ..._engine.model.kinds import Address
from ..._engine.reads.effects import net_effect_at
from ..._kinds.stacks import SSM_PARAMETER
from ..._values.unknown import UNKNOWN, has_unknown
from ..changes.update import StackUpdate
from ..template.resolve import Resolved, as_mapping, is_scalar
from ..template.syntax import as_text

_NAMES_IN_ONE_CALL = 10
# Later than any deployment, whatever this host's clock says.
_YET_TO_COME = datetime.max.replace(tzinfo=timezone.utc)


def read_ssm_parameters(aws: TaskAws, names: Iterable[str]) -> dict[str, Reply] | None:
    """Return those that exist, by name and by ARN, or None if this caller may not read them."""
    asked = sorted({name for name in names if name and not has_unknown(name)})
    found = {}
    with aws.unless_denied():
        for start in range(0, len(asked), _NAMES_IN_ONE_CALL):
            # The action that CloudFormation itself needs the caller to have.
            for item in aws.call("ssm:GetParameters", Names=asked[start : start + _NAMES_IN_ONE_CALL])["Parameters"]:
                bare = item["Name"].removeprefix("/")
                found.update({name + item.get("Selector", ""): item for name in (bare, f"/{bare}", item["ARN"])})
        for name in asked:
            if predicted := net_effect_at(aws, SSM_PARAMETER, _address(name)).state:
                found[name] = _rewritten(found.get(name, {}), predicted["value"])
        return found
    return None


def ssm_effects(template: Resolved | None, update: StackUpdate | None) -> Iterator[Effect]:
    """Yield the new values that a predicted deployment gives to SSM parameters whose names are known."""
    for logical_id, body in template.resources.items() if template else ():
        properties = as_mapping(body.get("Properties"))
        if body.get("Type") != "AWS::SSM::Parameter" or not isinstance(properties.get("Name"), str):
            continue
        if update is None or any(update.property_change(logical_id, name) for name in ("Name", "Value")):
            value = properties.get("Value")
            is_known = is_scalar(value) and "Condition" not in body and "{{resolve:" not in as_text(value)
            yield Effect(
                SSM_PARAMETER, _address(properties["Name"]), {"value": as_text(value) if is_known else UNKNOWN}
            )


def _address(name: str) -> Address:
    return SSM_PARAMETER.address(name.removeprefix("/"))


def _rewritten(parameter: Reply, value: str) -> Reply:
    """Return a parameter, which is empty if it does not exist, as GetParameters would give it after a write."""
    if parameter.get("Value") == value:
        return parameter
    return {"Value": value, "Version": parameter.get("Version", 0) + 1, "LastModifiedDate": _YET_TO_COME}
