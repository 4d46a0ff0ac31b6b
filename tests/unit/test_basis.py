"""What an approval rests on beyond the resource itself: holders, other hosts, earlier runs and masks."""

from dataclasses import replace

import pytest
from ansible_collections.steady.aws.plugins.module_utils._engine.model.findings import Findings
from ansible_collections.steady.aws.plugins.module_utils._engine.model.kinds import Address
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import Call, Plan, Planned
from ansible_collections.steady.aws.plugins.module_utils._engine.review.approval import approve
from ansible_collections.steady.aws.plugins.module_utils._engine.review.masking import secrets_in_grants
from ansible_collections.steady.aws.plugins.module_utils._engine.review.record import record_of, stored_record
from ansible_collections.steady.aws.plugins.module_utils._policy.model.change import Origin, PolicyChange
from ansible_collections.steady.aws.tests.unit.planning import allow, trusting
from ansible_collections.steady.aws.tests.unit.policy_builders import labelled

UNKNOWN = "known-after-apply"
SHARED, OTHER = (f"arn:aws:iam::123456789012:policy/{name}" for name in ("shared", "other"))
A, B, C = (allow(f"s3:{letter}") for letter in "ABC")
DENY = {"Statement": {"Effect": "Deny", "Action": "*", "Resource": "*"}}
ADDRESS = Address("policy", "shared", "123456789012")


def holder(name, before=None, after=None, trust=None, **more):
    origins = {"": Origin("role", name, True)}
    old, new = (labelled(side, trust=trust, origins=origins) for side in (before or {"p": A}, after or {"p": B}))
    return PolicyChange(f"role {name}", "identity", old, new, **{"holders_of": (SHARED,), **more})


def note(subject="policy shared", **more):
    return PolicyChange(subject, "resource", labelled({}), labelled({}), **more)


def plan(*changes, before=None, after=None, calls=None, address=ADDRESS):
    old, new = ({"settings": {"path": "/"}, "tag": side or {}} for side in (before, after))
    return Planned(
        address, "policy shared", Plan(None, calls or (Call("iam:Put", "t", "r", {}),)), old, new, (), Findings(changes)
    )


def objection(actual, *reviewed, hosts="hhh", **more):
    records = [
        replace(stored_record(one), id=str(number), task="t", host=hosts[number]) for number, one in enumerate(reviewed)
    ]
    return approve(record_of(actual), records, **more).objection


LOOKED_UP = note(holders_of=(SHARED,))
UNREAD_HOLDERS = note(holders_of=(SHARED,), caveat="denied")
ELSEWHERE = note("role far", caveat="denied")


@pytest.mark.parametrize(
    ("reviewed", "actual", "expected"),
    [
        ([holder("a")], [holder("A")], ""),
        ([holder("a"), holder("b")], [holder("a")], ""),
        ([holder("a")], [holder("a"), holder("b")], "it now also affects role b"),
        ([holder("a")], [holder("a", {"p": A, "x": C})], "x of role a is new"),
        ([holder("a")], [holder("a", after={"p": C})], "p of role a differs"),
        (
            [holder("a", trust=trusting("1" * 12))],
            [holder("a", trust=trusting("2" * 12))],
            "trust policy of role a differs",
        ),
        ([holder(f"app-{UNKNOWN}")], [holder("app-1")], ""),
        ([holder(f"app-{UNKNOWN}")], [holder("app-1"), holder("app-2")], "it now also affects role app-2"),
        ([holder(f"app-{UNKNOWN}")], [holder("web")], "it now also affects role web"),
        ([holder(f"app-{UNKNOWN}")], [holder("app-1", after={"p": C})], "p of role app-1 differs"),
        ([holder(f"{UNKNOWN}<a>", after={"p": C}), holder(f"{UNKNOWN}<b>")], [holder("x")], ""),
        ([note(f"bucket {UNKNOWN}")], [note("bucket a"), note("bucket b")], ""),
        ([UNREAD_HOLDERS], [holder("a")], ""),
        ([UNREAD_HOLDERS], [UNREAD_HOLDERS], ""),
        ([LOOKED_UP], [UNREAD_HOLDERS], "its policies can no longer be read"),
        ([LOOKED_UP], [LOOKED_UP, ELSEWHERE], "its policies can no longer be read"),
        ([LOOKED_UP, ELSEWHERE], [UNREAD_HOLDERS], "its policies can no longer be read"),
        ([LOOKED_UP, ELSEWHERE], [holder("a")], "it now also affects role a"),
        ([LOOKED_UP, ELSEWHERE], [holder("a", holders_of=(OTHER,))], ""),
    ],
)
def test_a_plan_reaches_only_those_whom_the_review_judged_as_they_were(reviewed, actual, expected):
    found = objection(plan(*actual), plan(*reviewed))
    assert expected in found
    assert found.startswith("AWS has changed") == bool(expected)


