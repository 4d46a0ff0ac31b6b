"""The three rules of an approved plan, as tables."""

from dataclasses import replace

import pytest
from ansible_collections.steady.aws.plugins.module_utils._approval.digests import fits, pinned
from ansible_collections.steady.aws.plugins.module_utils._approval.record import Record
from ansible_collections.steady.aws.plugins.module_utils._approval.recording import stored_record
from ansible_collections.steady.aws.plugins.module_utils._engine.model.findings import Route
from ansible_collections.steady.aws.plugins.module_utils._engine.model.kinds import Address
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import Blocker, Call
from ansible_collections.steady.aws.plugins.module_utils._engine.model.view import ANYTHING

from tests.support import IAM, allow, both, deny, trusting
from tests.unit.approvals import (
    THERE,
    WEB,
    call,
    converged,
    holding,
    objection_to,
    objections,
    planned,
    resting_on,
    role,
    tagged,
)

UNKNOWN = "known-after-apply"


@pytest.mark.parametrize(
    ("reviewed", "actual", "expected"),
    [
        ("a", "a", True),
        ("a", "ab", False),
        (1, True, False),
        (UNKNOWN, {"any": ["thing"]}, True),
        ([UNKNOWN], ["x"], True),
        ([UNKNOWN], [["x"]], False),
        ([UNKNOWN], ["x", "y"], False),
        (["a", "b"], ["b", "a"], False),
        (f"a/{UNKNOWN}/b", "a/x/y/b", True),
        (f"a/{UNKNOWN}/b", "a/b", False),
        (f"a/{UNKNOWN}/b", "c/x/b", False),
        (f"a/{UNKNOWN}/b", "a/x/c", False),
        (f"{UNKNOWN}:{UNKNOWN}:{UNKNOWN}", "::", True),
        (f"{UNKNOWN}:{UNKNOWN}:{UNKNOWN}", "a:b", False),
        (f"a{UNKNOWN}ab{UNKNOWN}b", "aabb", True),
        (f"a{UNKNOWN}ab{UNKNOWN}b", "abb", False),
        (f"a{UNKNOWN}ab{UNKNOWN}b", "aab", False),
        (f"{UNKNOWN}-{UNKNOWN}", "a-b-", True),
        ({f"{UNKNOWN}:sub": "a", "k": 1}, {"k": 1, "issuer:sub": "a"}, True),
        ({f"{UNKNOWN}:sub": "a"}, {"issuer:sub": "b"}, False),
        ({f"{UNKNOWN}:sub": "a"}, {"issuer:aud": "a"}, False),
        ({f"{UNKNOWN}:sub": ["a", "b"]}, {"issuer:sub": ["b", "a"]}, False),
        ({"a": 1}, {"a": 1, "b": 2}, False),
        ({"a": ["x", "y"]}, {"a": ["y", "x"]}, False),
        (allow("s3:A", ["z", f"a/{UNKNOWN}"]), allow(["S3:a"], ["a/x", "z"]), True),
        (allow("s3:A", ["m", UNKNOWN]), allow("s3:A", ["z", "m"]), True),
        (allow("s3:A", ["m", UNKNOWN]), allow("s3:A", ["y", "z"]), False),
        (allow("s3:A", UNKNOWN), allow("s3:A", ["y", "z"]), False),
        (allow("s3:A"), None, False),
        (UNKNOWN, None, False),
        (None, "x", False),
        (None, None, True),
        (UNKNOWN, "*", False),
        (f"arn:aws:s3:::{UNKNOWN}/logs/*", "arn:aws:s3:::*/logs/*", False),
        (UNKNOWN, "arn:aws:sqs:*:123456789012:jobs", False),
        (UNKNOWN, "arn:aws:sqs:us-east-1:123456789012:*", False),
        (UNKNOWN, "arn:aws:logs:us-east-1:123456789012:log-group:app:*", True),
        (ANYTHING, None, True),
        (ANYTHING, "*", True),
        ({"a": ANYTHING}, {"a": ["x"]}, True),
        (allow("s3:A", ["m", ANYTHING]), allow("s3:A", ["y", "m", "z"]), True),
        (allow("s3:A", ["m", ANYTHING]), allow("s3:A", "m"), True),
        (allow("s3:A", ["m", ANYTHING]), allow("s3:A", ["y", "z"]), False),
        (pinned(allow("s3:A")), allow(["S3:a"]), True),
        (pinned(allow("s3:A")), allow("s3:B"), False),
        (allow("s3:A", [UNKNOWN, f"{UNKNOWN}/*"]), allow("s3:A", ["arn:a/*", "arn:b"]), True),
        (allow("s3:A", [UNKNOWN, UNKNOWN]), allow(["s3:a"], ["arn:a", "arn:b"]), True),
        (f"a/{UNKNOWN}<Queue.Arn@1>", "a/x", True),
    ],
)
def test_an_unknown_value_frees_only_its_own_place(reviewed, actual, expected):
    assert fits(reviewed, actual) is expected


