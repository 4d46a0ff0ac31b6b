"""The steps by which an actor enters roles and users, by each of the catalogue's ways in.

To test each actor against each target would take quadratic time. So the targets are sorted by their ARNs, and an
actor is tested only against those that start as one of its policies' resources does, or whose trust names it.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from ..._policy.model.clauses import PRINCIPAL, RESOURCE, Clause, condition_clause
from ..._policy.model.globs import STAR
from ..._policy.model.patterns import text_pattern, whole_account
from ..._policy.solver.permits import Certainty, Facts, Permit, find_permit, surest
from ..._values.arns import last_segment, parse_arn, service_principals
from ..._values.unknown import UNKNOWN
from ..conventions import SERVICE_LINKED_PATH, belongs_to_aws
from .actor import Actor
from .catalogue import ASSUME_ROLE, ASSUMING, PASS_ROLE, RESOURCE_OF, WAYS_IN, WayIn
from .resource_policy import ResourceRules, split_principals
from .step import Move, Step

_NOT_LITERAL = re.compile(rf"[*?]|\$\{{|{UNKNOWN}")
# In the index of trusts, for one that may let in any caller of the account without a policy of the caller's own.
_ANYONE = "*"


class Targets:
    """Some actors, indexed by how they can be entered."""

    def __init__(self, actors: Iterable[Actor]) -> None:
        # Only AWS acts as a service-linked role.
        enterable = (one for one in actors if not (one.edits or one.principal.path.startswith(SERVICE_LINKED_PATH)))
        self._actors = sorted(enterable, key=_resource)
        self._by_way: dict[WayIn, tuple[list[str], list[Actor]]] = {}

    def starting_with(self, way: WayIn, prefix: str) -> Iterator[Actor]:
        """Yield the targets that suit the way, and in whose ARN the resource starts with the prefix."""
        if way not in self._by_way:
            suited = [actor for actor in self._actors if _suits(way, actor)]
            self._by_way[way] = list(map(_resource, suited)), suited
        resources, actors = self._by_way[way]
        for index in range(bisect.bisect_left(resources, prefix), len(resources)):
            if not resources[index].startswith(prefix):
                break
            yield actors[index]

    def naming(self, actor: Actor) -> list[Actor]:
        """Return the roles whose trust may name this actor, and not only its account."""
        return [*self._by_trusted_name.get(last_segment(actor.plain_arn), ()), *self._by_trusted_name.get(_ANYONE, ())]

    @cached_property
    def _by_trusted_name(self) -> dict[str, list[Actor]]:
        roles: dict[str, list[Actor]] = {}
        for role in self._actors:
            for name in set(_trusted_names(role)):
                roles.setdefault(name, []).append(role)
        return roles


def _resource(actor: Actor) -> str:
    return parse_arn(actor.plain_arn).resource


def _trusted_principals(role: Actor) -> Iterator[Clause]:
    return filter(None, (split_principals(rule)[0] for rule in role.trust.for_action(ASSUME_ROLE).allows))


def _trusted_names(role: Actor) -> Iterator[str]:
    for principals in _trusted_principals(role):
        for glob in principals.globs:
            kind, _slash, rest = parse_arn(glob.text).resource.partition("/")
            if principals.negated or glob.text == "*" or glob.symbols:
                yield _ANYONE
            elif rest:
                yield rest.partition("/")[0] if kind == "assumed-role" else last_segment(rest)


def _suits(way: WayIn, target: Actor) -> bool:
    """Tell quickly whether anybody might enter the target this way."""
    principal = target.principal
    if principal.kind is not way.target or (way.needs_profile and not principal.profiles):
        return False
    trusted = (glob for principals in _trusted_principals(target) for glob in principals.globs)
    if way is ASSUMING:
        return any(whole_account(glob.text) for glob in trusted)
    if way.service:
        names = service_principals(way.service, parse_arn(target.arn).partition)
        return any(glob.widened.matches(f"Service={name}") for glob in trusted for name in names)
    return not belongs_to_aws(principal.path)


class Entrant:
    """An actor that looks for ways in. It makes each test only once."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._steps: dict[tuple[WayIn, Actor], Step | None] = {}

    def steps_into(self, targets: Targets, at_least: Certainty, skipping: Container[Actor] = ()) -> Iterator[Step]:
        """Yield its steps into these targets, with at least this certainty. A target can come more than once."""
        for way, target in self._candidates(targets, at_least):
            if target in skipping or target.principal.address == self._actor.principal.address:
                continue
            if (way, target) not in self._steps:
                self._steps[way, target] = self._step(way, target)
            step = self._steps[way, target]
            if step and step.certainty >= at_least:
                yield step

    def _candidates(self, targets: Targets, at_least: Certainty) -> Iterator[tuple[WayIn, Actor]]:
        for target in targets.naming(self._actor):
            yield ASSUMING, target
        for way, (_moves, prefixes) in self._ways.items():
            if not way.needs or at_least is Certainty.UNCERTAIN:
                yield from ((way, target) for prefix in prefixes for target in targets.starting_with(way, prefix))

    @cached_property
    def _ways(self) -> dict[WayIn, tuple[list[Move], list[str]]]:
        """The ways for which it has the actions, each with its further moves and the prefixes of its targets."""
        ways, allowed = {}, self._actor.step_actions
        for way in WAYS_IN if allowed else ():
            if all(not allowed.isdisjoint(options) for options in way.requirements):
                moves = list(filter(None, (self._further_move(options, way) for options in way.further)))
                if len(moves) == len(way.further):
                    ways[way] = moves, self._prefixes(way.on_target)
        return ways

    def _further_move(self, options: tuple[str, ...], way: WayIn) -> Move | None:
        """Return the surest of these actions that it has on some resource of the account."""
        permits = {action: self._actor.permit(action, self._any_resource_of(action)) for action in options}
        best = surest(permits.values())
        return next((Move(action, best, way.needs) for action in options if best and permits[action] is best), None)

    def _any_resource_of(self, action: str) -> Facts:
        own = parse_arn(self._actor.arn)
        facts = Facts({"aws:resourceaccount": (own.account,)})
        if action not in RESOURCE_OF:
            return facts.with_values({RESOURCE: ("*",)})
        service, resource = RESOURCE_OF[action]
        pattern = f"arn:{own.partition}:{service}:{'' if service == 'iam' else '*'}:{own.account}:{resource}"
        return facts._replace(limits=(Clause(RESOURCE, (text_pattern(pattern, "wildcards", form="resource"),)),))

    def _prefixes(self, action: str) -> list[str]:
        """Return texts with one of which the resource in a target's ARN has to start, for the action to be allowed."""
        prefixes = set() if action else {""}
        for rule in self._actor.permissions(action).allows if action else ():
            listed = (clause.globs for clause in rule.clauses if clause.part == RESOURCE and not clause.negated)
            resources = [parse_arn(glob.text).resource for glob in next(listed, ())] or [""]
            prefixes.update(_NOT_LITERAL.split(resource)[0] for resource in resources)
        return [""] if "" in prefixes else sorted(prefixes)

    def _step(self, way: WayIn, target: Actor) -> Step | None:
        if way is ASSUMING:
            permit = ResourceRules(target.trust, must_allow=True).permit(self._actor, ASSUME_ROLE, target.as_target)
            return permit and Step.of(target, [Move(ASSUME_ROLE, permit)])
        moves = list(self._ways[way][0])
        if way.on_target:
            permit = surest(self._actor.permit(way.on_target, request) for request in _requests_on(target, way))
            if permit is None:
                return None
            moves.insert(0, Move(way.on_target, permit))
        if way.service:
            trusted = _trust_in(way.service, target)
            if trusted is None:
                return None
            moves.append(Move("", trusted))
        return Step.of(target, moves)


