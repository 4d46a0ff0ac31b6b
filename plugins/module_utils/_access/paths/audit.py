"""Questions to an account as it is: who can make a request, who can become whom, and who can enter."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..._account.principal import Principal
from ..._kinds.iam import GROUP, PRINCIPAL_KINDS
from ..._policy.guard.breaches import admits_outsiders
from ..._policy.language.document import Document
from ..._policy.model.clauses import ACTION, RESOURCE, Clause
from ..._policy.model.names import PolicyRef
from ..._policy.model.patterns import action_pattern, text_pattern
from ..._policy.model.trusted import Trusted
from ..._policy.solver.permits import Certainty, Facts, Permit
from ..._values.arns import account_of, last_segment, parse_arn
from ..linked import NO_LINKS, Linked
from ..model import Model, UnreadableError
from .accounts import Account, Entrance, LinkedAccounts
from .actor import Actor, facts_of_target
from .cast import Cast, generated_names_in
from .catalogue import ENTRY_ACTIONS
from .graph import Graph, ends_that_count
from .outsiders import Outsider, outsiders_in
from .resource_policy import ANY_ACCOUNT, ResourceRules, accounts_let_in
from .step import Steps, is_sure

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
    # Either may be a pattern, which asks for any that it matches.
    action: str
    resource: str
    policy: OwnPolicy | None = None
    # Whether what is inside the resource counts too, as the objects of a bucket are.
    with_contents: bool = False
    # The resource's account, if that is known.
    owner: str = ""


class Answer(NamedTuple):
    """Somebody who can do what was asked, by these steps. Without any, it can as it is."""

    who: Actor | Outsider
    steps: Steps
    # Why the request is allowed at the path's end. None if the question was about administrators.
    permit: Permit | None = None

    @property
    def first_actor(self) -> Actor:
        """The principal itself, or the role that lets the outsider in."""
        return self.who if isinstance(self.who, Actor) else self.steps[0].target

    @property
    def is_certain(self) -> bool:
        permit = self.permit
        return is_sure(self.steps) and not (permit and (permit.is_in_doubt or permit.certainty is Certainty.UNCERTAIN))


class Audit:
    """Its methods raise ExhaustedError if there are too many steps to test."""

    def __init__(self, model: Model, linked: Linked = NO_LINKS) -> None:
        self._cast = Cast(generated_names_in(model), model.caller.account)
        model.prefetch_policies(model.principals.values())
        self._home = Account(model, self._cast, through_administrators=True)
        self.linked = LinkedAccounts(self._cast, linked, through_administrators=True)
        self._graph = Graph(self._home, self.linked, self._cast)

    def administrators(self, only: Actor | None = None) -> list[Answer]:
        """Return who is or can become an administrator here, and who from here can become one in a linked account."""
        if only:
            return self._answer_for(
                only, {actor: None for actor in self._reached_from([only]) if actor.is_administrator}
            )
        here = self._leading_to({actor: None for actor in self._everybody(self._home) if actor.is_administrator})
        named = {answer.who.key for answer in here}
        others = [actor for actor in self._home.actors.values() if actor.key not in named] if self.linked.ids else []
        there = self._leading_to({actor: None for actor in self._reached_from(others) if actor.is_administrator})
        return [*here, *(one for one in there if one.who.key not in named and not one.first_actor.is_linked)]

    def able_to_make(self, request: Request, only: Actor | None = None) -> list[Answer]:
        """Return who can make the request, itself or after some steps.

        A resource of no known account is taken to be in the own one or, for one principal, in any that it can reach.
        """
        action, policy = request.action, request.policy
        if only and request.owner:
            return [answer for answer in self.able_to_make(request) if answer.who is only]
        if only:
            reached = self._reached_from([only])
            permits = {one: one.permit(action, _facts_of(request, self.model_of(one.account))) for one in reached}
            return self._answer_for(only, {actor: permit for actor, permit in permits.items() if permit})
        owner = next(iter(self._graph.accounts(request.owner.__eq__)), self._home)
        facts = _facts_of(request, owner.model)
        if policy is None:
            permits = {actor: actor.permit(action, facts) for actor in self._everybody(owner)}
            return self._leading_to({actor: permit for actor, permit in permits.items() if permit})
        rulebook = self._cast.rulebook
        rules = ResourceRules(rulebook.rules_of(policy.document, policy.ref), policy.must_allow)
        let_in = {owner.id, *accounts_let_in(rules.rules)}
        accounts = self._graph.accounts(lambda one: one in let_in or ANY_ACCOUNT in let_in)
        permits = {actor: rules.permit(actor, action, facts) for one in accounts for actor in self._everybody(one)}
        actions = dict.fromkeys((*ENTRY_ACTIONS, "CanonicalUser"), (action,))
        outsiders = outsiders_in(policy.document, policy.ref, actions, facts, owner.id, rulebook)
        direct = {outsider.key: Answer(outsider, (), outsider.permit) for outsider in outsiders}
        by_path = self._leading_to({actor: permit for actor, permit in permits.items() if permit})
        return [*direct.values(), *(finding for finding in by_path if finding.who.key not in direct)]

    def actor_of(self, principal: Principal, account: str) -> Actor:
        return self._cast.as_it_is(self.model_of(account), principal.address)

    def model_of(self, account: str) -> Model:
        """Return the model of the own account or of a linked one, or raise UnreadableError."""
        for found in self._graph.accounts(account.__eq__):
            return found.model
        raise UnreadableError("; ".join(self.linked.unread) or f"account {account} is not linked")

    def reached_by(self, source: Actor) -> list[Answer]:
        """Return whom a principal can become, each by its shortest certain path if any."""
        found: dict[Actor, Steps] = {}
        for at_least in _CERTAIN_FIRST:
            paths = self._graph.paths_from({source: ()}, at_least, source, is_last=lambda actor: False)
            ruled = {end.account for end in found if end.is_administrator}
            found |= {
                end: paths[end] for end in ends_that_count(paths) if end not in found and end.account not in ruled
            }
        return [Answer(source, steps) for steps in found.values() if steps]

    def entrances(self, trusted: Trusted) -> Iterator[Entrance]:
        """Yield each caller who is not trusted, with its step into a role of the own account."""
        for entrances in self._graph.entrances().values():
            yield from (one for one in entrances if admits_outsiders(one[0].policy, trusted, self._home.id))

    def in_doubt(self) -> list[Actor]:
        """Return the roles and users with a policy that cannot be read or parsed, in the accounts read so far."""

        def has_doubt(actor: Actor) -> bool:
            rules = (*actor.rules.policies, actor.rules.boundary, actor.trust)
            return bool(actor.policies.unread) or any(one.is_in_doubt for one in rules if one)

        everybody = (actor for account in (self._home, *self.linked.read) for actor in self._everybody(account))
        return [actor for actor in everybody if not actor.edits and has_doubt(actor)]

    def _reached_from(self, actors: Iterable[Actor]) -> Iterable[Actor]:
        return self._graph.paths_from(dict.fromkeys(actors, ()), Certainty.UNCERTAIN, is_last=lambda actor: False)

    def _answer_for(self, actor: Actor, goals: Mapping[Actor, Permit | None]) -> list[Answer]:
        return [answer for answer in self._leading_to(goals) if answer.who is actor]

    def _everybody(self, account: Account) -> list[Actor]:
        """Return an account's actors, and its service-linked roles, which take no step."""
        callers = (address for address in sorted(account.model.principals) if address.kind != GROUP.name)
        return list(dict.fromkeys([*(self._cast.as_it_is(account.model, one) for one in callers), *account.all_actors]))

    def _leading_to(self, goals: Mapping[Actor, Permit | None]) -> list[Answer]:
        """Return each role, user and outsider that leads to one of the goals, by its shortest certain path if any."""
        findings: dict[object, Answer] = {}
        for at_least in _CERTAIN_FIRST:
            sure_enough = (actor for actor, permit in goals.items() if permit is None or permit.certainty >= at_least)
            paths = self._graph.paths_to(sure_enough, at_least)
            found: list[tuple[Actor | Outsider, Steps]] = [(one, paths[one]) for one in paths if not one.edits]
            for entrances in self._graph.entrances(paths).values():
                options = [(one, (step, *paths[step.target])) for one, step in entrances if step.target in paths]
                found += sorted(options, key=lambda option: len(option[1]))[:1]
            for who, steps in found:
                end = steps[-1].target if steps else who
                findings.setdefault(who.key, Answer(who, steps, goals[end] if isinstance(end, Actor) else None))
        return list(findings.values())


