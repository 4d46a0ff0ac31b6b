"""The steps by which an actor gives more access to itself, to a principal that it can enter, or to one that it makes.

Such a step leads to another actor: the same principal, with the policies that the edits leave it. A boundary or a Deny
that the editor cannot remove still holds there.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from ..._account.conventions import belongs_to_aws, is_aws_managed
from ..._account.principal import Principal
from ..._account.relations import address_of
from ..._engine.model.kinds import ResourceKind
from ..._kinds.iam import GROUP, ROLE, USER
from ..._policy.language.statements import ALLOW_EVERYTHING, has_deny, statements
from ..._policy.model.clauses import RESOURCE
from ..._policy.model.globs import Glob
from ..._policy.model.names import PolicyRef, Slot
from ..._policy.solver.permits import SUREST_FIRST, Certainty, Facts, Permit
from ..._policy.solver.samples import samples
from ..._values.arns import last_segment, parse_arn
from ..holdings import Holding
from ..model import Model
from . import catalogue
from .actor import Actor, facts_of_target
from .anywhere import is_allowed_anywhere
from .cast import Cast
from .catalogue import RaisingCall
from .entering import Targets
from .step import Move, Step

_ADDED = PolicyRef(Slot.OTHER, "a policy that is added on the way")
# Among an actor's edits, for a principal that does not exist until somebody on the path makes it.
MADE = "made"


class _Raised(NamedTuple):
    """A principal after some moves."""

    actor: Actor
    moves: tuple[Move, ...]


def raising_steps(editor: Actor, model: Model, cast: Cast, targets: Targets) -> list[Step]:
    """Return the editor's steps to raised actors. Once one is sure to make an administrator, no others matter."""
    steps: dict[Actor, Step] = {}
    for at_least in SUREST_FIRST:
        for actor, moves in _Raising(editor, model, cast, at_least).everything(targets):
            steps.setdefault(actor, Step.of(actor, moves))
            if actor.is_administrator:
                return list(steps.values())
    return list(steps.values())


