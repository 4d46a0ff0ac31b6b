"""The rule that orders all writes to roles, users, groups and their policies.

No state on the way may allow a request that neither the old nor the new state allows. A request that slips through is
let in by one write that has been made, and stopped by another that has not. So:

    A write that grants waits for each write that takes away, unless the solver shows that they do not meet.

Where two writes wait for each other, one is split, and its part that takes away goes first. Where none can be split,
the task is refused.

`policies` applies this to the policies of one role, user or group, `trust` to a role's callers, and `fleet` to the
entries of one task. The solver is imported late, so that a converged run does not load it.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

from ..._policy.language.document import Document
from ..._policy.language.statements import has_deny
from ..._policy.model.change import Policies


@dataclass(frozen=True)
class Change:
    """Some of the policies that decide a request, before and after a write."""

    old: Policies
    new: Policies

    @classmethod
    def among_others(cls, old: Policies, new: Policies) -> Change:
        """Return the change for a principal whose other policies are not known."""
        others = Policies.unnamed([unread_policy("")])
        return cls(_together(others, old), _together(others, new))

    @classmethod
    def unknown(cls, name: str) -> Change:
        """Return a change of which nothing is known, since it could not be planned."""
        old, new = (Policies.unnamed([unread_policy(f"{side} {name}", may_deny=True)]) for side in ("old", "new"))
        return cls.among_others(old, new)

    @cached_property
    def grants(self) -> bool:
        """Whether the new policies may allow a request that the old ones do not."""
        from ..._policy.transition import is_within

        return not is_within(self.new, self.old)

    @cached_property
    def takes_away(self) -> bool:
        """Whether the old policies may allow a request that the new ones do not."""
        return Change(self.new, self.old).grants

    @cached_property
    def limits_others(self) -> bool:
        """Whether it has a Deny or a boundary, which bear on what other policies allow."""
        return any(side.boundary or any(map(has_deny, side.documents.values())) for side in (self.old, self.new))

    def may_pass(self, interim: Policies) -> bool:
        """Tell whether a state on the way allows only what the old or the new policies allow."""
        from ..._policy.transition import is_within_either

        return is_within_either(interim, self.old, self.new)

    def must_wait_for(self, other: Change) -> bool:
        """Apply the rule to two changes that a request has to pass both, as a trust policy and a role's policies."""
        return self.grants and other.takes_away

    def must_wait_beside(self, other: Change) -> bool:
        """Apply the rule to two changes among the policies of one principal. Allows alone never meet."""
        if not (self.limits_others or other.limits_others) or not self.must_wait_for(other):
            return False
        both = Change(_together(self.old, other.old), _together(self.new, other.new))
        return not both.may_pass(_together(self.new, other.old))


def unread_policy(name: str, may_deny: bool = False) -> Document:
    """Return a stand-in that allows some requests, and perhaps denies some, with nothing known about which."""

    def statement(effect: str) -> Document:
        key = f"unread:{effect}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        return {"Effect": effect, "Action": "*", "Resource": "*", "Condition": {"Bool": {key: "true"}}}

    effects = ("Allow", "Deny") if may_deny else ("Allow",)
    return {"Version": "2012-10-17", "Statement": list(map(statement, effects))}


def _together(*sides: Policies) -> Policies:
    documents = [document for side in sides for document in side.documents.values()]
    return Policies.unnamed(documents, next((side.boundary for side in sides if side.boundary is not None), None))
