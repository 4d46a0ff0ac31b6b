"""The rules that describe how a resource type can decide access without an IAM policy."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

# Among the harmless values of a rule, this stands for the id of the stack's own account.
OWN_ACCOUNT = "the stack's own account"


class Widening(Enum):
    """Which changes to what a rule covers may widen access."""

    # Adding or changing it may widen access. Removing it narrows access.
    GRANTS = auto()
    # On a resource that stays, any change may widen access. Adding or removing it with its resource does not.
    RESTRICTS = auto()
    # Adding, changing or removing it may widen access.
    DECIDES = auto()


@dataclass(frozen=True)
class GrantRule:
    """One way in which a resource type decides access. `grants`, `restricts` and `decides` each make one."""

    effect: Widening
    # Completes "It ...", as in "shares resources with other accounts".
    description: str
    # Dotted paths, which pass through lists. With none, the rule is about the whole resource.
    properties: tuple[str, ...] = ()
    # Values of those properties that let nobody in.
    harmless: tuple[object, ...] = ()
    # What AWS takes for one of those properties if it is left out.
    default: str | None = None
    # The properties that say what the access is to. They count only while the rule applies.
    targets: tuple[str, ...] = ()

    @property
    def covers_whole_resource(self) -> bool:
        """Whether the resource as such decides access, and not just some of its properties."""
        return not self.properties


def grants(
    description: str,
    *properties: str,
    harmless: tuple[object, ...] = (),
    default: str | None = None,
    targets: tuple[str, ...] = (),
) -> GrantRule:
    """Return the rule for something that only ever lets callers in."""
    return GrantRule(Widening.GRANTS, description, properties, harmless, default, targets)


def restricts(description: str, *properties: str, harmless: tuple[object, ...] = ()) -> GrantRule:
    """Return the rule for properties by which a resource keeps callers out of itself."""
    return GrantRule(Widening.RESTRICTS, description, properties, harmless)


def decides(description: str, *properties: str, harmless: tuple[object, ...] = ()) -> GrantRule:
    """Return the rule for something that can let callers in or keep them out, or that replaces a default."""
    return GrantRule(Widening.DECIDES, description, properties, harmless)