class _Raising:
    """What one editor can make of principals, by moves of at least one certainty."""

    def __init__(self, editor: Actor, model: Model, cast: Cast, at_least: Certainty) -> None:
        self._editor, self._model, self._cast, self._at_least = editor, model, cast, at_least
        self._aws_policies = [
            f"arn:{model.caller.partition}:iam::aws:policy/{name}" for name in catalogue.ADMINISTRATOR_POLICIES
        ]

    def everything(self, targets: Targets) -> Iterator[_Raised]:
        """Yield the editor itself, whom it can enter and whom it can make, each with more access than before."""
        editor = self._editor
        yield from self._with_more_access(editor, may_add=not editor.edits)
        if editor.is_administrator:
            return
        entered: set[Actor] = set()
        for entry in self._cast.entrant(editor).steps_into(self._model, targets, self._at_least, skipping=entered):
            entered.add(entry.target)
            for actor, moves in self._with_more_access(entry.target):
                yield _Raised(actor, (*moves, *entry.moves))
        for made, creation, entry_moves in self._makeable():
            for actor, moves in self._with_more_access(made):
                yield _Raised(actor, (creation, *moves, *entry_moves))

    def _with_more_access(self, target: Actor, may_add: bool = True) -> Iterator[_Raised]:
        """Yield the most that edits make of the target, alone and after each policy or group that it can be given."""
        if belongs_to_aws(target.principal.path):
            return
        plain = self._edited(_Raised(target, ()))
        options: Iterable[_Raised] = ()
        # A policy that allows everything leaves nothing for a group to add.
        if may_add and _ADDED not in plain.actor.policies.documents:
            options = (one if one.actor.is_administrator else self._edited(one) for one in self._additions(target))
        for raised in (plain, *options):
            if raised.moves and self._cast.rulebook.allows_more(raised.actor.rules, than=target.rules):
                yield raised

    def _edited(self, start: _Raised) -> _Raised:
        """Make one edit after another, until none is left or they have made an administrator."""
        raised = start
        while edited := self._grant(raised) or self._lift_boundary(raised) or self._lift_deny(raised):
            raised = edited
            if raised.actor.is_administrator and not start.actor.is_administrator:
                break
        return raised

    def _grant(self, raised: _Raised) -> _Raised | None:
        actor = raised.actor
        if _ADDED in actor.policies.documents:
            return None
        holders = (actor.principal, *self._model.groups_of(actor.principal))
        options = [(catalogue.PUT_POLICY, holder, "") for holder in holders]
        options += [(catalogue.ATTACH_POLICY, holder, arn) for holder in holders for arn in self._aws_policies]
        options += [
            (edit, holding.holder, holding.arn)
            for edit in catalogue.POLICY_REWRITES
            for holding in self._holdings(actor)
            if holding.arn
        ]
        documents = {**actor.policies.documents, _ADDED: ALLOW_EVERYTHING}
        if granted := self._after(raised, options, str(_ADDED), documents=documents):
            return granted
        for arn, creation in self._new_policies:
            options = [(catalogue.ATTACH_POLICY, holder, arn) for holder in holders]
            if granted := self._after(
                _Raised(actor, (*raised.moves, creation)), options, str(_ADDED), documents=documents
            ):
                return granted
        return None

    @cached_property
    def _new_policies(self) -> list[tuple[str, Move]]:
        """The ARNs of some policies that the editor can make, each with the move that does."""
        editor, action = self._editor, catalogue.CREATE_POLICY
        if action not in editor.step_actions:
            return []
        attaching = (catalogue.ATTACH_POLICY.action(kind) for kind in (ROLE, USER, GROUP))
        resources = _sample_resources(self._globs_in((action, *attaching), RESOURCE, "iam:policyarn"), "policy")
        arns = (arn for arn in map(self._model.caller.iam_arn, resources) if address_of(arn) not in self._model.listed)
        moves = ((arn, self._move(action, editor.permit(action, Facts({RESOURCE: (arn,)})))) for arn in arns)
        return [(arn, move) for arn, move in moves if move]

    @cached_property
    def _known_policies(self) -> list[str]:
        """The ARNs of the account's own policies, and of those of AWS that it uses or that the editor's rules name."""
        tests = self._globs_in(self._editor.step_actions, "iam:policyarn", "iam:permissionsboundary")
        named = (glob.text for glob in tests if glob.is_literal and is_aws_managed(glob.text))
        own = (policy.arn for policy in self._model.own_policies)
        return [
            arn
            for arn in dict.fromkeys((*own, *self._model.aws_policies_in_use, *sorted(named)))
            if self._model.policy(arn)
        ]

    def _globs_in(self, actions: Iterable[str], *parts: str) -> list[Glob]:
        """Return the patterns that the editor's rules for these actions have for these parts of a request."""
        sides = map(self._editor.permissions, actions)
        rules = (rule for side in sides for rule in (*side.allows, *side.denies, *(side.boundary or ())))
        clauses = (clause for rule in rules for clause in rule.clauses if clause.part in parts)
        return [glob.widened for clause in clauses for glob in clause.globs]

    def _lift_boundary(self, raised: _Raised) -> _Raised | None:
        principal = raised.actor.principal
        if raised.actor.policies.boundary is None:
            return None
        options = [(catalogue.DELETE_BOUNDARY, principal, "")]
        options += [(catalogue.PUT_BOUNDARY, principal, arn) for arn in self._aws_policies]
        options += [(edit, principal, principal.boundary) for edit in catalogue.POLICY_REWRITES]
        return self._after(raised, options, "without its boundary", boundary=None)

    def _lift_deny(self, raised: _Raised) -> _Raised | None:
        documents = raised.actor.policies.documents
        for ref, holder, arn in self._holdings(raised.actor):
            only_denies = all(has_deny({"Statement": [one]}) for one in statements(documents[ref]))
            # Otherwise its Allows would go with it.
            if has_deny(documents[ref]) and (only_denies or _ADDED in documents):
                removals = catalogue.MANAGED_REMOVALS if arn else catalogue.INLINE_REMOVALS
                others = {other: document for other, document in documents.items() if other != ref}
                options = [(edit, holder, arn) for edit in removals]
                if holder.kind is GROUP:
                    options.append((catalogue.LEAVE_GROUP, holder, ""))
                if lifted := self._after(raised, options, f"without {ref}", documents=others):
                    return lifted
        return None

    def _holdings(self, actor: Actor) -> list[Holding]:
        return [one for one in self._model.holdings_of(actor.principal) if one.ref in actor.policies.documents]

    def _after(
        self, raised: _Raised, options: Iterable[tuple[RaisingCall, Principal, str]], effect: str, **fields: Any
    ) -> _Raised | None:
        """Return the actor with these fields of its policies, if one of the options for that edit is allowed."""
        actor = raised.actor
        # An actor that raises itself makes each edit with what the last has given it.
        editor = actor if actor.principal.address == self._editor.principal.address else self._editor
        move = next(filter(None, (self._edit(editor, *option) for option in options)), None)
        if move is None:
            return None
        policies = replace(actor.policies, **fields)
        principal = actor.principal if policies.boundary else actor.principal._replace(boundary="")
        edited = self._cast.actor(self._model, principal, policies, actor.edits | {effect})
        return _Raised(edited, (*raised.moves, move))

    def _edit(self, editor: Actor, edit: RaisingCall, holder: Principal, policy_arn: str) -> Move | None:
        action, policy = edit.action(holder.kind), self._cast.rulebook.stand_in(policy_arn)
        if action not in editor.step_actions or (edit.is_on_policy and is_aws_managed(policy)):
            return None
        request = Facts({RESOURCE: (policy,)}) if edit.is_on_policy else self._request_on(holder)
        if edit.policy_key:
            request = request.with_values({edit.policy_key: (policy,)})
        is_anywhere = bool(edit.needs) and is_allowed_anywhere(editor, action, ("iam", "policy/*"))
        return self._move(action, editor.permit(action, request), edit.needs, is_anywhere)

    def _move(self, action: str, permit: Permit | None, needs: str = "", is_anywhere: bool = False) -> Move | None:
        move = permit and Move(action, permit, needs, is_anywhere)
        return move if move and move.certainty >= self._at_least else None

    def _request_on(self, principal: Principal) -> Facts:
        facts = facts_of_target(principal, self._cast.rulebook.stand_in(self._model.arn_of(principal)))
        # The maker of a principal chooses its tags.
        return facts if principal.address in self._model.principals else facts._replace(complete=())

    def _additions(self, target: Actor) -> Iterator[_Raised]:
        """Yield the target with each existing policy that the editor can attach, and in each group that it can join."""
        editor, principal = self._editor, target.principal

        def added(changed: Principal, what: str, move: Move) -> _Raised:
            return _Raised(self._cast.actor(self._model, changed, edits=target.edits | {f"with {what}"}), (move,))

        holders = [principal, *self._model.groups_of(principal)]
        holders = [one for one in holders if catalogue.ATTACH_POLICY.action(one.kind) in editor.step_actions]
        for arn in self._known_policies if holders else ():
            moves = (self._edit(editor, catalogue.ATTACH_POLICY, holder, arn) for holder in holders)
            if arn not in principal.attached and (move := next(filter(None, moves), None)):
                yield added(
                    principal._replace(attached=(*principal.attached, arn)), f"policy {last_segment(arn)}", move
                )
        if principal.kind is USER and catalogue.JOIN_GROUP in editor.step_actions:
            for group in (one for one in self._model.principals.values() if one.kind is GROUP):
                move = self._move(catalogue.JOIN_GROUP, editor.permit(catalogue.JOIN_GROUP, self._request_on(group)))
                if move and group.name not in principal.groups:
                    yield added(principal._replace(groups=(*principal.groups, group.name)), group.title, move)

    def _makeable(self) -> Iterator[tuple[Actor, Move, Sequence[Move]]]:
        """Yield each role or user that the editor can make, with the move that does, and those that then enter it."""
        for kind in (ROLE, USER):
            action = catalogue.CREATIONS[kind.name]
            for principal in self._new_principals(kind, action) if action in self._editor.step_actions else ():
                request = self._request_on(principal)
                creation = self._move(action, self._editor.permit(action, request))
                ways = (way.on_target for way in catalogue.WAYS_IN if way.target is USER and kind is USER)
                entry = list(filter(None, (self._move(one, self._editor.permit(one, request)) for one in ways)))[:1]
                if creation and (entry or kind is ROLE):
                    edits = frozenset({MADE, f"within {last_segment(principal.boundary) or 'no boundary'}"})
                    yield self._cast.actor(self._model, principal, edits=edits), creation, entry

    def _new_principals(self, kind: ResourceKind, creation: str) -> Iterator[Principal]:
        """Yield principals that do not exist, with the names and boundaries that the editor's policies speak of."""
        actions = (creation, catalogue.PUT_POLICY.action(kind), catalogue.ATTACH_POLICY.action(kind))
        wanted = self._globs_in(actions, "iam:permissionsboundary")
        arns = self._known_policies if wanted else []
        boundaries = [arn for arn in arns if any(glob.matches(self._cast.rulebook.stand_in(arn)) for glob in wanted)]
        for resource in _sample_resources(self._globs_in(actions, RESOURCE), kind.name):
            start, _slash, name = resource.rpartition("/")
            if kind.address(name) not in self._model.principals:
                path = f"{start.removeprefix(kind.name)}/"
                yield from (Principal(kind, name, boundary=boundary, path=path) for boundary in ("", *boundaries))


def _sample_resources(patterns: Iterable[Glob], noun: str) -> list[str]:
    """Return resources of one kind, as in role/example: a plain one, and one that matches each ARN pattern."""
    resources = (parse_arn(next(samples(RESOURCE, glob))).resource for glob in patterns)
    return [one for one in dict.fromkeys((f"{noun}/example", *resources)) if one.startswith(f"{noun}/")]
