"""Generated playbooks over generated accounts: the review is true of the whole run, and its plan is a contract.

RUN_SEEDS="1000 5000" runs another range of seeds.
"""

import os
import random
import re
from fnmatch import fnmatchcase

import pytest

from tests.functional.generated_runs import (
    ASSUME,
    BUCKET,
    Generator,
    allowed_by_the_bucket,
    everything_allowed,
    outputs_of,
    with_outputs,
)
from tests.sandbox import faults
from tests.support import seeds

SEEDS = range(*map(int, os.environ["RUN_SEEDS"].split())) if "RUN_SEEDS" in os.environ else seeds(200)
REFUSED = "The approved plan does not cover"


class Scene:
    """One seed's account, which can be built again, and playbook runs on it."""

    def __init__(self, seed, sandbox, aws, run, notes):
        self._sandbox, self._iam, self._run, self._notes = sandbox, aws("iam"), run, notes
        self._s3 = aws("s3")
        generator = Generator(seed)
        self._account = generator.account()
        self.tasks = generator.playbook()

    def build(self):
        """Empty the account, build it, and return what is allowed in it."""
        clock = self._sandbox.realism.clock
        self._sandbox.reset()
        self._sandbox.realism.clock = clock
        first_calls, tasks, last_calls = self._account
        self._outputs = {}
        self._s3.create_bucket(Bucket=BUCKET)
        for operation, params in first_calls:
            getattr(self._iam, operation)(**params)
        for module, options in tasks:
            self._outputs.update(outputs_of(self._run(module, **options)))
        for operation, params in last_calls:
            getattr(self._iam, operation)(**params)
        return self.allowed()

    def allowed(self):
        return everything_allowed(self._iam) | allowed_by_the_bucket(self._s3)

    def play(self, tasks, check=False, **briefing):
        """Run the tasks as one playbook that ignores errors, and yield each result with its records."""
        outputs, started = dict(self._outputs), False
        for module, options in tasks:
            if given := with_outputs(options, outputs):
                known = len(self._notes["records"]) if started else 0
                result = self._run(module, check=check, same_run=started, fails=None, briefing=briefing, **given)
                started = True
                outputs.update(outputs_of(result))
                yield result, self._notes["records"][known:]


def is_about(subject, kind, name):
    return subject.startswith(f"{kind} ") and re.search(rf"\b{name}\b", subject)


def covers(entry, action, resource):
    def matches(text, key):
        patterns = (re.sub("known-after-apply(<[^>]*>)?", "*", pattern) for pattern in entry.get(key, ()))
        return any(fnmatchcase(text, pattern) for pattern in patterns)

    if (action, resource) == ASSUME:
        return matches(resource, "principals")
    return matches(action, "actions") and not matches(action, "except_actions") and matches(resource, "resources")


def is_reported(request, records):
    kind, name, action, resource = request
    judgements = (one for record in records for one in record["access"] if is_about(one["subject"], kind, name))
    return any(covers(entry, action, resource) for one in judgements for entry in one["gained"])


def is_between_stacks(request, scene, by_task):
    """Tell whether the review showed a request as gained by one stack of several, which the next may take away."""
    kind, *rest = request
    batches = (records for task, records in zip(scene.tasks, by_task, strict=False) if "stacks" in task.options)
    if kind != "outsider":
        return any(is_reported(request, records) for records in batches)
    ways_in = (("role", *rest), ("role", rest[0], *ASSUME))
    return any(is_reported(one, records) for records in batches for one in ways_in)


def reviewed(scene):
    """Return each task's records. The playbook ends before a task that the check finds it cannot run."""
    records = []
    for result, own in scene.play(scene.tasks, check=True, reported=True):
        if result.get("failed") or any("A real run would stop" in line for line in result["warnings"]):
            break
        records.append(own)
    del scene.tasks[len(records) :]
    return records


@pytest.mark.parametrize("seed", SEEDS)
def test_the_review_is_true_and_the_plan_holds(sandbox, aws, run, notes, seed):
    scene, dice = Scene(seed, sandbox, aws, run, notes), random.Random(seed)
    states = [scene.build()]
    by_task = reviewed(scene)
    approved = [record for records in by_task for record in records]

    for records, (result, _records) in zip(by_task, scene.play(scene.tasks, approved=approved), strict=True):
        assert REFUSED not in result.get("msg", ""), scene.tasks
        if result.get("failed"):
            # Only CloudFormation knows, for one, that it cannot detach a policy from a role that another task deleted.
            assert "ended in" in result["msg"], scene.tasks
            del scene.tasks[len(states) - 1 :]
            break
        states.append(scene.allowed())
        gained = [request for request in states[-1] - states[-2] if request[0] != "outsider"]
        assert [request for request in gained if not is_reported(request, records)] == [], scene.tasks

    scene.build()
    kept = [task for task in scene.tasks if dice.random() < 0.7]
    if dice.random() < 0.6:
        writes = sum(len(record["calls"]) for record in approved)
        failing, skip = dice.choice([("iam:[ACDPRSTU]*", dice.randint(0, writes)), ("*", dice.randint(0, 40))])
        failure = faults.error("Refused")

        def fail_once(request, proceed):
            return proceed() if request.action == "iam:GetAccountAuthorizationDetails" else failure(request, proceed)

        sandbox.on(failing, fail_once, skip=skip, times=1)
    for _result, _records in scene.play(kept, approved=approved):
        unseen = scene.allowed() - set().union(*states)
        assert [one for one in unseen if not is_between_stacks(one, scene, by_task)] == [], (scene.tasks, kept)
