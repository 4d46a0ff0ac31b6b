"""Comparing all that an approved plan holds in one account with AWS, before the run's first write there.

A run may have been cut off before, so each fact may have any value that the plan gives it at any point.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._access.loader import CALLS_PER_PRINCIPAL, FEW, Cache, InAws
from .._access.model import Model, UnreadableError
from .._account.conventions import NO_SUCH_ENTITY
from .._account.fresh_listing import fresh_listing
from .._account.kinds import GROUP, OIDC_PROVIDER, POLICY, PRINCIPAL_KINDS, ROLE, USER, address_of
from .._account.listing import PRINCIPALS_AND_POLICIES, Listing, list_if_cheaper
from .._cloudformation.kind import STACK
from .._cloudformation.survey import survey_stack
from .._ec2.instance import InstanceAccessResource
from .._engine.context import TaskAws
from .._engine.model.approved import Drift
from .._engine.model.kinds import Address
from .._engine.model.record import IN_PARTS, Pinned, PlanRecord
from .._engine.model.view import SETTINGS, View, exists, shown
from .._engine.review.approval import interim_policies
from .._engine.review.compatibility import PLACEHOLDER, is_compatible, unpaired
from .._engine.review.mismatches import How, Mismatch, in_words, section_mismatches, view_mismatches
from .._engine.review.record import stored_origins
from .._iam.survey import survey_policy, survey_provider, survey_role, survey_user_or_group
from .._policy.model.change import Origin
from .._policy.model.names import BOUNDARY, TRUST
from .._resource_policies.registry import RESOURCE_POLICIES
from .._values.arns import last_segment
from .._values.errors import AwsError

# Reads the view that a record has. None means that it cannot be compared now.
Survey = Callable[[TaskAws, PlanRecord, "Listing | None"], "View | None"]

SURVEYS: Mapping[str, Survey] = {
    ROLE.name: survey_role,
    USER.name: survey_user_or_group,
    GROUP.name: survey_user_or_group,
    POLICY.name: survey_policy,
    OIDC_PROVIDER.name: survey_provider,
    STACK.name: survey_stack,
    InstanceAccessResource.kind.name: InstanceAccessResource.survey,
    **{one.kind.name: one.survey for one in RESOURCE_POLICIES},
}

# A failed operation of an earlier run leaves a status, which the stack's own task judges.
_STATUS = (SETTINGS, "status")
_ACCESS_SECTIONS = ("trust policy", "managed policy", "inline policy")


def find_drift(records: Iterable[PlanRecord], aws: TaskAws) -> Drift:
    """Return what is not as the records have it, in the client's account."""
    plan = _AccountPlan([record for record in records if record.address.account == aws.identity.account])
    model, listing = InAws(aws, Cache()), None
    principals = {*plan.principals, *(address for address in plan.resources if address.kind in PRINCIPAL_KINDS)}
    with aws.unless_denied():
        if len(principals) > FEW and (
            first := list_if_cheaper(aws, len(principals) * CALLS_PER_PRINCIPAL, PRINCIPALS_AND_POLICIES)[1]
        ):
            model.take_listing(listing := fresh_listing(aws, first))
    # A role can be found twice, as a resource and as a principal, with its name in another case.
    titles: dict[str, str] = {}
    problems: dict[str, list[object]] = {}
    unread = []
    for title, compare in plan.comparisons(aws, model, listing):
        try:
            found = list(compare())
        except (UnreadableError, AwsError) as error:
            if isinstance(error, AwsError) and not error.denied:
                raise
            unread.append(title)
            continue
        if found:
            problems.setdefault(titles.setdefault(title.lower(), title), []).extend(found)
    return Drift(tuple((title, in_words(found)) for title, found in problems.items()), tuple(unread))


