"""A guard, which is a set of limits on what a change may grant, and its exemptions. This needs no solver."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase
from itertools import chain
from typing import NamedTuple

from ..._values.text import join_first
from ..language.document import Document, listed
from ..language.statements import statements
from ..model.names import Subject
from ..model.trusted import Trusted

_MOST_SHOWN = 3


class Exemption(NamedTuple):
    """Spares some subjects from a guard, for a stated reason. Each limit that is empty leaves that part free."""

    # A pattern with shell wildcards, such as "role break-glass" or "* in stack sandbox".
    subject: str
    reason: str
    # These limit it to the gains that a statement with the same elements would allow.
    actions: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    principals: tuple[str, ...] = ()
    condition: Document | None = None
    # The last day on which it holds, in UTC.
    until: date | None = None

    @property
    def spares_everything(self) -> bool:
        """Whether it lifts every rule for its subject, even for a change that cannot be judged."""
        return not (self.actions or self.resources or self.principals or self.condition)

    @property
    def limits(self) -> str:
        """Its limits in words, as in "only s3:GetObject for 222222222222, until 2027-06-30". Empty without any."""
        lists = {"": self.actions, "on ": self.resources, "for ": self.principals}
        what = [f"{word}{join_first(names, _MOST_SHOWN)}" for word, names in lists.items() if names]
        if self.condition:
            keys = [key for tests in self.condition.values() for key in tests]
            what.append(f"under a condition on {join_first(keys, _MOST_SHOWN)}")
        parts = [f"only {' '.join(what)}"] if what else []
        return ", ".join([*parts, f"until {self.until}"] if self.until else parts)

    def names(self, subject: Subject | str) -> bool:
        """Tell whether it is for this subject. Case is ignored, as IAM ignores it in names."""
        return fnmatchcase(str(subject).lower(), self.subject.lower())


@dataclass(frozen=True)
class Guard:
    """The limits that one option or variable sets. They apply to what a change adds, not to existing access."""

    # Nothing may be gained.
    no_new_access: bool = False
    # Only what this policy allows may be gained.
    within: Document | None = None
    # These actions may not be gained.
    never: tuple[str, ...] = ()
    # Only callers from these accounts and organizations, and from the task's own account, may gain anything.
    trusted_accounts: tuple[str, ...] | None = None
    trusted_organizations: tuple[str, ...] = ()
    # Nobody may come to be an administrator, or to have a path to one.
    no_new_administrators: bool = False
    exemptions: tuple[Exemption, ...] = ()
    # The option or variable that it comes from.
    name: str = "guard"

    def in_words(self) -> list[str]:
        """Return a line with its limits, and one for each exemption."""
        limits: list[str] = [limit for limit in ("no_new_access", "no_new_administrators") if limit in self.limits]
        if self.within is not None:
            actions = (listed(one.get("Action", "*")) for one in statements(self.within) if one["Effect"] == "Allow")
            limits.append(f"within a policy that allows {join_first([*dict.fromkeys(chain(*actions))], _MOST_SHOWN)}")
        if self.never:
            limits.append(f"never {', '.join(self.never)}")
        if self.trusted_accounts is not None:
            limits.append(f"trusted_accounts {', '.join(self.trusted_accounts) or 'none'}")
        if self.trusted_organizations:
            limits.append(f"trusted_organizations {', '.join(self.trusted_organizations)}")
        exempt = (f"{self.name} exempts {one.subject} ({one.limits or 'without limits'})" for one in self.exemptions)
        return [f"{self.name}: {'; '.join(limits)}", *dict.fromkeys(exempt)]

    @property
    def limits(self) -> list[str]:
        """The names of the limits that are set."""
        is_set = {
            "no_new_access": self.no_new_access,
            "no_new_administrators": self.no_new_administrators,
            "within": self.within is not None,
            "never": bool(self.never),
            "trusted_accounts": self.trusted_accounts is not None,
        }
        return [limit for limit in is_set if is_set[limit]]

    @property
    def trusted(self) -> Trusted | None:
        """Whom it lets in from outside the task's account, or None if it does not ask who is let in."""
        return None if self.trusted_accounts is None else Trusted(self.trusted_accounts, self.trusted_organizations)

    def refusal(self, limit: str, reason: str) -> str:
        """Return the message with which one of its limits refuses a change."""
        return f"{self.name}.{limit} refuses the change: {reason}."

    def exemptions_for(self, *subjects: Subject | str) -> list[Exemption]:
        """Return the exemptions that name any of these subjects."""
        return [exemption for exemption in self.exemptions if any(map(exemption.names, subjects))]

    def spares_entirely(self, *subjects: Subject | str) -> bool:
        return any(exemption.spares_everything for exemption in self.exemptions_for(*subjects))

    def exempting(self, exemptions: Iterable[Exemption]) -> Guard:
        """Return the guard with these exemptions too."""
        return replace(self, exemptions=(*self.exemptions, *exemptions))
