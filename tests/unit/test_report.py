"""The report's sentences and its page."""

import re

import pytest
from ansible_collections.steady.aws.plugins.module_utils._approval.record import Record, RecordedCall
from ansible_collections.steady.aws.plugins.module_utils._engine.model.kinds import Address
from ansible_collections.steady.aws.plugins.module_utils._engine.model.mode import Mode
from ansible_collections.steady.aws.plugins.module_utils._engine.render.access import judge_changes
from ansible_collections.steady.aws.plugins.module_utils._policy.model.change import PolicyChange
from ansible_collections.steady.aws.plugins.plugin_utils.report import document, markdown, summary
from ansible_collections.steady.aws.plugins.plugin_utils.report.places import Place, Places, Statement
from ansible_collections.steady.aws.tests.unit.planning import allow, trusting
from ansible_collections.steady.aws.tests.unit.policy_builders import labelled

OWN = "123456789012"


def policies(kind, document):
    return labelled({"the trust policy" if kind == "trust" else "a": document} if document else {})


def record(name, gained="s3:GetObject", resource="*", change="update", changes=None, **tags):
    title, granted = f"role {name}", allow(gained, resource)
    call = RecordedCall("iam:TagRole", name, f"set tags {', '.join(tags)}", {})
    before = {} if change == "create" else {"settings": {"path": "/"}}
    after = {"settings": {"path": "/"}, "tag": tags, "inline policy": {"a": granted}}
    changes = changes or [("identity", None, granted)]
    judged = [PolicyChange(title, kind, policies(kind, old), policies(kind, new)) for kind, old, new in changes]
    return {
        **Record(Address("role", name, OWN), Address("role", name), title, (call,), before, after).to_json(),
        "change": change,
        "status": "ok",
        "outcome": "planned",
        "losses": [],
        "access": judge_changes(judged, Mode(), (), None),
    }


def report(*records):
    flags = {
        "changed": True,
        "failed": False,
        "job": None,
        "drifted": False,
        "has_drift_gaps": False,
        "check_mode": True,
        "preview": False,
    }
    task = {"task": "t", "host": "h", **flags, "records": records, "outcomes": ["planned"]}
    return document.build([task], document.PlaybookRun(check_mode=True))


def gained(*records):
    return dict(summary.sections(report(*records)))["Access gained"]


def trust_of(principal, held):
    return [("identity", held, held), ("trust", None, trusting(principal))]


def test_access_is_ranked_by_consequence_and_then_by_width():
    public = allow("s3:GetObject")
    public["Statement"][0]["Principal"] = "*"
    lines = gained(
        record("lists", "s3:List*"),
        record("reads-one", resource="arn:aws:s3:::a/b"),
        record("reads"),
        record("writes", "s3:PutObject", "arn:aws:s3:::a/b"),
        record("passes", "iam:PassRole", f"arn:aws:iam::{OWN}:role/a"),
        record("public", changes=[("resource", None, public)]),
        record("vendor", changes=trust_of("999999999999", allow("s3:ListBucket"))),
        record("reached", changes=trust_of(f"arn:aws:iam::{OWN}:role/a", allow("*"))),
        record("admin", "*"),
    )
    assert [line.split()[1] if line.startswith(" ") else line for line in lines] == [
        *("Administrators:", "admin", "reached"),
        *("Outsiders and the public:", "public", "vendor"),
        *("Managing permissions:", "passes"),
        *("Writing:", "writes"),
        *("Reading:", "reads", "reads-one"),
        *("Listing:", "lists"),
    ]
    assert "  role vendor trusts account 999999999999, and holds s3:ListBucket on *" in lines


def test_a_new_roles_trust_is_ranked_only_for_an_outsider():
    def new_role(name, principal):
        return record(name, changes=[("identity", None, allow("*")), ("trust", None, trusting(principal))])

    lines = gained(new_role("inside", OWN), new_role("outside", "999999999999"))
    assert lines[-1] == f"  role inside trusts account {OWN}"
    assert "  role outside trusts account 999999999999, and holds every action on *" in lines[:3]


def test_a_long_list_is_summed_up_by_access_level_with_what_matters_first():
    actions = [*(f"service{number:02}:List*" for number in range(30)), "chime:Retrieve*", "s3:Get*", "sqs:SendMessage"]
    assert gained(record("a", actions))[1] == (
        "  role a gains s3:Get* and 32 more actions [1 to write in sqs; 2 to read in s3, chime; "
        "30 to list in service00, service01, service02, service03, service04 and 25 more] on *   (in a)"
    )


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        (["1 eu", "1 us", "2 eu", "2 us"], "stack a in dev, 2 (eu, us)"),
        (["1 eu", "2 eu", "2 us"], "stack a in dev (eu) and 2 (eu, us)"),
        (["2 us"], "stack a in 2 (us)"),
    ],
)
def test_one_change_is_said_once_for_all_its_places(places, expected):
    everywhere = [{"account": account, "region": region} for account in "12" for region in ("eu", "us")]
    known = Places({"resources": everywhere, "undone": [], "hosts": {"1": ["dev"], "2": ["a", "b"]}})
    [said] = known.said_once(Statement("stack a", Place(*place.split()), f"arn:{place}") for place in places)
    assert said.who == expected
    assert said.text == ("arn:<its account> <its region>" if len(places) > 1 else "arn:2 us")


@pytest.mark.parametrize("count", [500, 3000])
def test_a_page_that_is_cut_fits_names_every_resource_and_says_what_it_cut(count):
    many = report(
        *(record(f"r{n}", resource=f"arn:aws:s3:::{'b' * 50}-{n}/*", **{f"k{n}": "\u00e9" * 250}) for n in range(count))
    )
    page = markdown.page(many)
    assert 55000 < len(page.encode()) < 65536
    assert f"{count:,} to change." in page
    assert len(set(re.findall(r"\br\d+\b", page.partition("### Changes")[2].partition("### Details")[0]))) == count
    shown = len(re.findall("(?m)^  role r[0-9]+ gains", page))
    assert f"**Cut: {count - shown:,} more lines.**" in page
    assert len(list(summary.for_the_terminal(many))) < 45


def test_edits_get_room_before_new_resources():
    new = [record(f"new{n}", change="create", **{f"k{n}": "v" * 250}) for n in range(300)]
    page = markdown.page(report(*new, record("edited", owner="somebody")))
    first_fold = page.split("<details>")[1]
    assert "change role edited" in first_fold
    assert '+  "tag owner": "somebody"' in first_fold
    assert re.search(r"\*\*Cut: the details of \d+ more changes", page)
    assert len(page.encode()) < 65536


def test_names_and_tags_stay_text():
    hostile = "```\n# Approved </code></summary><img src=x> @everyone\r\x1b[2J\u202e````"
    one = report(record(hostile, **{hostile: hostile}))
    assert not re.search("[\x1b\r\u202e]|\n#", "\n".join(summary.for_the_terminal(one)))
    page = markdown.page(one)
    assert "<img" in page
    assert not re.search("[\x1b\r\u202e]", page)
    outside_fences = re.sub(r"(?ms)^(`{3,})\w+\n.*?^\1$", "", page)
    assert not re.search("<img|@everyone|# Approved|`", outside_fences)
    assert outside_fences.count("</summary>") == 1