def _facts_of(request: Request, model: Model) -> Facts:
    """Return what is known of a request. `model` is that of the resource's account, if that can be read."""
    resource, action = request.resource, action_pattern(request.action)
    limits = [] if action.is_literal else [Clause(ACTION, (action,))]
    if principal := principal_with_arn(model, resource):
        return facts_of_target(principal, resource)._replace(limits=tuple(limits))
    owner = account_of(resource) if account_of(resource).isdigit() else model.caller.account
    values = dict.fromkeys(("aws:resourceaccount", "s3:resourceaccount"), (owner,))
    if request.with_contents or not {"*", "?"}.isdisjoint(resource):
        patterns = [resource, f"{resource}/*"] if request.with_contents else [resource]
        limits.append(Clause(RESOURCE, tuple(text_pattern(one, "wildcards", form="resource") for one in patterns)))
    else:
        values[RESOURCE] = (resource,)
    return Facts(values, limits=tuple(limits), is_hidden=_is_hidden)


def principal_with_arn(model: Model, arn: str) -> Principal | None:
    """Return the account's role, user or group that has this ARN, if there is one."""
    kind = PRINCIPAL_KINDS.get(parse_arn(arn).resource.partition("/")[0])
    principal = model.principals.get(kind.address(last_segment(arn))) if kind else None
    return principal if principal and model.arn_of(principal) == arn else None


def _is_hidden(clause: Clause) -> bool:
    return bool(_HIDDEN_KEY.fullmatch(clause.part))