@pytest.mark.parametrize("other", [{"kind": "policy"}, {"name": "web2"}, {"account": "2"}, {"region": "eu-west-1"}])
def test_approval_is_for_one_resource(other):
    address = WEB._replace(**other)
    place = f"account {address.account} in eu-west-1" if address.region else f"account {address.account}"
    assert f"did not have it in {place}, or" in objection_to(planned(address=address), planned())


A, B = call("set a", K="a"), call("set b", K="b")
REVIEWED = planned(
    A,
    B,
    before=tagged(a="0", b="0", c="0"),
    after=tagged(a="1", b="1", c="0"),
    between=(tagged(a="0", b="half", c="0"),),
)


@pytest.mark.parametrize(
    ("before", "calls", "after", "expected"),
    [
        (REVIEWED.before, (A, B), REVIEWED.after, ""),
        (tagged(a="1", b="half", c="0"), (B,), REVIEWED.after, ""),
        (tagged(a="0", b="2", c="0"), (A, B), REVIEWED.after, "AWS has changed since the review (tag b differs)"),
        (tagged(a="0", b="0"), (A, B), REVIEWED.after, "AWS has changed since the review (tag c is gone)"),
        (tagged(a="0", b="0", c="0", d="0"), (A, B), REVIEWED.after, "AWS has changed since the review (tag d is new)"),
        (
            {},
            (A, B),
            REVIEWED.after,
            "AWS has changed since the review (path is gone, tag a is gone, tag b is gone and 1 more)",
        ),
        (
            tagged(),
            (A, B),
            REVIEWED.after,
            "AWS has changed since the review (tag a is gone, tag b is gone, tag c is gone)",
        ),
        (
            REVIEWED.before,
            (A,),
            tagged(a="1", b="0", c="0"),
            "the playbook has changed since the review (tag b would not end as reviewed)",
        ),
        (
            REVIEWED.before,
            (A, A),
            REVIEWED.after,
            "the playbook has changed since the review: it would call iam:Put (set a), which was not planned",
        ),
        (
            REVIEWED.before,
            (call("set a", K="z", L=1),),
            REVIEWED.after,
            "the playbook has changed since the review: it would call iam:Put (set a), with another K, L",
        ),
        (
            REVIEWED.before,
            (call("set a", target="x", K="a"),),
            REVIEWED.after,
            "the playbook has changed since the review: it would call iam:Put (set a), which was not planned",
        ),
        (
            REVIEWED.before,
            (call("set a", action="iam:Drop", K="a"),),
            REVIEWED.after,
            "the playbook has changed since the review: it would call iam:Drop (set a), which was not planned",
        ),
    ],
)
def test_the_same_writes_from_the_same_state(before, calls, after, expected):
    assert objection_to(planned(*calls, before=before, after=after), REVIEWED) == expected


def test_a_record_with_an_unknown_name_does_not_speak_for_one_that_is_named():
    nameless = planned(before={}, blocker=Blocker("missing"), address=WEB._replace(name=UNKNOWN))
    assert objection_to(planned(before=tagged(a="1")), nameless) == ""
    assert "tag a is new" in objection_to(planned(before=tagged(a="1")), nameless, planned(before=tagged()))


def test_a_state_is_free_only_where_the_resource_was_yet_to_be_made():
    actual = planned(before=tagged(a="1"))
    assert objection_to(actual, planned(before={}, after={"settings": {"z": "1"}}, blocker=Blocker("missing"))) == ""
    assert "tag a is new" in objection_to(actual, planned(before={}, after=tagged()))
    assert "tag a is new" in objection_to(actual, planned(before=tagged(), blocker=Blocker("missing")))