class _AccountPlan:
    """A plan's records in one account, and the principals and managed policies that their verdicts rested on."""

    def __init__(self, records: Sequence[PlanRecord]) -> None:
        self.resources: dict[Address, list[PlanRecord]] = {}
        # Every version that the plan has of each principal's policies, and of each managed policy's document.
        self.principals: dict[Address, list[Pinned]] = {}
        self._documents: dict[str, list[Any]] = {}
        # The names of those that the review saw in IAM, by kind and lower-case name. Any other, it only predicted.
        self._seen: dict[tuple[str, str], str] = {}
        self._holders_of = dict.fromkeys(arn for record in records for arn in record.basis.holders_of)
        self._interim = interim_policies(records)
        for record in records:
            self.resources.setdefault(record.address._replace(account=""), []).append(record)
            for entry in record.basis.subjects:
                self._add_versions([side for side in (entry.before, entry.after) if side])

    def comparisons(
        self, aws: TaskAws, model: Model, listing: Listing | None
    ) -> Iterator[tuple[str, Callable[[], Iterable[object]]]]:
        """Yield a title and a function that returns the problems, for all that the review has seen in AWS."""
        for address, records in self.resources.items():
            first = records[0]
            if first.is_live and first.before is not None and not PLACEHOLDER.search(address.name):
                client = aws.in_region(address.region) if address.region else aws
                yield first.title, partial(self._own_problems, client.about(first.title), records, listing)
        for (kind, _key), name in self._seen.items():
            if PLACEHOLDER.search(name):
                continue
            if kind in PRINCIPAL_KINDS:
                yield PRINCIPAL_KINDS[kind].title(name), partial(self._principal_problems, model, kind, name)
            else:
                yield POLICY.title(last_segment(name)), partial(self._document_problems, aws, model, name)
        for arn in (arn for arn in self._holders_of if not PLACEHOLDER.search(arn)):
            yield f"{address_of(arn).kind} {address_of(arn).name}", partial(self._new_holders, model, arn)

    def _add_versions(self, sides: Sequence[Pinned]) -> None:
        own = [side.origins[""] for side in sides if "" in side.origins]
        for address in {PRINCIPAL_KINDS[origin.kind].address(origin.name) for origin in own}:
            # A side without an origin is one on which the principal does not exist.
            versions = (
                side for side in sides if "" not in side.origins or side.origins[""].name.lower() == address.name
            )
            self.principals.setdefault(address, []).extend(versions)
        for side in sides:
            self._seen.update({(kind, name.lower()): name for kind, name, is_live in side.origins.values() if is_live})
            for label, origin in side.origins.items():
                if label:
                    self._documents.setdefault(origin.name, []).append(side.documents.get(label))

    def _own_problems(self, aws: TaskAws, records: Sequence[PlanRecord], listing: Listing | None) -> Iterator[Mismatch]:
        """Compare one resource with all its records."""
        first = records[0]
        start = _known_start(records)
        surveyed = SURVEYS[first.address.kind](aws, replace(first, before=start), listing)
        if surveyed is None:
            return
        actual = {name: facts for name, facts in shown(surveyed).items() if name in start or not start}
        # Other records can change a principal's policies too, so _principal_problems compares those.
        is_principal = (first.address.kind, first.address.name) in self._seen
        for mismatch in view_mismatches(actual, _versions(records)):
            is_access = mismatch.fact[0] in _ACCESS_SECTIONS or mismatch.fact == (SETTINGS, "boundary")
            if mismatch.fact != _STATUS and not (is_principal and is_access):
                yield mismatch

    def _principal_problems(self, model: Model, kind: str, name: str) -> Iterator[str]:
        address = PRINCIPAL_KINDS[kind].address(name)
        actual = model.policies_of(model.principal(address, name))
        versions = [_own_facts(version.documents, version.origins) for version in self.principals[address]]
        facts = _own_facts({str(ref): one for ref, one in actual.all_documents().items()}, stored_origins(actual))
        for (_section, label), how in section_mismatches("", facts, versions):
            # A role trusts nobody while its other policies change.
            is_between_trusts = label == str(TRUST) and how is How.GONE and bool(actual.principal)
            if not is_between_trusts and not self._is_interim(facts.get(label)):
                yield f"{label} {how.value}"

    def _document_problems(self, aws: TaskAws, model: Model, arn: str) -> Iterator[str]:
        policy = model.policy(arn)
        document = policy and policy.document
        if document is None:
            if aws.find("iam:GetPolicy", NO_SUCH_ENTITY, PolicyArn=arn) is not None:
                raise UnreadableError(f"this caller may not read the document of {arn}")
            # The plan may delete one whose holders it has looked up.
            if arn not in self._holders_of:
                yield "it is gone"
            return
        if not any(is_compatible(one, document) for one in self._documents[arn]) and not self._is_interim(document):
            yield "document differs"

    def _new_holders(self, model: Model, arn: str) -> Iterator[str]:
        """The plan's own principals are compared by themselves."""
        naming = (
            address for address, records in self.resources.items() if any(arn in str(one.states) for one in records)
        )
        in_plan = {*self.principals, *naming}
        others = [holder for holder in model.holders(arn) if holder.address not in in_plan]
        # An earlier run may have made a stack's role, whose name the review could not know.
        unnamed = [address for address in in_plan if PLACEHOLDER.search(address.name)]
        for holder in unpaired(others, unnamed, lambda holder, address: holder.kind.name == address.kind):
            yield f"it now also affects {holder.title}"

    def _is_interim(self, document: Any) -> bool:
        return isinstance(document, dict) and any(is_compatible(one, document) for one in self._interim)


def _known_start(records: Sequence[PlanRecord]) -> View:
    """Return all the sections that a resource's records have of how it was before the run."""
    start: dict[str, Mapping[str, Any]] = {}
    for record in records:
        # Its sections overlap those of the earlier records, and so may show what those have written.
        if record.scope.get(IN_PARTS) != records[0].scope.get(IN_PARTS):
            break
        start = {**(record.before or {}), **start}
        # Once a record has created or deleted it, the later ones say nothing of that.
        if not (exists(record.before or {}) and exists(record.end_state)):
            break
    return start


def _versions(records: Sequence[PlanRecord]) -> list[View]:
    """Return the states that a resource may be in.

    A task that writes nothing leaves open what it does not manage. So a section that one with writes has is taken
    from that one alone.
    """
    versions = [state for record in records if record.calls for state in record.states]
    pinned = _known_start([record for record in records if record.calls]).keys()
    for state in (record.end_state for record in records if not record.calls):
        rest = {name: facts for name, facts in state.items() if name not in pinned}
        if rest or not state:
            versions.append(rest)
    return versions


def _own_facts(documents: Mapping[str, Any], origins: Mapping[str, Origin]) -> dict[str, Any]:
    """Return a principal's own documents, and the ARNs of its managed policies, whose documents are compared apart."""
    facts = {label: document for label, document in documents.items() if label not in origins}
    for label, origin in origins.items():
        if label == str(BOUNDARY):
            facts[label] = origin.name
        elif label:
            facts[f"managed policy {origin.name}"] = "attached"
    return facts