def test_a_role_may_trust_nobody_on_its_way_but_not_at_its_end():
    reviewed = holder("a", trust=trusting("1" * 12))
    on_its_way = replace(reviewed, before=replace(reviewed.before, trust=None))
    assert objection(plan(on_its_way), plan(reviewed)) == ""
    assert "the trust policy of role a is gone" in objection(plan(holder("a")), plan(reviewed))


def test_a_document_that_a_cut_off_run_left_is_accepted_only_at_the_start():
    precaution = Call("iam:Put", "t", "for now", {}, content={"Document": C}, precaution=True)
    related = [stored_record(plan(calls=(precaution,), address=ADDRESS._replace(name="other")))]
    for before in ({"p": C}, {"p": A, "bridge": C}):
        assert objection(plan(holder("a", before)), plan(holder("a")), related=related) == ""
        assert objection(plan(holder("a", before)), plan(holder("a")))
    assert "p of role a differs" in objection(plan(holder("a", after={"p": C})), plan(holder("a")), related=related)


def test_a_used_record_covers_nothing_and_the_next_one_is_taken():
    assert "has made this change already" in objection(plan(), plan(), used={"0"})
    records = [replace(stored_record(plan()), id=number) for number in "01"]
    assert approve(record_of(plan()), records, used={"0"}).record.id == "1"
    assert approve(record_of(plan()), [replace(records[0], defect="why")]).objection == "why"


def adding(name, document, held):
    """Return the plan that gives role a, which has `held`, one more policy."""
    tags = dict.fromkeys(held, "x")
    change = holder("a", {"p": A, **held}, {"p": A, **held, name: document})
    return plan(change, before=tags, after={**tags, name: "x"}, calls=(Call("iam:Put", "t", name, {"Name": name}),))


@pytest.mark.parametrize(
    ("first", "second", "hosts", "expected"),
    [(B, C, "gh", True), (B, C, "hh", False), (DENY, C, "gh", False), (B, DENY, "gh", False)],
)
def test_hosts_that_only_add_allows_may_come_in_any_order(first, second, hosts, expected):
    reviewed = adding("x", first, {}), adding("y", second, {"x": first})
    assert (objection(adding("y", second, {}), *reviewed, hosts=hosts) == "") == expected
    assert (objection(adding("x", first, {"y": second}), *reviewed, hosts=hosts) == "") == expected
    assert objection(adding("y", second, {"z": A}), *reviewed, hosts=hosts)


def tagging(old, new, action="iam:Tag", **more):
    return plan(before={"k": old}, after={"k": new}, calls=(Call(action, "t", "r", {"V": new}),), **more)


def test_a_rerun_goes_back_from_a_later_reviewed_state_of_iam_only():
    reviewed = tagging("a", "b"), tagging("b", "c")
    assert objection(tagging("c", "b", "iam:Other"), *reviewed) == ""
    assert "which was not planned" in objection(tagging("a", "b", "iam:Other"), *reviewed)
    assert "which was not planned" in objection(tagging("b", "b", "iam:Other"), *reviewed)
    assert "tag k would not end as reviewed" in objection(tagging("c", "z", "iam:Other"), *reviewed)
    assert "tag k differs" in objection(tagging("z", "b"), *reviewed)
    stack = {"address": Address("stack", "app", "123456789012", "eu-west-1")}
    regional = tagging("a", "b", **stack), tagging("b", "c", **stack)
    assert objection(tagging("c", "b", **stack), *regional) == ""
    assert "which was not planned" in objection(tagging("c", "b", "iam:Other", **stack), *regional)