def test_a_fact_with_an_unknown_name_may_have_been_written():
    reviewed = planned(before=tagged(), after=tagged(**{f"x-{UNKNOWN}": "1"}))
    assert objection_to(planned(before=tagged(**{"x-1": "1"})), reviewed) == ""
    assert "tag y-1 is new" in objection_to(planned(before=tagged(**{"y-1": "1"})), reviewed)


def test_a_secret_is_free_and_is_not_stored():
    reviewed = planned(call(V="a first-secret"))

    assert "first-secret" not in str(stored_record(reviewed, ["first-secret"]))
    assert objection_to(planned(call(V="a other-secret")), reviewed, secrets=["first-secret"]) == ""


def test_a_record_reads_back_as_it_was_stored():
    basis = resting_on(role("a", holding({}), holding({"p": allow("*")})), routes=(route("a", "b"),))
    stored = stored_record(planned(call(V="1"), between=(tagged(a="1"),), basis=basis))

    assert Record.from_json(stored).to_json() == stored
    assert Record.from_json(stored).bases[0].routes == basis.routes


def tagging(old, new, action="iam:Tag", key="k", others=None, **more):
    """Return a plan whose one call says no more than its outcome."""
    write = Call(action, "t", "r", {"V": new}, shows=(("tag", key),))
    before, after = (tagged(**{key: value}, **others or {}) for value in (old, new))
    return planned(replace(write, **more), before=before, after=after)


def test_another_call_with_the_reviewed_outcome_is_the_same_write():
    assert objection_to(tagging("a", "b", "iam:Other"), tagging("a", "b")) == ""
    assert "which was not planned" in objection_to(tagging("a", "z", "iam:Other"), tagging("a", "b"))
    assert "which was not planned" in objection_to(tagging("a", "b", "iam:Other", content={}), tagging("a", "b"))


def test_a_second_run_goes_back_from_a_later_state_and_forward_again():
    for first in (tagging("a", "b"), converged(tagged(k="b"))):
        assert objections([first, tagging("b", "c")], tagging("c", "b", "iam:Other"), tagging("b", "c")) == ["", ""]
        assert "tag k differs" in objection_to(tagging("z", "b"), first, tagging("b", "c"))


def test_no_write_takes_back_a_later_one_of_the_same_run():
    found = objections([converged(tagged(k="b")), tagging("b", "c")], tagging("b", "c"), tagging("c", "b"))

    assert found == [
        "",
        "the playbook has changed since the review: it would take back what this run has written (tag k)",
    ]


def test_a_record_is_used_once_and_then_the_next_is_taken():
    assert "has made this change already" in objections([planned()], planned(), planned())[1]
    assert objections([planned(), planned()], planned(), planned()) == ["", ""]


def test_writes_to_other_facts_come_in_any_order_but_never_as_their_sum():
    reviewed = tagging(None, "1", key="a"), tagging(None, "1", key="b", others={"a": "1"})
    swapped = tagging(None, "1", key="b"), tagging(None, "1", key="a", others={"b": "1"})
    together = planned(*reviewed[0].calls, *reviewed[1].calls, before=tagged(), after=tagged(a="1", b="1"))

    assert objections(reviewed, *swapped) == ["", ""]
    assert objection_to(
        together,
        *(replace(one, before=tagged(), after=tagged(**{key: "1"})) for one, key in zip(reviewed, "ab", strict=True)),
    )


def test_an_unknown_value_stands_for_what_is_written_and_not_for_what_is_found():
    assert objection_to(tagging("a", "b"), tagging("a", UNKNOWN)) == ""
    assert "(tag k differs)" in objection_to(tagging("by hand", "b"), tagging("a", UNKNOWN))


def test_a_precaution_alone_is_covered_by_a_review_that_found_nothing_to_do():
    assert objection_to(planned(Call("iam:Untag", "t", "r", {}, precaution=True)), converged()) == ""


def test_an_unknown_item_of_a_list_stays_one_item():
    def passing(text):
        return planned(Call("iam:Put", "t", "r", {"L": text}, lists={"parameter L": text.split(",")}))

    assert objection_to(passing("a/1"), passing(f"a/{UNKNOWN}")) == ""
    assert "with another parameter L" in objection_to(passing("a/1,b"), passing(f"a/{UNKNOWN}"))
    assert objection_to(passing("a/1,b"), passing(UNKNOWN)) == ""


