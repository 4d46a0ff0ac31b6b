"""Plans of earlier formats approve what they did. tests/playbooks/stored has whole files of each."""

import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils._approval import format_1, format_2
from ansible_collections.steady.aws.plugins.module_utils._approval.plan_file import read_plan
from ansible_collections.steady.aws.plugins.module_utils._engine.model.findings import Reading
from ansible_collections.steady.aws.plugins.module_utils._engine.model.kinds import Address
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import Call
from ansible_collections.steady.aws.plugins.module_utils._engine.model.view import hash_of

from tests.support import ACCOUNT, IAM, ROOT, allow, trusting
from tests.unit.approvals import THERE, WEB, holding, objection_to, planned, resting_on, role

UNKNOWN = "known-after-apply"
SEND = f"{IAM}policy/send"
LABEL = "managed policy send"
QUEUE = allow("sqs:*", f"arn:aws:sqs:eu-west-1:{ACCOUNT}:jobs")
STORED = ROOT / "tests/playbooks/stored"


def stored(kind, name, after=None, basis=None, section="_basis of identity access"):
    after = THERE if after is None else after
    calls = [{"action": "x:Put", "target": "t", "reason": "r", "content": {}}]
    before, after = ({**view, section: digests} if basis else view for view, digests in ((THERE, {}), (after, basis)))
    address = Address(kind, name, ACCOUNT)._asdict()
    return {**address, "title": f"{kind} {name}", "calls": calls, "before": before, "after": after, "between": []}


def objection(records, document, inline=None, kind="role", holder="web"):
    """Return why a plan is refused that attaches the policy `send` to a role with these inline policies."""
    before, after = (holding(inline or {}, trusting(ACCOUNT), attached) for attached in ((), [SEND]))
    policy = Address("policy", "send"), Reading(SEND, *[{"document": {"": document}}] * 2)
    basis = resting_on(role(holder, before, after), policy)
    own = {**THERE, "managed policy": {SEND: "attached"}} if kind == "role" else THERE
    plan = planned(Call("x:Put", "t", "r", {}), after=own, basis=basis, address=WEB._replace(kind=kind))
    return objection_to(plan, *format_2.migrate(format_1.migrate(records)))


ATTACHED = {**THERE, "managed policy": {SEND: "attached"}}


@pytest.mark.parametrize(
    ("document", "inline", "expected"),
    [(QUEUE, {}, ""), (allow("*"), {}, "document of policy send differs"), (QUEUE, {"more": QUEUE}, "more is new")],
)
@pytest.mark.parametrize("is_known", [True, False])
def test_format_1_pins_a_roles_policies_by_digest_or_by_the_document_that_it_has(is_known, document, inline, expected):
    policy = stored("policy", "send", {**THERE, "document": {"": allow("sqs:*", UNKNOWN)}})
    web = stored("role", "web", ATTACHED, basis={LABEL: hash_of(QUEUE)[:16] if is_known else UNKNOWN})

    found = objection([policy, web], document, inline)

    assert expected in found
    assert bool(found) == bool(expected)


def test_a_write_that_rests_on_a_policy_which_format_1_lacks_is_refused():
    found = objection([stored("role", "web", ATTACHED, basis={LABEL: UNKNOWN})], QUEUE)

    assert found == f"it rests on {LABEL}, which a plan in format 1 holds only as {UNKNOWN}"


def test_format_1_pins_the_role_of_an_instance_without_naming_it():
    records = [stored("instance", "web", basis={LABEL: hash_of(QUEUE)[:16], "inline policy own": hash_of(QUEUE)[:16]})]

    def giving(inline):
        facts = holding(inline, trusting(ACCOUNT), [SEND])
        plan = planned(
            Call("x:Put", "t", "r", {}), basis=resting_on(role("host", facts)), address=WEB._replace(kind="instance")
        )
        return objection_to(plan, *format_2.migrate(format_1.migrate(records)))

    assert giving({"own": QUEUE}) == ""
    assert "inline policy own of role host differs" in giving({"own": allow("*")})


def test_format_1_asks_for_no_holders_and_for_none_of_a_stacks_live_policies():
    assert objection([stored("policy", "web", basis={"its document": UNKNOWN})], QUEUE, kind="policy", holder="a") == ""

    basis = {"inline policy own": UNKNOWN, LABEL: hash_of(QUEUE)[:16]}
    records = [stored("stack", "web", basis=basis, section="_basis of identity access of role Role in stack web")]
    live = {"own": allow("s3:*"), "added": allow("*")}
    assert objection(records, QUEUE, live, "stack", "web-Role") == ""
    assert "document of policy send differs" in objection(records, allow("*"), live, "stack", "web-Role")


def test_format_2_gives_each_policy_to_the_principal_that_has_it():
    stored_plan = json.loads((STORED / "plan-format-2.json").read_text())
    [edit] = [one for one in read_plan(STORED / "plan-format-2.json").records if one.title == "group staff"][1:]
    readings = edit.bases[0].readings

    assert len(read_plan(STORED / "plan-format-2.json").records) == len(stored_plan["resources"])
    assert {address[:2] for address in readings} == {
        ("group", "staff"),
        ("user", "ann"),
        ("policy", "send"),
        ("policy", "arn:aws:iam::aws:policy/PowerUserAccess"),
    }
    group, ann = readings[Address("group", "staff")], readings[Address("user", "ann")]
    assert (list(group.before["inline policy"]), list(group.after["inline policy"])) == ([], ["no-purge"])
    assert (ann.after["inline policy"], ann.after["managed policy"], ann.after["in group"]["staff"]) == ({}, {}, True)
    assert ann.after["settings"]["boundary"] == "arn:aws:iam::aws:policy/PowerUserAccess"