def test_a_call_may_stand_in_for_one_that_leads_to_the_same_state():
    def switching(new, target="t"):
        return plan(
            before={"k": "a"}, after={"k": new}, calls=(Call("iam:Switch", target, "r", {}, instead_of="iam:Tag"),)
        )

    assert objection(switching("b"), tagging("a", "b")) == ""
    assert "would not end as reviewed" in objection(switching("z"), tagging("a", "b"))
    assert "which was not planned" in objection(switching("b", "other"), tagging("a", "b"))


def test_an_unknown_item_of_a_list_stays_one_item():
    def passing(text):
        return plan(calls=(Call("iam:Put", "t", "r", {"L": text}, lists={"parameter L": text.split(",")}),))

    assert objection(passing("a/1"), passing(f"a/{UNKNOWN}")) == ""
    assert "with another parameter L" in objection(passing("a/1,b"), passing(f"a/{UNKNOWN}"))
    assert objection(passing("a/1,b"), passing(UNKNOWN)) == ""


def test_a_fact_with_an_unknown_name_is_exactly_one_fact():
    reviewed = plan(after={f"x-{UNKNOWN}": "1"})
    assert objection(plan(after={"x-1": "1"}), reviewed) == ""
    assert "tag x-2 would not end" in objection(plan(after={"x-1": "1", "x-2": "1"}), reviewed)
    assert "tag x-1 would not end" in objection(plan(after={"x-1": "2"}), reviewed)
    assert f"tag x-{UNKNOWN} would not end" in objection(plan(), reviewed)


@pytest.mark.parametrize(
    ("secret", "elements", "hides"),
    [
        ("iam:*", {"Action": "iam:*"}, True),
        ("Allow", {}, True),
        ("999999999999", {"Principal": {"AWS": ["999999999999"]}}, True),
        ("999999999999", {"Resource": "arn:aws:iam::999999999999:role/a"}, True),
        ("hunter2", {"Resource": "arn:aws:s3:::hunter2/*"}, False),
        ("hunter2", {"NotResource": ["hunter2"]}, False),
        ("logs/*", {"Resource": "arn:aws:s3:::logs/*"}, True),
        ("logs/*", {"NotResource": "arn:aws:s3:::logs/*"}, True),
        ("hunter2", {"Sid": "hunter2"}, False),
        ("hunter2", {"Condition": {"StringEquals": {"s3:prefix": "hunter2"}}}, False),
        ("hunter*", {"Condition": {"StringLike": {"s3:prefix": "hunter*"}}}, True),
        ("hunter*", {"Condition": {"StringEquals": {"sts:ExternalId": "hunter*"}}}, False),
        ("*", {"Resource": "a", "Condition": {"StringLike": {"sts:ExternalId": "*"}}}, True),
        ("o-hunter2", {"Condition": {"StringEquals": {"aws:PrincipalOrgID": "o-hunter2"}}}, True),
        ("hunter2", {"Condition": {"StringEquals": {"issuer:sub": ["repo:hunter2"]}}}, True),
        ("hunter2", {"Condition": UNKNOWN}, False),
        ("hunter2", {"Condition": {"StringEquals": UNKNOWN}}, False),
    ],
)
@pytest.mark.parametrize("side", ["before", "after"])
def test_a_secret_may_be_masked_only_where_that_hides_no_grant(secret, elements, hides, side):
    document = {"Statement": [UNKNOWN, {"Effect": "Allow", "Action": "s3:A", "Resource": "*", **elements}]}
    change = replace(note("role a"), **{side: labelled({"p": document})})
    assert secrets_in_grants([change], [secret, "absent"]) == ({secret: "role a"} if hides else {})