def test_a_fact_with_an_unknown_name_is_exactly_one_fact():
    def leaving(**tags):
        return planned(before=tagged(), after=tagged(**tags))

    reviewed = leaving(**{f"x-{UNKNOWN}": "1"})

    assert objection_to(leaving(**{"x-1": "1"}), reviewed) == ""
    assert "tag x-2 would not end" in objection_to(leaving(**{"x-1": "1", "x-2": "1"}), reviewed)
    assert "tag x-1 would not end" in objection_to(leaving(**{"x-1": "2"}), reviewed)
    assert f"tag x-{UNKNOWN} would not end" in objection_to(leaving(), reviewed)


def test_what_was_yet_to_be_made_must_still_get_the_reviewed_tags():
    reviewed = planned(before={}, after=tagged(a="1"), blocker=Blocker("missing"))

    assert objection_to(planned(after={**tagged(a="1"), "settings": {"path": "/a/"}}), reviewed) == ""
    assert "tag a would not end as reviewed" in objection_to(planned(after=tagged(a="2")), reviewed)


@pytest.mark.parametrize(("name", "is_covered"), [("app-made", True), ("look-alike", False)])
def test_a_predicted_resource_with_an_unknown_name_is_one_that_the_run_has_made(name, is_covered):
    reviewed = planned(address=WEB._replace(name=f"{UNKNOWN}<app.Role>"))

    found = objections([reviewed], converged(), planned(address=WEB._replace(name=name)))[1]

    assert found == "" if is_covered else "no stack of this run holds this one" in found


A, B, C = (allow(f"s3:{letter}") for letter in "ABC")
SHARED = f"{IAM}policy/shared"
UNREAD = "AWS has changed since the review (its policies can no longer be read)"


def holder(name, before=None, after=None, trust=None, **flags):
    """Return the reading of a role whose policy p changes from A to B."""
    sides = (holding(side, trust) for side in (before or {"p": A}, after or {"p": B}))
    return role(name, *sides, **{"found_through": (SHARED,), **flags})


def looked_up(*holders, **fields):
    return resting_on(*holders, **{"holders_of": (SHARED,), **fields})


@pytest.mark.parametrize(
    ("reviewed", "actual", "expected"),
    [
        (looked_up(holder("a")), looked_up(holder("A")), ""),
        (looked_up(holder("a"), holder("b")), looked_up(holder("a")), ""),
        (looked_up(holder("a")), looked_up(holder("a"), holder("b")), "it now also affects role b"),
        (looked_up(holder("a")), looked_up(holder("a"), role("b", holding({"p": B}))), ""),
        (looked_up(holder("a")), looked_up(holder("a", {"p": A, "x": C})), "inline policy x of role a is new"),
        (looked_up(holder("a")), looked_up(holder("a", after={"p": C})), "role a would gain s3:C"),
        (
            looked_up(holder("a", trust=trusting("1" * 12))),
            looked_up(holder("a", trust=trusting("2" * 12))),
            "trust policy of role a differs",
        ),
        (looked_up(holder(f"app-{UNKNOWN}")), looked_up(holder("app-1")), ""),
        (looked_up(holder(f"app-{UNKNOWN}")), looked_up(holder("app-1"), holder("app-2")), "also affects role app-2"),
        (looked_up(holder(f"app-{UNKNOWN}")), looked_up(holder("web")), "it now also affects role web"),
        (looked_up(holder(f"app-{UNKNOWN}")), looked_up(holder("app-1", {"p": C})), "p of role app-1 differs"),
        (looked_up(holder(f"{UNKNOWN}<a>", {"p": C}), holder(f"{UNKNOWN}<b>")), looked_up(holder("x")), ""),
        (resting_on(is_complete=False), looked_up(holder("a")), ""),
        (looked_up(), resting_on(is_complete=False), UNREAD),
        (looked_up(is_complete=False), resting_on(is_complete=False, unread_holders_of=(SHARED,)), UNREAD),
        (looked_up(is_complete=False), looked_up(holder("a")), "it now also affects role a"),
        (looked_up(is_complete=False), looked_up(holder("a", found_through=("other",))), ""),
        (looked_up(holder("a")), looked_up(holder("a", is_unread=True)), UNREAD),
        (looked_up(holder("a", is_unread=True)), looked_up(holder("a", after={"p": C})), ""),
        (looked_up(), looked_up(covers_paths=False), "the paths that it opens can no longer be checked"),
    ],
)
def test_a_plan_reaches_only_those_whom_the_review_judged_as_they_were(reviewed, actual, expected):
    found = objection_to(planned(basis=actual), planned(basis=reviewed))

    assert expected in found
    assert bool(found) == bool(expected)


