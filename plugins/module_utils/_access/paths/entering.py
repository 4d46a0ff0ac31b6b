"""The steps by which an actor enters roles and users, by each of the catalogue's ways in.

To test each actor against each target would take quadratic time. So the targets are sorted by their ARNs, and an
actor is tested only against those that start as one of its policies' resources does, or whose trust names it.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Container, Iterable, Iterator
from functools import cached_property, lru_cache
from operator import attrgetter

from ..._account.conventions import SERVICE_LINKED_PATH, belongs_to_aws
from ..._engine.model.kinds import Address
from ..._policy.model.clauses import PRINCIPAL, RESOURCE, Clause, condition_clause
from ..._policy.model.globs import ANY_TEXT, STAR, Glob
from ..._policy.model.patterns import text_pattern, whole_account
from ..._policy.model.rules import Rule
from ..._policy.solver.permits import Certainty, Facts, Permit, find_permit, surest
from ..._values.arns import last_segment, parse_arn, service_principals
from ..._values.unknown import UNKNOWN
from ..model import Model, UnreadableError
from .actor import Actor, without_resource_tags
from .anywhere import is_allowed_anywhere
from .catalogue import ASSUME_ROLE, ASSUMING, PASS_ROLE, RESOURCE_OF, WAYS_IN, WayIn
from .named import Named, named_workloads
from .resource_policy import ANY_ACCOUNT, ResourceRules, accounts_let_in, split_principals
from .rulebook import PolicyRules
from .step import Move, Step

_NOT_LITERAL = re.compile(rf"[*?]|\$\{{|{UNKNOWN}")
# In the index of trusts, for one that may let in any caller of the account without a policy of the caller's own.
_ANYONE = "*"
_MOST_REMEMBERED = 50_000
_RESOURCE = attrgetter("resource")


class Targets:
    """Some actors, indexed by how they can be entered."""

    def __init__(self, actors: Iterable[Actor]) -> None:
        # Only AWS acts as a service-linked role.
        enterable = (one for one in actors if not (one.edits or one.principal.path.startswith(SERVICE_LINKED_PATH)))
        self._actors = sorted(enterable, key=_RESOURCE)
        self._by_way: dict[tuple[WayIn, str], tuple[list[str], list[Actor]]] = {}

    def starting_with(self, way: WayIn, account: str, prefix: str) -> Iterator[Actor]:
        """Yield the account's targets that suit the way, and in whose ARN the resource starts with the prefix."""
        if (way, account) not in self._by_way:
            suited = [actor for actor in self._actors if actor.account == account and _suits(way, actor)]
            self._by_way[way, account] = list(map(_RESOURCE, suited)), suited
        resources, actors = self._by_way[way, account]
        for index in range(bisect.bisect_left(resources, prefix), len(resources)):
            if not resources[index].startswith(prefix):
                break
            yield actors[index]

    def naming(self, actor: Actor) -> list[Actor]:
        """Return the roles of its own account whose trust may name this actor, and not only that account."""
        names = (last_segment(actor.resource), _ANYONE)
        return [role for name in names for role in self._by_trusted_name.get((actor.account, name), ())]

    def open_to(self, account: str) -> list[Actor]:
        """Return the roles of other accounts whose trust may let in a principal of this one."""
        roles = (role for one in (account, ANY_ACCOUNT) for role in self._by_trusted_account.get(one, ()))
        return [role for role in roles if role.account != account]

    @cached_property
    def _by_trusted_name(self) -> dict[tuple[str, str], list[Actor]]:
        roles: dict[tuple[str, str], list[Actor]] = {}
        for role in self._actors:
            for name in _trusted_names(role.trust):
                roles.setdefault((role.account, name), []).append(role)
        return roles

    @cached_property
    def _by_trusted_account(self) -> dict[str, list[Actor]]:
        roles: dict[str, list[Actor]] = {}
        for role in self._actors:
            for account in accounts_let_in(role.trust):
                roles.setdefault(account, []).append(role)
        return roles


def _trusted_principals(trust: PolicyRules) -> Iterator[Clause]:
    return filter(None, (split_principals(rule)[0] for rule in trust.for_action(ASSUME_ROLE).allows))


