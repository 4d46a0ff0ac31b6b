"""The order of the writes to one role. No state on the way may allow what neither the old nor the new role does."""

import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils._account.roles.read import TRUST_NOBODY, Role
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import NoSafeOrderError
from ansible_collections.steady.aws.plugins.module_utils._iam.identity.holder import BRIDGE
from ansible_collections.steady.aws.plugins.module_utils._iam.role.plan import plan_role
from ansible_collections.steady.aws.plugins.module_utils._iam.role.spec import parse_role
from ansible_collections.steady.aws.tests.unit.planning import IAM, options, role_state, trusting
from ansible_collections.steady.aws.tests.unit.policy_builders import allow, deny, policy

ALICE, BOB, CAROL = (f"{IAM}role/{name}" for name in ("alice", "bob", "carol"))

S3, SQS, BOTH = policy([allow("s3:*")]), policy([allow("sqs:*")]), policy([allow(["s3:*", "sqs:*"])])
NO_PUT = policy([deny("s3:Put*")])
S3_BUT_NO_PUT = policy([allow("s3:*"), deny("s3:Put*")])
# Each of these two denies something that the other allows, so neither is safe without the other.
S3_BUT_NO_SQS = policy([allow("s3:*"), deny("sqs:*")])
SQS_BUT_NO_PUT = policy([allow("sqs:*"), deny("s3:Put*")])

# The managed policies that have been read, by name. Any other name is a policy that could not be read.
MANAGED = {
    "allow-s3": S3,
    "allow-sqs": SQS,
    "deny-put": NO_PUT,
    "both-s3-no-put": S3_BUT_NO_PUT,
    "cross-a": S3_BUT_NO_SQS,
    "cross-b": SQS_BUT_NO_PUT,
}
AWS_MANAGED = ("ReadOnlyAccess", "AWSDenyAll")

TAG_BRIDGE = f"mark the role with {BRIDGE}"
PUT_BRIDGE = f"for now, hold the Denys of the managed policies in inline policy {BRIDGE}"
REMOVE_BRIDGE = [f"delete inline policy {BRIDGE}", f"remove tag {BRIDGE}"]
SET_TRUST = "set the trust policy"
RESTRICT_TRUST = "for now, trust only those whom the old and the new policy both trust"
PUT_A = "put inline policy a"


def arn(name):
    return f"arn:aws:iam::aws:policy/{name}" if name in AWS_MANAGED else f"{IAM}policy/{name}"


def role(managed=(), inline=None, boundary="", trusts=(ALICE,)):
    return Role(
        "web",
        "/",
        trusting(list(trusts)),
        attached=tuple(sorted(map(arn, managed))),
        inline=inline or {},
        boundary=boundary and arn(boundary),
        profiles=(),
    )


def plan(old, new, attachment_quota=None, **other_options):
    """Plan the task that turns the role `old` into `new`."""
    wanted = {
        "assume_role_policy_document": new.trust,
        "managed_policies": list(new.attached),
        "inline_policies": new.inline,
        "boundary": new.boundary,
    }
    spec = parse_role(options("iam_role", name="web", **wanted, **other_options))
    state = role_state(
        old,
        policy_arns=new.attached,
        boundary_arn=new.boundary,
        attachment_quota=attachment_quota,
        documents={arn(name): document for name, document in MANAGED.items()},
    )
    return plan_role(state, spec)


def reasons(calls):
    return [call.reason for call in calls]


def document_of(call):
    return json.loads(call.params["PolicyDocument"])


def padded(size):
    """Return a policy that takes a little more than `size` characters of the inline quota, which is 10,240."""
    return policy([allow("s3:*", "x" * size)])


POLICY_ORDERS = {
    "an addition precedes a removal": (
        role(["allow-s3"]),
        role(["allow-sqs"]),
        ["attach allow-sqs", "detach allow-s3"],
    ),
    "a Deny is attached first, then a policy with both, then an Allow": (
        role(),
        role(["allow-sqs", "both-s3-no-put", "deny-put"]),
        ["attach deny-put", "attach both-s3-no-put", "attach allow-sqs"],
    ),
    "they are detached in the opposite order": (
        role(["allow-sqs", "both-s3-no-put", "deny-put"]),
        role(),
        ["detach allow-sqs", "detach both-s3-no-put", "detach deny-put"],
    ),
    "an unread policy may have a Deny, and one of AWS's seldom does": (
        role(),
        role(["ReadOnlyAccess", "allow-s3", "unread"]),
        ["attach unread", "attach ReadOnlyAccess", "attach allow-s3"],
    ),
    "an AWS managed policy with Deny in its name counts like any unread one": (
        role(["AWSDenyAll", "ReadOnlyAccess"]),
        role(),
        ["detach ReadOnlyAccess", "detach AWSDenyAll"],
    ),
    "an inline Deny precedes a managed Allow": (
        role(),
        role(["allow-s3"], {"a": NO_PUT}),
        [PUT_A, "attach allow-s3"],
    ),
    "among equals, a managed policy precedes an inline one": (
        role(),
        role(["allow-s3"], {"a": SQS}),
        ["attach allow-s3", PUT_A],
    ),
    "a Deny that moves reaches its new policy before it leaves the old": (
        role(inline={"a": S3_BUT_NO_PUT, "z": SQS}),
        role(inline={"a": S3, "z": SQS_BUT_NO_PUT}),
        ["put inline policy z", PUT_A],
    ),
    "an inline policy that shrinks precedes one that grows": (
        role(inline={"a": padded(10), "z": padded(100)}),
        role(inline={"a": padded(100), "z": padded(10)}),
        ["put inline policy z", PUT_A],
    ),
    "a removal goes first where the inline quota has no room for both": (
        role(inline={"z": padded(6000)}),
        role(inline={"a": padded(6000)}),
        ["delete inline policy z", PUT_A],
    ),
    "a first boundary precedes the policies": (
        role(),
        role(["allow-s3"], boundary="allow-sqs"),
        ["set boundary allow-sqs", "attach allow-s3"],
    ),
    "a boundary is removed after the policies": (
        role(["allow-s3"], boundary="allow-sqs"),
        role(),
        ["detach allow-s3", "remove boundary allow-sqs"],
    ),
    "a new boundary waits until the policy that it would set free is gone": (
        role(["allow-s3"], boundary="allow-sqs"),
        role(boundary="allow-s3"),
        ["detach allow-s3", "set boundary allow-s3"],
    ),
    "inline policies that restrict each other take one more write": (
        role(),
        role(inline={"a": S3_BUT_NO_SQS, "b": SQS_BUT_NO_PUT}),
        ["for now, restrict inline policy a", "put inline policy b", PUT_A],
    ),
    "managed policies that restrict each other are attached under a bridge": (
        role(),
        role(["cross-a", "cross-b"]),
        [TAG_BRIDGE, PUT_BRIDGE, "attach cross-a", "attach cross-b", *REMOVE_BRIDGE],
    ),
    "and detached under one": (
        role(["cross-a", "cross-b"]),
        role(),
        [TAG_BRIDGE, PUT_BRIDGE, "detach cross-a", "detach cross-b", *REMOVE_BRIDGE],
    ),
}