def editing(name, document, held, trust=None):
    """Return the plan that gives role a, which has `held`, a policy, or that takes one away."""
    after = {key: one for key, one in {**held, name: document}.items() if one}
    sides = holding(held, trust), holding(after, trust)
    write = call(name, Name=name)
    return planned(write, before=sides[0], after=sides[1], basis=resting_on(role("web", *sides, is_written=True)))


@pytest.mark.parametrize(
    ("start", "first", "second", "gained"),
    [
        ({}, B, C, None),
        ({"x": A, "y": B}, both(A, C), allow("s3:*"), None),
        ({"x": A}, None, B, None),
        ({}, deny("sqs:*"), B, None),
        ({"p": allow("*")}, deny("s3:A"), deny("s3:B"), None),
        ({}, deny("s3:A"), allow("s3:*"), "s3:*"),
        ({"p": allow("*"), "y": deny("s3:*")}, deny("s3:A"), None, "s3:*"),
    ],
)
def test_two_writes_may_swap_unless_somebody_then_gains_what_no_reviewed_state_allows(start, first, second, gained):
    after_first, after_second = (
        {key: one for key, one in {**start, **edit}.items() if one} for edit in ({"x": first}, {"y": second})
    )
    reviewed = editing("x", first, start), editing("y", second, after_first)

    found = objections(reviewed, editing("y", second, start), editing("x", first, after_second))

    if gained is None:
        assert found == ["", ""]
    else:
        assert found[0].startswith(
            f"role web would gain {gained} in a state that the review did not have (inline policy x"
        )


def test_a_roles_callers_get_only_what_it_was_reviewed_to_hold_for_them():
    old, new = trusting("1" * 12), trusting("2" * 12)

    def retrusting(held):
        sides = holding(held, old), holding(held, new)
        return planned(call("trust"), before=sides[0], after=sides[1], basis=resting_on(role("web", *sides)))

    narrowing, widening = editing("p", None, {"p": A}, old), editing("q", B, {}, new)
    reviewed = narrowing, retrusting({}), widening

    assert objections(reviewed, *reviewed) == ["", "", ""]
    assert "role web would gain s3:A" in objection_to(retrusting({"p": A}), *reviewed)
    assert "role web would gain s3:B" in objection_to(editing("q", B, {}, old), *reviewed)


def test_a_role_is_handed_over_only_as_it_is_from_then_on():
    def handing(held):
        basis = resting_on(role("web", holding(held), is_handed_over=True))
        return planned(basis=basis, address=WEB._replace(kind="instance"))

    reviewed = editing("p", None, {"p": A}), handing({}), editing("q", B, {})

    assert objection_to(handing({"q": B}), *reviewed) == ""
    assert "role web would gain s3:A" in objection_to(handing({"p": A}), *reviewed)


def route(start, end, **more):
    return Route(start and Address("role", start), False, Address("role", end), **more)


@pytest.mark.parametrize(
    ("reviewed", "is_covered"),
    [
        ([route("a", "b")], True),
        ([route("a", "admin", is_to_administrator=True)], True),
        ([route(None, "b")], True),
        ([route("b", "a"), route("a", "c"), route("c", "b")], False),
        ([], False),
    ],
)
def test_a_path_may_be_opened_by_any_write_if_one_record_has_it(reviewed, is_covered):
    other = planned(call("other"), address=WEB._replace(name="other"), basis=resting_on(routes=tuple(reviewed)))

    found = objection_to(planned(basis=resting_on(routes=(route("a", "b"),))), planned(), other)

    assert found == (
        "" if is_covered else "AWS has changed since the review (it now opens a path from role a to role b)"
    )


def test_a_membership_is_one_fact_whichever_end_has_written_it():
    def of_group(*members):
        before, after = ({**THERE, "member": dict.fromkeys(members, True), "tag": tags} for tags in ({}, {"a": "b"}))
        return planned(before=before, after=after, address=WEB._replace(kind="group", name="ops"))

    ann = WEB._replace(kind="user", name="ann")
    joining = planned(before={**THERE, "in group": {}}, after={**THERE, "in group": {"ops": True}}, address=ann)

    assert objection_to(of_group("ann"), of_group(), joining) == ""
    assert "(member eve is new)" in objection_to(of_group("ann", "eve"), of_group(), joining)
