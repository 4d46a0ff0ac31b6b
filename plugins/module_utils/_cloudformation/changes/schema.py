"""What a resource type's schema says about updates."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..._engine.model.resource_change import Replacement
from .differences import ITEM, Likelihood, Path, PropertyChange

_IF_CREATE_ONLY = {
    Likelihood.NO: Replacement.NO,
    Likelihood.POSSIBLE: Replacement.POSSIBLE,
    Likelihood.CERTAIN: Replacement.CERTAIN,
}
_IF_CONDITIONAL = {**_IF_CREATE_ONLY, Likelihood.CERTAIN: Replacement.CONDITIONAL}


class TypeSchema(NamedTuple):
    """Each text is a path of property names, such as RootDirectory/Path. The whole is plain data."""

    # The properties that replace the resource, and those that may. The empty path is every property.
    create_only: Sequence[str] = ()
    conditional_create_only: Sequence[str] = ()
    identifier: Sequence[str] = ()
    # The top-level properties that a template can set.
    settable: Sequence[str] = ()
    # Whether a replacement is sure to get another id, since it exists beside the old resource for a while.
    gets_new_id: bool = False
    # Whether the type is older than the registry. Such a schema does not say which properties may replace it.
    is_legacy: bool = False
    # Why the schema is not known, if it is not.
    unread_reason: str = ""

    @classmethod
    def parse(cls, text: str) -> TypeSchema:
        """Read the schema that DescribeType returns."""
        schema = json.loads(text)

        def paths(key: str) -> list[str]:
            return [pointer.removeprefix("/properties/") for pointer in schema.get(key, ())]

        handlers, identifier = schema.get("handlers", {}), paths("primaryIdentifier")
        is_immutable = bool(handlers) and "update" not in handlers
        return cls(
            create_only=[""] if is_immutable else paths("createOnlyProperties"),
            conditional_create_only=paths("conditionalCreateOnlyProperties"),
            identifier=identifier,
            settable=sorted(schema.get("properties", {}).keys() - paths("readOnlyProperties")),
            # Of an id with several parts, the one that a Ref gives may stay.
            gets_new_id=len(identifier) == 1 and schema.get("replacementStrategy") != "delete_then_create",
            is_legacy=not handlers,
        )

    def replacement_by(self, differences: Sequence[PropertyChange], by_rule: Replacement | None = None) -> Replacement:
        """Tell whether these differences in one property replace a resource.

        What a rule says of that property takes the place of the schema's "sometimes".
        """
        always = _certainty_at(self.create_only, differences)
        if by_rule is None:
            by_rule = _IF_CONDITIONAL[_certainty_at(self.conditional_create_only, differences)]
        return max(_IF_CREATE_ONLY[always], by_rule)


NOT_READ = TypeSchema(unread_reason="its schema was not read")
# For an answer that must not depend on who may read schemas: a resource keeps its id for as long as it keeps its name.
ASSUMED = TypeSchema(create_only=["*Name", "*Identifier"])
# Its provider may answer any update with a new id, which makes CloudFormation delete the old one.
CUSTOM_RESOURCE = TypeSchema(conditional_create_only=[""])


def _certainty_at(pointers: Iterable[str], differences: Sequence[PropertyChange]) -> Likelihood:
    """Tell whether the value at any of the pointers changes."""
    paths = [tuple(pointer.split("/")) if pointer else () for pointer in pointers]
    found = (min(one.certainty, _overlap(path, one.path)) for path in paths for one in differences)
    return max(found, default=Likelihood.NO)


def _overlap(pointer: Path, changed: Path) -> Likelihood:
    """Tell whether a change at one path is a change at a pointer."""
    if not pointer:
        return Likelihood.CERTAIN
    if not changed:
        # A function stands for all that holds the pointer's value.
        return Likelihood.POSSIBLE
    if fnmatchcase(changed[0], pointer[0]):
        return _overlap(pointer[1:], changed[1:])
    # Some pointers leave out the step into a list.
    return _overlap(pointer, changed[1:]) if changed[0] == ITEM else Likelihood.NO