@lru_cache(maxsize=_MOST_REMEMBERED)
def _trusted_names(trust: PolicyRules) -> frozenset[str]:
    names = set()
    for principals in _trusted_principals(trust):
        for glob in principals.globs:
            kind, _slash, rest = parse_arn(glob.text).resource.partition("/")
            if principals.negated or glob.text == "*" or glob.symbols:
                names.add(_ANYONE)
            elif rest:
                names.add(rest.partition("/")[0] if kind == "assumed-role" else last_segment(rest))
    return frozenset(names)


def _suits(way: WayIn, target: Actor) -> bool:
    """Tell quickly whether anybody might enter the target this way."""
    principal = target.principal
    if principal.kind is not way.target or (way.needs_profile and not principal.profiles):
        return False
    if way is ASSUMING or way.service:
        return _may_trust(target.trust, way.service)
    return not belongs_to_aws(principal.path)


@lru_cache(maxsize=_MOST_REMEMBERED)
def _may_trust(trust: PolicyRules, service: str) -> bool:
    """Tell whether a trust may let in a service or, without one, a whole account."""
    trusted = (glob for principals in _trusted_principals(trust) for glob in principals.globs)
    if not service:
        return any(whole_account(glob.text) for glob in trusted)
    # China has every spelling.
    names = service_principals(service, "aws-cn")
    return any(glob.widened.matches(f"Service={name}") for glob in trusted for name in names)