def _requests_on(target: Actor, way: WayIn) -> list[Facts]:
    """Return the forms that the request on the target can take."""
    if way.on_target != PASS_ROLE:
        return [target.as_target]
    names = service_principals(way.service, parse_arn(target.arn).partition)
    return [target.as_target.with_values({"iam:passedtoservice": (name,)}) for name in names]


def _trust_in(service: str, role: Actor) -> Permit | None:
    """Return why the service can assume the role on behalf of the role's own account, or None if it cannot."""
    role.rulebook.spend()
    own, trust = parse_arn(role.arn), role.trust.for_action(ASSUME_ROLE)
    of_account = condition_clause("ArnLike", "aws:SourceArn", f"arn:*:*:*:{own.account}:*", has_variables=False)
    facts = role.as_target.merged(Facts({"aws:sourceaccount": (own.account,)}, (), (of_account,), _names_one_source))
    callers = (
        facts.with_values({PRINCIPAL: (f"Service={name}",)}) for name in service_principals(service, own.partition)
    )
    return surest(find_permit([trust.allows], trust.denies, caller) for caller in callers)


def _names_one_source(clause: Clause) -> bool:
    """Tell whether a trust is only for resources with given names. IAM cannot show whether those are to be had."""
    return clause.part == "aws:sourcearn" and not clause.negated and all(STAR not in one.tokens for one in clause.globs)
