"""Generated playbooks over generated accounts: each request that a task newly allows is covered by a finding.

RUN_SEEDS="1000 5000" runs another range of seeds.
"""

import itertools
import re
import typing
from fnmatch import fnmatchcase

import pytest
from ansible_collections.steady.aws.plugins.module_utils._access import changes, entries

from tests.functional.allowed import ADMINISTERING, BUCKET, ISSUER, OBJECT, OUTSIDER, Somebody
from tests.functional.generated_runs import Scene
from tests.support import ACCOUNT, IAM, run_seeds

WORKLOADS = ("instance", "function")
# How findings name those who are no principals of the account.
TITLES = {"outsider": r"999999999999|^anyone", "token": re.escape(ISSUER), "instance": r"^instance ", "function": "Job"}


class Findings:
    """The verdicts of one task, on all its hosts."""

    def __init__(self, records):
        self._judgements = [one for record in records for one in record["access"]]

    def has_gain(self, who, arn, action, resource):
        """Tell whether they show a request, as a gain of its caller or as a grant of the bucket."""
        if any(covers(entry, action, resource) for entry in self._gains_of(who)):
            return True
        grants = (one for one in self._gains_of(Somebody("bucket", BUCKET)) if resource == OBJECT)
        return any(covers(entry, action, resource) and names(entry, arn) for entry in grants)

    def has_path(self, source, role):
        """Tell whether they show how somebody comes to act as a role. A path to an administrator stands for all."""
        paths = [path for one in self._about(source) for path in one.get("paths", ())]
        ends = (step["to"] for path in paths for step in path["steps"])
        return any(path["administrator"] for path in paths) or any(is_about(end, role) for end in ends)

    def has_entrance(self, source, role, requests):
        """Tell whether they show the one step by which an outsider or a workload comes to act as a role."""
        if source.kind in WORKLOADS:
            gains = [*self._gains_of(source), *self._gains_of(role)]
            return all(any(covers(entry, *one) for entry in gains) for one in requests)
        wanted = {"outsider": OUTSIDER, "token": f"{IAM}oidc-provider/{ISSUER}"}.get(source.kind)
        return bool(wanted) and any(names(entry, wanted) for entry in self._gains_of(role))

    def _about(self, who):
        return [one for one in self._judgements if is_about(one["subject"], who)]

    def _gains_of(self, who):
        return [entry for one in self._about(who) for entry in one["gained"]]


def is_about(title, who):
    if who.kind in TITLES:
        return re.search(TITLES[who.kind], title)
    return title.startswith(f"{who.kind} ") and re.search(rf"\b{who.name}\b", title)


def matches(entry, key, text):
    patterns = (re.sub("known-after-apply(<[^>]*>)?", "*", pattern) for pattern in entry.get(key, ()))
    return any(fnmatchcase(text, pattern) for pattern in patterns)


def covers(entry, action, resource):
    is_included = matches(entry, "actions", action) and not matches(entry, "except_actions", action)
    return is_included and matches(entry, "resources", resource)


def names(entry, arn):
    own_account = (f"{IAM}root", ACCOUNT) if arn.startswith(IAM) else ()
    return any(matches(entry, "principals", one) for one in (arn, *own_account))


def unreported(before, after, findings):
    """Yield each request that is newly allowed, and each role that is newly reached for more, without a finding.

    A task does not read the resource policies that it leaves alone. So it cannot show what one of those grants to a
    role that is new, is tagged anew, or is given to a workload.
    """
    for request in after.requests - before.requests:
        who, action, resource = request
        is_unseen = before.teams.get(who) != after.teams.get(who) and request not in after.by_iam - before.by_iam
        if not is_unseen and not findings.has_gain(who, after.arns.get(who, OUTSIDER), action, resource):
            yield request

    for source in {source for source, _role in after.steps}:
        had = before.through_any_role(source)
        # The account does not list its workloads, so the findings on a role stand for all that runs as it.
        stand_ins = [role for one, role in after.steps if one == source] if source.kind in WORKLOADS else []
        is_new_administrator = any(findings.has_gain(one, "", *ADMINISTERING) for one in (source, *stand_ins))
        if ADMINISTERING in had or is_new_administrator:
            continue
        had_by_iam = {(action, resource) for who, action, resource in before.by_iam if (source, who) in before.steps}
        for role in after.reached_by(source) - before.reached_by(source):
            if role in stand_ins and role not in before.arns:
                continue
            gained = {one for one in after.own(role) - had - had_by_iam if (role, *one) in after.by_iam}
            is_entered = (source, role) in after.steps and findings.has_entrance(source, role, gained)
            is_shown = is_entered or any(findings.has_path(one, role) for one in (source, *stand_ins))
            if after.own(role) - had and not is_shown:
                yield source, role


@pytest.mark.parametrize("seed", run_seeds(200))
def test_each_request_that_is_newly_allowed_is_covered_by_a_finding(sandbox, aws, run, notes, seed):
    scene = Scene(seed, sandbox, aws, run, notes)
    before = scene.build()
    reviewed = scene.review()

    for predicted, (results, records) in zip(reviewed, scene.play(scene.tasks, reported=True), strict=True):
        if failures := [result["msg"] for result in results if result.get("failed")]:
            # Only CloudFormation knows, for one, that it cannot detach a policy from a role that another task deleted.
            assert "ended in" in failures[0], scene.tasks
            break
        after = scene.allowed()
        assert list(unreported(before, after, Findings(predicted))) == [], scene.tasks
        assert list(unreported(before, after, Findings(records))) == [], scene.tasks
        before = after


# The fields of the model that no playbook can change in place here. All others must be varied.
NOT_VARIED = {
    # They say which entry it is.
    *("Principal.kind", "Principal.name", "Principal.unique_id", "ManagedPolicy.arn", "Provider.arn", "Profile.name"),
    *("Profile.path", "Profile.arn", "PolicySet.kind", "PolicySet.owner", "PolicySet.default"),
    # They say how well it is known, which the sweep of denied reads varies.
    *("Principal.unread", "ManagedPolicy.unread", "PolicySet.unread", "Grant.stands_for_others"),
    # No policy can test it.
    "Principal.last_used",
    # The sandbox cannot deploy a permission set.
    "PolicySet.attached",
}


def test_the_playbooks_vary_every_field_of_the_model(sandbox, aws, run, notes, monkeypatch):
    types = typing.get_args(entries.Entry)
    missing = {f"{kind.__name__}.{name}" for kind in types for name in kind._fields}
    assert missing >= NOT_VARIED
    missing -= NOT_VARIED
    sides = changes.Comparison.sides

    def noting(comparison, address):
        old, new = sides(comparison, address)
        # A grant is there only to say that it may have widened.
        old = entries.Grant() if isinstance(new, entries.Grant) else old
        if old is not None and new is not None:
            fields = zip(new._fields, old, new, strict=True)
            missing.difference_update(f"{type(new).__name__}.{name}" for name, one, other in fields if one != other)
        return old, new

    monkeypatch.setattr(changes.Comparison, "sides", noting)
    for seed in itertools.takewhile(lambda _seed: missing, range(60)):
        scene = Scene(seed, sandbox, aws, run, notes)
        scene.build()
        scene.review()

    assert missing == set()