class Entrant:
    """An actor that looks for ways in. It makes each test only once."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._steps: dict[tuple[WayIn, Actor, str], Step | None] = {}

    def steps_into(
        self, model: Model, targets: Targets, at_least: Certainty, skipping: Container[Actor] = ()
    ) -> Iterator[Step]:
        """Yield its steps into these targets, with at least this certainty. A target can come more than once."""
        for candidate in self._candidates(model, targets, at_least):
            _way, target, _workload = candidate
            if target in skipping or target.address == self._actor.address:
                continue
            if candidate not in self._steps:
                self._steps[candidate] = self._step(*candidate)
            step = self._steps[candidate]
            if step and step.certainty >= at_least:
                yield step

    def may_enter(self, account: str) -> bool:
        """Tell quickly whether its own policies may let it assume a role of another account."""
        if ASSUME_ROLE not in self._actor.step_actions:
            return False
        roles = text_pattern(f"arn:*:iam::{account}:role/*", "wildcards", form="resource")
        return any(glob.widened.may_overlap(roles) for glob in self._resources(ASSUME_ROLE))

    def _candidates(self, model: Model, targets: Targets, at_least: Certainty) -> Iterator[tuple[WayIn, Actor, str]]:
        """Yield each way with a target that it may lead to, and with the ARN of what runs as that, if it is known."""
        for target in targets.naming(self._actor):
            yield ASSUMING, target, ""
        if ASSUMING in self._ways:
            named = tuple(self._ways[ASSUMING][1])
            elsewhere = targets.open_to(self._actor.account)
            yield from ((ASSUMING, target, "") for target in elsewhere if target.resource.startswith(named))
        for way, (_moves, prefixes) in self._ways.items():
            suited = (
                target for prefix in prefixes for target in targets.starting_with(way, self._actor.account, prefix)
            )
            if not way.needs:
                yield from ((way, target, "") for target in suited)
            elif self._named[way].workloads or not at_least.is_certain:
                yield from self._taking_over(model, way, list(suited), at_least)

    def _taking_over(
        self, model: Model, way: WayIn, suited: list[Actor], at_least: Certainty
    ) -> Iterator[tuple[WayIn, Actor, str]]:
        """What the policies name leads to its own role. What is unnamed, missing or unreadable may lead to any."""
        workloads, may_be_any = self._named[way]
        for workload in workloads if suited else ():
            region = workload.region or model.region
            try:
                entry = model.entry(Address(way.workload, workload.name, region=region))
                role = model.role_of(entry)
            except UnreadableError:
                entry = role = None
            may_be_any |= entry is None
            service, resource = RESOURCE_OF[way.further[0][0]]
            arn = (
                f"arn:{model.caller.partition}:{service}:{region}:{model.caller.account}:{resource[:-1]}{workload.name}"
            )
            yield from ((way, target, arn) for target in suited if role and target.principal.address == role.address)
        if may_be_any and not at_least.is_certain:
            yield from ((way, target, "") for target in suited)

    @cached_property
    def _named(self) -> dict[WayIn, Named]:
        def allows(way: WayIn) -> list[Rule]:
            return [rule for action in way.further[0] for rule in self._actor.permissions(action).allows]

        return {way: named_workloads(way, allows(way)) for way in self._ways if way.needs}

    @cached_property
    def _ways(self) -> dict[WayIn, tuple[list[Move], list[str]]]:
        """The ways for which it has the actions, each with its further moves and the prefixes of its targets."""
        ways, allowed = {}, self._actor.step_actions
        for way in WAYS_IN if allowed else ():
            has_actions = all(not allowed.isdisjoint(options) for options in way.requirements)
            if has_actions and (moves := self._further_moves(way)) is not None:
                ways[way] = moves, self._prefixes(way.on_target)
        return ways

    def _further_moves(self, way: WayIn, workload: str = "") -> list[Move] | None:
        """Return the surest action of each requirement, on this ARN or else on some resource of the account."""
        moves = []
        for options in way.further:
            requests = {action: self._any_resource_of(action) for action in options}
            if workload:
                requests = {action: facts.with_values({RESOURCE: (workload,)}) for action, facts in requests.items()}
            permits = {action: self._actor.permit(action, facts) for action, facts in requests.items()}
            best = surest(permits.values())
            if best is None:
                return None
            needs, allowed = "" if workload else way.needs, [action for action in options if permits[action]]
            anywhere = [one for one in allowed if needs and is_allowed_anywhere(self._actor, one, RESOURCE_OF[one])]
            surest_ones = (action for action, permit in permits.items() if permit and permit.allows == best.allows)
            moves.append(Move(next(iter(anywhere or surest_ones)), best, needs, bool(anywhere)))
        return moves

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
        resources = [parse_arn(glob.text).resource for glob in self._resources(action)] if action else [""]
        prefixes = {_NOT_LITERAL.split(resource)[0] for resource in resources}
        return [""] if "" in prefixes else sorted(prefixes)

    def _resources(self, action: str) -> Iterator[Glob]:
        """Yield patterns for all that its Allows may let it make the action on."""
        for rule in self._actor.permissions(action).allows:
            listed = (clause.globs for clause in rule.clauses if clause.part == RESOURCE and not clause.negated)
            yield from next(listed, ()) or (ANY_TEXT,)

    def _step(self, way: WayIn, target: Actor, workload: str) -> Step | None:
        if way is ASSUMING:
            permit = ResourceRules(target.trust, must_allow=True).permit(self._actor, ASSUME_ROLE, target.as_target)
            return permit and Step.of(target, [Move(ASSUME_ROLE, permit)])
        moves = self._further_moves(way, workload) if workload else list(self._ways[way][0])
        if moves is None:
            return None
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
    partition = parse_arn(target.arn).partition
    names = [name for service in (way.service, *way.passed_to) for name in service_principals(service, partition)]
    # AWS does not promise that a role's tags reach this request, so a Deny by them does not hold.
    forms = [target.as_target, without_resource_tags(target.as_target)] if target.principal.tags else [target.as_target]
    return [form.with_values({"iam:passedtoservice": (name,)}) for form in forms for name in names]


def _trust_in(service: str, role: Actor) -> Permit | None:
    """Return why the service can assume the role on behalf of the role's own account, or None if it cannot."""
    role.rulebook.spend()
    own, trust = parse_arn(role.arn), role.trust.for_action(ASSUME_ROLE)
    of_account = condition_clause("ArnLike", "aws:SourceArn", f"arn:*:*:*:{own.account}:*", has_variables=False)
    facts = role.as_target.merged(Facts({"aws:sourceaccount": (own.account,)}, (), (of_account,), _names_one_source))
    callers = (
        facts.with_values({PRINCIPAL: (f"Service={name}",)}) for name in service_principals(service, own.partition)
    )
    return surest(find_permit([[trust.allows]], trust.denies, caller) for caller in callers)


def _names_one_source(clause: Clause) -> bool:
    """Tell whether a trust is only for resources with given names. IAM cannot show whether those are to be had."""
    return clause.part == "aws:sourcearn" and not clause.negated and all(STAR not in one.tokens for one in clause.globs)
