"""The policies that a deployment changes, in a stack and in its nested stacks."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from .._aws.api import Aws
from .._iam.catalogue import Catalogue
from .._policy.change import Policies, PolicyChange
from .._policy.statements import unknown_text
from .deployed import Deployed, read_deployed
from .predict import movement
from .spec import StackSpec
from .state import StackState
from .template.outputs import moving_parameters
from .template.policies import Managed, policy_changes
from .template.resolve import Resolved
from .template.syntax import as_text
from .wanted import Wanted


def access_changes(aws: Aws, state: StackState, spec: StackSpec) -> list[PolicyChange]:
    if spec.present and not state.outdated:
        return []
    deployed = state.deployed if spec.present or not state.live else read_deployed(aws, state.live)
    account = {} if state.live else {"AWS::AccountId": aws.identity.account, "AWS::Partition": aws.identity.partition}
    judge = _Judge(partial(Catalogue().document, aws), account)
    return list(judge.changes(spec.name, deployed if state.live else None, state.wanted if spec.present else None))


@dataclass(frozen=True)
class _Judge:
    managed: Managed
    account: Mapping[str, str]

    def changes(
        self, name: str, deployed: Deployed | None, wanted: Wanted | None, moving: Collection[str] = ()
    ) -> Iterator[PolicyChange]:
        """A side is None where there is no stack. `moving` names the parameters that the parent may change."""
        before, after = deployed.resolved if deployed else None, wanted.resolved if wanted else None
        if (deployed and not before) or (wanted and not after):
            unread = Policies({}, unread=("its template could not be read",))
            yield PolicyChange(f"stack {name}", "resource", Policies({}), unread)
            return
        kept = {p.name: unknown_text(p.name) for p in (wanted.parameters if wanted else ()) if p.secret and p.kept}
        new_values = {key: text for key, text in self._texts(after, kept).items() if key not in moving}
        old, new = deployed.children if deployed else {}, wanted.children if wanted else {}
        trees = [side.template.tree if side else None for side in (before, after)]
        yield from policy_changes(
            name, trees[0], self._texts(before, kept), trees[1], new_values, self.managed, {*old, *new}
        )
        passed = (
            moving_parameters(before, after, movement(deployed, wanted))
            if deployed and wanted and before and after
            else {}
        )
        for child in {**old, **new}:
            # What moves in this stack's own parameters has been worked into what it passes on.
            unsure = after.nested()[child].parameters if moving and after and child in new else passed.get(child, ())
            yield from self.changes(f"{name}/{child}", old.get(child), new.get(child), unsure)

    def _texts(self, side: Resolved | None, kept: Mapping[str, str]) -> dict[str, str]:
        return {**self.account, **kept, **{name: as_text(value) for name, value in side.values.items()}} if side else {}