@pytest.mark.parametrize(("old", "new", "expected"), POLICY_ORDERS.values(), ids=POLICY_ORDERS)
def test_the_order_of_policy_writes(old, new, expected):
    assert reasons(plan(old, new).calls) == expected


def test_without_room_for_a_precaution_the_task_is_refused():
    full = {"a": padded(10100)}
    with pytest.raises(NoSafeOrderError, match=r"role web \(attach cross-a, attach cross-b\).*Split the task"):
        plan(role(inline=full), role(["cross-a", "cross-b"], full))


def test_at_the_attachment_quota_a_policy_is_detached_first_and_comes_back_on_failure():
    planned = plan(role(["allow-s3"], {"a": S3}), role(["allow-sqs"]), attachment_quota=1)
    assert reasons(planned.calls) == ["detach allow-s3", "attach allow-sqs", "delete inline policy a"]
    assert [reasons(call.undo) for call in planned.calls] == [["attach allow-s3"], [], []]


def test_a_restriction_keeps_only_the_denys_of_a_new_policy_and_can_be_undone():
    planned = plan(role(), role(inline={"a": S3_BUT_NO_SQS, "b": SQS_BUT_NO_PUT}))
    restriction = planned.calls[0]
    assert document_of(restriction) == policy([deny("sqs:*")])
    assert reasons(restriction.undo) == ["delete inline policy a"]
    assert [state.role.inline for state in planned.passes_through] == [{"a": document_of(restriction)}]


def test_a_bridge_holds_the_denys_of_both_policies():
    planned = plan(role(), role(["cross-a", "cross-b"]))
    bridge = document_of(planned.calls[1])
    assert bridge == policy([deny("sqs:*"), deny("s3:Put*")])
    [interim] = planned.passes_through
    assert interim.role.inline == {BRIDGE: bridge}
    assert interim.role.tags == {BRIDGE: "true"}


TRUST_ORDERS = {
    "an unchanged trust is not written": ([ALICE], S3, [ALICE], SQS, [PUT_A]),
    "a change of trust alone is one write": ([ALICE], S3, [BOB], S3, [SET_TRUST]),
    "a narrower trust comes first": ([ALICE, BOB], S3, [ALICE], SQS, [SET_TRUST, PUT_A]),
    "a wider trust comes last": ([ALICE], S3, [ALICE, BOB], SQS, [PUT_A, SET_TRUST]),
    "other callers come after policies that only narrow": ([ALICE], BOTH, [BOB], S3, [PUT_A, SET_TRUST]),
    "other callers come before policies that only widen": ([ALICE], S3, [BOB], BOTH, [SET_TRUST, PUT_A]),
    "other callers and other access need an interim trust": (
        [ALICE],
        S3,
        [BOB],
        SQS,
        [RESTRICT_TRUST, PUT_A, SET_TRUST],
    ),
}


@pytest.mark.parametrize(
    ("old_callers", "old_policy", "new_callers", "new_policy", "expected"), TRUST_ORDERS.values(), ids=TRUST_ORDERS
)
def test_the_place_of_the_trust_write(old_callers, old_policy, new_callers, new_policy, expected):
    old = role(inline={"a": old_policy}, trusts=old_callers)
    new = role(inline={"a": new_policy}, trusts=new_callers)
    assert reasons(plan(old, new).calls) == expected


def test_a_wider_trust_comes_even_after_the_instance_profile():
    new = role(inline={"a": S3}, trusts=[ALICE, BOB])
    planned = plan(role(), new, create_instance_profile=True)
    assert reasons(planned.calls) == [PUT_A, "create the instance profile", "add the role", SET_TRUST]


def interim_trust(old_callers, new_callers):
    planned = plan(role(inline={"a": S3}, trusts=old_callers), role(inline={"a": SQS}, trusts=new_callers))
    [interim] = planned.passes_through
    assert document_of(planned.calls[0]) == interim.role.trust
    return interim.role.trust


def test_the_interim_trust_keeps_the_callers_that_stay():
    trust = json.dumps(interim_trust([ALICE, BOB], [BOB, CAROL]))
    assert [caller for caller in (ALICE, BOB, CAROL) if caller in trust] == [BOB]


def test_the_interim_trust_is_for_nobody_if_no_caller_stays():
    assert interim_trust([ALICE], [BOB]) == TRUST_NOBODY
