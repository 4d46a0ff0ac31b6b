"""The question about one role or user: what it can do, and whom it can become."""

from __future__ import annotations

import re
from dataclasses import replace

from .._access.paths.actor import Actor
from .._access.paths.audit import Audit
from .._engine.secrets.conditions import without_shared_secrets
from .._kinds.iam import ROLE, USER
from .._policy.compare import judge
from .._policy.explain.results import Judgement
from .._policy.model.change import NO_POLICIES, NOBODY, PolicyChange
from .._values.errors import TaskError
from .._values.inputs import require_format

_PRINCIPAL = r"(?:arn:[\w-]+:iam::(?P<account>\d{12}):)?(?:(?P<kind>role|user)[/ ](?:\S*/)?)?(?P<name>[\w+=,.@-]{1,64})"


def require_principal(given: str | None) -> None:
    require_format("principal", given, _PRINCIPAL, "give the name or the ARN of a role or a user")


def find_principal(given: str, audit: Audit, own_account: str) -> Actor:
    """Return the role or user that the option names, as in web, role web, role/web or an ARN."""
    [(account, noun, name)] = re.findall(f"^{_PRINCIPAL}$", given)
    account = account or own_account
    kinds = [kind for kind in (ROLE, USER) if noun in ("", kind.name)]
    principals = audit.model_of(account).principals
    found = [principals[kind.address(name)] for kind in kinds if kind.address(name) in principals]
    if not found:
        raise TaskError(f"Account {account} has no {' or '.join(kind.name for kind in kinds)} {name}.")
    if len(found) > 1:
        raise TaskError(f"principal could mean role {name} or user {name}. Give one of those.")
    return audit.actor_of(found[0], account)


def abilities_of(actor: Actor) -> Judgement:
    """Return all that a principal's own policies allow, as what it would gain by them. An external id is withheld."""
    policies = actor.policies
    documents = {ref: without_shared_secrets(document) for ref, document in policies.documents.items()}
    held = replace(policies, documents=documents, boundary=without_shared_secrets(policies.boundary))
    return judge(PolicyChange(NOBODY, "identity", NO_POLICIES, held))
