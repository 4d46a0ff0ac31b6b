"""Questions to an account as it is: who can make a request, who can become an administrator, and who can enter."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..._account.principal import Principal
from ..._kinds.iam import GROUP, PRINCIPAL_KINDS
from ..._policy.guard.breaches import admits_outsiders
from ..._policy.language.document import Document
from ..._policy.model.clauses import RESOURCE, Clause
from ..._policy.model.names import PolicyRef
from ..._policy.model.patterns import text_pattern
from ..._policy.model.trusted import Trusted
from ..._policy.solver.permits import Certainty, Facts, Permit
from ..._values.arns import last_segment, parse_arn
from ..model import Model
from .actor import Actor, facts_of_target
from .cast import Cast, generated_names_in
from .catalogue import ENTRY_ACTIONS
from .graph import Graph
from .outsiders import Outsider, outsiders_in
from .resource_policy import ResourceRules
from .step import Step, Steps, is_sure

# The keys whose values belong to the resource, or to the service that holds it.
_HIDDEN_KEY = re.compile(r".*(resourcetag|existingobjecttag|buckettag)/.*|aws:sourceowner")
_CERTAIN_FIRST = (Certainty.CONDITIONAL, Certainty.UNCERTAIN)


class OwnPolicy(NamedTuple):
    """The policy of the resource that a request is made on."""

    # Such as "the policy of bucket logs".
    ref: PolicyRef
    document: Document
    # Whether nothing is allowed without it, as with a role's trust and a key's policy.
    must_allow: bool = False


class Request(NamedTuple):
    action: str
    # An ARN, or a pattern. A pattern asks for any of the resources that it matches.
    resource: str
    policy: OwnPolicy | None = None


class Answer(NamedTuple):
    """Somebody who can do what was asked, by these steps. Without any, it can as it is."""

    who: Actor | Outsider
    steps: Steps
    # Why the request is allowed at the path's end. None if the question was about administrators.
    permit: Permit | None = None

    @property
    def is_certain(self) -> bool:
        permit = self.permit
        return is_sure(self.steps) and not (permit and (permit.is_in_doubt or permit.certainty is Certainty.UNCERTAIN))


class Audit:
    """Its methods raise ExhaustedError if the account has too many steps to test."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._cast = Cast(generated_names_in(model))
        model.prefetch_policies(model.principals.values())
        self._graph = Graph(model, self._cast, through_administrators=True)

    def administrators(self) -> list[Answer]:
        """Return who is, or can become, an administrator."""
        goals = {actor: None for actor in self._everybody() if actor.is_administrator}
        return self._leading_to(goals)

    def able_to_make(self, request: Request) -> list[Answer]:
        """Return who can make the request, itself or after some steps."""
        action, policy, facts = request.action, request.policy, self._facts_of(request.resource)
        if policy is None:
            permits = {actor: actor.permit(action, facts) for actor in self._everybody()}
            return self._leading_to({actor: permit for actor, permit in permits.items() if permit})
        rulebook, account = self._cast.rulebook, self._model.caller.account
        rules = ResourceRules(rulebook.rules_of(policy.document, policy.ref), policy.must_allow)
        permits = {actor: rules.permit(actor, action, facts) for actor in self._everybody()}
        actions = dict.fromkeys((*ENTRY_ACTIONS, "CanonicalUser"), (action,))
        outsiders = outsiders_in(policy.document, policy.ref, actions, facts, account, rulebook)
        direct = {outsider.key: Answer(outsider, (), outsider.permit) for outsider in outsiders}
        by_path = self._leading_to({actor: permit for actor, permit in permits.items() if permit})
        return [*direct.values(), *(finding for finding in by_path if finding.who.key not in direct)]

    def entrances(self, trusted: Trusted) -> Iterator[tuple[Outsider, Step]]:
        """Yield each caller who is not trusted, with its step into a role that trusts it."""
        for entrances in self._graph.entrances.values():
            for outsider, step in entrances:
                if admits_outsiders(outsider.policy, trusted, self._model.caller.account):
                    yield outsider, step

    def in_doubt(self) -> list[Principal]:
        """Return the roles and users with a policy that cannot be read or parsed."""

        def has_doubt(actor: Actor) -> bool:
            rules = (*actor.rules.policies, actor.rules.boundary, actor.trust)
            return bool(actor.policies.unread) or any(one.is_in_doubt for one in rules if one)

        return [actor.principal for actor in self._everybody() if not actor.edits and has_doubt(actor)]

    def _everybody(self) -> list[Actor]:
        """Return the graph's actors, and the service-linked roles, which take no step."""
        callers = (address for address in sorted(self._model.principals) if address.kind != GROUP.name)
        return list(
            dict.fromkeys([*(self._cast.as_it_is(self._model, one) for one in callers), *self._graph.all_actors])
        )

    def _facts_of(self, resource: str) -> Facts:
        if principal := principal_with_arn(self._model, resource):
            return facts_of_target(principal, resource)
        owner = parse_arn(resource).account
        owner = owner if owner.isdigit() else self._model.caller.account
        facts = Facts(dict.fromkeys(("aws:resourceaccount", "s3:resourceaccount"), (owner,)), is_hidden=_is_hidden)
        if {"*", "?"}.isdisjoint(resource):
            return facts.with_values({RESOURCE: (resource,)})
        return facts._replace(limits=(Clause(RESOURCE, (text_pattern(resource, "wildcards", form="resource"),)),))

    def _leading_to(self, goals: Mapping[Actor, Permit | None]) -> list[Answer]:
        """Return each role, user and outsider that leads to one of the goals, by its shortest certain path if any."""
        findings: dict[object, Answer] = {}
        for at_least in _CERTAIN_FIRST:
            sure_enough = (actor for actor, permit in goals.items() if permit is None or permit.certainty >= at_least)
            paths = self._graph.paths_to(sure_enough, at_least)
            found: list[tuple[Actor | Outsider, Steps]] = [(one, paths[one]) for one in paths if not one.edits]
            for entrances in self._graph.entrances.values():
                options = [(one, (step, *paths[step.target])) for one, step in entrances if step.target in paths]
                found += sorted(options, key=lambda option: len(option[1]))[:1]
            for who, steps in found:
                end = steps[-1].target if steps else who
                findings.setdefault(who.key, Answer(who, steps, goals[end] if isinstance(end, Actor) else None))
        return list(findings.values())


def principal_with_arn(model: Model, arn: str) -> Principal | None:
    """Return the account's role, user or group that has this ARN, if there is one."""
    kind = PRINCIPAL_KINDS.get(parse_arn(arn).resource.partition("/")[0])
    principal = model.principals.get(kind.address(last_segment(arn))) if kind else None
    return principal if principal and model.arn_of(principal) == arn else None


def _is_hidden(clause: Clause) -> bool:
    return bool(_HIDDEN_KEY.fullmatch(clause.part))
