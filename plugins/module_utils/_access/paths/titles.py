"""What a review calls the principals and outsiders on a path, and a path as plain data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from ..._engine.model.kinds import Address
from ..._kinds.iam import GROUP
from ..._policy.explain.paths import Path
from ..._policy.explain.phrases import token_subjects
from ..._policy.language.document import Document
from ..._policy.model.names import PolicyRef, Subject
from ..._policy.model.patterns import whole_account
from .actor import Actor
from .opened import Runner, Source
from .outsiders import Outsider
from .raising import MADE
from .step import Steps, is_sure


def administrator_policy_at_end(source: Source, steps: Steps) -> PolicyRef | None:
    """Return the policy that makes a path's end an administrator, or None if it is none."""
    end = steps[-1].target if steps else source
    return end.administrator_policy if isinstance(end, Actor) else None


def _place(actor: Actor) -> str:
    return f" in account {actor.account}" if actor.is_linked else ""


def _no_secrets(holder: str) -> Sequence[Document]:
    return ()


class Titles(NamedTuple):
    # Of the principals that a verdict does not call by their names, such as a stack's.
    by_address: Mapping[Address, Subject] = MappingProxyType({})
    # Gives those of a role's policies that hold a secret, as their template has them.
    with_secrets: Callable[[str], Sequence[Document]] = _no_secrets

    def of(self, who: Source) -> str:
        if isinstance(who, Outsider):
            return who.title
        if isinstance(who, Runner):
            return str(who.subject)
        if MADE in who.edits:
            return f"a new {who.principal.kind.name}{_place(who)}"
        return str(self.by_address.get(who.address, f"{who.principal.title}{_place(who)}"))

    def of_group(self, name: str, member: Actor) -> str:
        address = GROUP.address(name, member.address.account)
        return str(self.by_address.get(address, f"{GROUP.title(name)}{_place(member)}"))

    def path(self, source: Source, steps: Steps) -> Path:
        """Return a path as plain data, with no value from any policy but the name of an outsider."""
        is_secret = isinstance(source, Outsider) and bool(steps) and self.names_a_secret(source, steps[0].target)
        policy = administrator_policy_at_end(source, steps)
        return Path(
            source=f"a caller whom {self.of(steps[0].target)} trusts" if is_secret else self.of(source),
            from_outside=isinstance(source, Outsider),
            certain=is_sure(steps),
            administrator=policy.briefly if policy else "",
            steps=[step.described(self.of(step.target)) for step in steps],
        )

    def names_a_secret(self, outsider: Outsider, role: Actor) -> bool:
        """Tell whether an outsider's name has text that the template of the role's trust does not spell out."""
        trusts = [str(one) for one in self.with_secrets(role.principal.name) if "'Principal'" in str(one)]
        principal = whole_account(outsider.principal) or outsider.principal.rpartition("provider/")[2]
        texts = (principal, *token_subjects(outsider.principal, outsider.condition))
        return any(text not in trust for trust in trusts for text in texts)
