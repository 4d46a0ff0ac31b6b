"""A plan in format 1 approves what it did, unless that rests on a policy which the file lacks."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._engine.model.findings import Findings
from ansible_collections.steady.aws.plugins.module_utils._engine.model.kinds import Address
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import Call, Plan, Planned
from ansible_collections.steady.aws.plugins.module_utils._engine.model.view import hash_of
from ansible_collections.steady.aws.plugins.module_utils._engine.review.approval import approve
from ansible_collections.steady.aws.plugins.module_utils._engine.review.record import record_of
from ansible_collections.steady.aws.plugins.module_utils._policy.model.change import PolicyChange
from ansible_collections.steady.aws.plugins.plugin_utils.plan_format_1 import migrate
from ansible_collections.steady.aws.tests.unit.planning import allow, trusting
from ansible_collections.steady.aws.tests.unit.policy_builders import labelled

UNKNOWN = "known-after-apply"
ACCOUNT = "123456789012"
THERE = {"settings": {"path": "/"}}
LABEL = "managed policy send"
QUEUE = allow("sqs:*", f"arn:aws:sqs:eu-west-1:{ACCOUNT}:jobs")


def stored(kind, name, after=None, basis=None, section="_basis of identity access"):
    after = THERE if after is None else after
    calls = [{"action": "x:Put", "target": "t", "reason": "r", "content": {}}]
    before, after = ({**view, section: digests} if basis else view for view, digests in ((THERE, {}), (after, basis)))
    address = Address(kind, name, ACCOUNT)._asdict()
    return {**address, "title": f"{kind} {name}", "calls": calls, "before": before, "after": after, "between": []}


def objection(records, *subjects, kind="role"):
    changes = tuple(
        PolicyChange(subject, "identity", labelled({}), labelled(documents, trust=trusting(ACCOUNT)))
        for subject, documents in subjects
    )
    plan = Plan(None, (Call("x:Put", "t", "r", {}),))
    return approve(
        record_of(Planned(Address(kind, "web", ACCOUNT), f"{kind} web", plan, THERE, THERE, (), Findings(changes))),
        migrate(records),
    ).objection


@pytest.mark.parametrize(
    ("documents", "expected"),
    [({LABEL: QUEUE}, ""), ({LABEL: allow("*")}, f"{LABEL} differs"), ({LABEL: QUEUE, "more": QUEUE}, "more is new")],
)
@pytest.mark.parametrize("is_known", [True, False])
def test_a_roles_policies_are_pinned_by_digest_or_by_the_document_that_the_file_has(is_known, documents, expected):
    policy = stored("policy", "send", {**THERE, "document": {"": allow("sqs:*", UNKNOWN)}})
    role = stored("role", "web", basis={LABEL: hash_of(QUEUE)[:16] if is_known else UNKNOWN})
    found = objection([policy, role], ("role web", documents))
    assert expected in found
    assert bool(found) == bool(expected)


def test_a_write_that_rests_on_a_policy_which_the_file_lacks_is_refused():
    found = objection([stored("role", "web", basis={LABEL: UNKNOWN})], ("role web", {LABEL: QUEUE}))
    assert found == f"it rests on {LABEL}, which a plan in format 1 holds only as {UNKNOWN}"


def test_holders_and_a_stacks_live_policies_are_not_asked_for():
    assert objection([stored("policy", "web", basis={"its document": UNKNOWN})], ("role a", {}), kind="policy") == ""
    subject = "role Role in stack web"
    basis = {"inline policy own": UNKNOWN, LABEL: hash_of(QUEUE)[:16]}
    records = [stored("stack", "web", basis=basis, section=f"_basis of identity access of {subject}")]
    live = {"inline policy own": allow("s3:*"), "inline policy added": allow("*")}
    assert objection(records, (subject, {**live, LABEL: QUEUE}), kind="stack") == ""
    assert f"{LABEL} of {subject} differs" in objection(records, (subject, {**live, LABEL: allow("*")}), kind="stack")
