"""What a service refuses in its resource policies, beyond the grammar that all share.

The rules come from users' reports, some of them old. So what they find is a warning, and never a refusal.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from .._values.unknown import has_unknown
from .language.document import Document, listed, lower
from .language.statements import statements


class ActionScope(NamedTuple):
    """Some actions, of which each needs a resource of one kind in its statement."""

    # Patterns in lower case.
    actions: tuple[str, ...]
    # Whether that resource is one inside the policy's holder, whose ARN has a slash.
    is_inside: bool
    noun: str


class ServiceRules(NamedTuple):
    # How many resources a statement may name. None sets no limit.
    most_resources: int | None = None
    needs_unique_sids: bool = False
    # In lower case, the only actions that it takes. Empty means any.
    actions: tuple[str, ...] = ()
    # The first scope that has an action decides.
    scopes: tuple[ActionScope, ...] = ()
    # The setting that refuses a public policy, and is on by default.
    public_block: str = ""

    def warnings(self, service: str, document: Document, may_be_public: bool = False) -> Iterator[str]:
        """Yield a sentence for each rule that a policy breaks. `may_be_public` says that the block is off."""
        sids = set()
        for index, statement in enumerate(statements(document)):
            problems = list(self._problems(statement))
            if self.needs_unique_sids and (sid := str(statement.get("Sid", ""))):
                problems += [f"repeats the Sid {sid!r}"] if sid in sids and not has_unknown(sid) else []
                sids.add(sid)
            yield from (f"{service} is likely to refuse it: Statement[{index}] {problem}." for problem in problems)
        if self.public_block and not may_be_public and '"*"' in json.dumps(document, default=str):
            # Imported here: it loads the solver.
            from .hints import is_public

            if is_public(document):
                yield f"{service} refuses a public policy while {self.public_block} is on, as it is by default."

    def _problems(self, statement: Document) -> Iterator[str]:
        resources = [str(one) for one in listed(statement.get("Resource", []))]
        if self.most_resources is not None and len(resources) > self.most_resources:
            limit = f"more than {self.most_resources}" if self.most_resources else "a"
            yield f"has {limit} Resource"
        for action in map(str, listed(statement.get("Action", []))):
            if has_unknown(action) or "*" in action or "?" in action:
                continue
            if self.actions and lower(action) not in self.actions:
                yield f"has {action}, which is no action of such a policy"
            scope = next((one for one in self.scopes if any(fnmatchcase(lower(action), p) for p in one.actions)), None)
            if scope and resources and not any(_may_fit(resource, scope) for resource in resources):
                yield f"has {action}, which acts on {scope.noun}, and no such Resource"


def _may_fit(resource: str, scope: ActionScope) -> bool:
    if not resource.startswith("arn:"):
        return True
    return "/" in resource or "*" in resource if scope.is_inside else "/" not in resource
