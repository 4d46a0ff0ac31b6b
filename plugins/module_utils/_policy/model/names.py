"""Whose policies an analysis is about, and which policy a rule comes from. Each renders as the manual shows it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


@dataclass(frozen=True)
class Subject:
    """Who gains or loses. Exemptions and stored plans name it by its text, such as "role Worker in stack app"."""

    noun: str
    # Of a stack's resource, its logical id.
    name: str
    # The name of the stack whose template speaks of it or, for a nested one, its path.
    stack: str = ""
    # Whether that template only adds to something that is not a resource of the stack.
    is_outside: bool = False
    # Whether the stack is making another to take its place.
    is_replaced: bool = False

    def __str__(self) -> str:
        place = f" {'outside' if self.is_outside else 'in'} stack {self.stack}" if self.stack else ""
        return f"{'replaced ' if self.is_replaced else ''}{self.noun} {self.name}{place}"


class Slot(str, Enum):
    """How a subject has a policy. Each value is what stands before the policy's name."""

    INLINE = "inline policy "
    MANAGED = "managed policy "
    # A resource of a stack that is a policy for another.
    SEPARATE = "policy "
    # The subject has only one such, as a role has one trust policy.
    SOLE = "the "
    OTHER = ""


class PolicyRef(NamedTuple):
    """One of a subject's policies, such as "inline policy app of group ops"."""

    slot: Slot
    name: str
    # The group through which a user has it.
    group: str = ""

    def __str__(self) -> str:
        return f"{self.slot.value}{self.name}{f' of group {self.group}' if self.group else ''}"

    @property
    def briefly(self) -> str:
        """The same, but a managed policy by its name alone, as in AdministratorAccess."""
        return str(self._replace(slot=Slot.OTHER) if self.slot is Slot.MANAGED else self)


BOUNDARY = PolicyRef(Slot.SOLE, "boundary")
TRUST = PolicyRef(Slot.SOLE, "trust policy")
THE_POLICY = PolicyRef(Slot.SOLE, "policy")
