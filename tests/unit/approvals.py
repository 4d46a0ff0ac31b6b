"""Holding a made-up plan to made-up records, without AWS."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

from ansible_collections.steady.aws.plugins.module_utils._approval.plan import write_index
from ansible_collections.steady.aws.plugins.module_utils._approval.record import Record
from ansible_collections.steady.aws.plugins.module_utils._approval.recording import stored_record
from ansible_collections.steady.aws.plugins.module_utils._approval.rules import TaskApproval
from ansible_collections.steady.aws.plugins.module_utils._engine.journal.store import Journal
from ansible_collections.steady.aws.plugins.module_utils._engine.model.findings import Basis, Findings, Reading
from ansible_collections.steady.aws.plugins.module_utils._engine.model.kinds import Address
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import Call, JudgedPlan, Plan

from tests.support import ACCOUNT, IAM

WEB = Address("role", "web", ACCOUNT)
THERE = {"settings": {"path": "/"}}


def call(reason="set x", action="iam:Put", target="role/web", **params):
    return Call(action, target, reason, params)


def tagged(**tags):
    return {**THERE, "tag": tags}


def planned(*calls, between=(), basis=None, address=WEB, **plan):
    before, after = (plan.pop(side, THERE) for side in ("before", "after"))
    findings = Findings(bases=(basis or Basis(),))
    return JudgedPlan(address, "role web", Plan(None, calls or (call(),), **plan), before, after, between, findings)


def converged(view=None):
    view = THERE if view is None else view
    return JudgedPlan(WEB, "role web", Plan(None), view, view, ())


def holding(inline, trust=None, attached=()):
    """Return the facts of a role."""
    policies = {"inline policy": inline, "managed policy": dict.fromkeys(attached, "attached")}
    return {**THERE, **policies, "trust policy": {"": trust} if trust else {}}


def role(name, before, after=None, **flags):
    """Return the address and the reading of a role whose access a verdict is about."""
    return Address("role", name.lower()), Reading(name, before, after or before, **{"is_judged": True, **flags})


def resting_on(*readings, **fields):
    return Basis(dict(readings), **fields)


def objections(reviewed, *plans, secrets=()):
    """Return why each plan is refused, or "", as the tasks of one run. `reviewed` are plans or stored records."""
    with tempfile.TemporaryDirectory() as directory:
        stored = (stored_record(one, secrets) if isinstance(one, JudgedPlan) else one for one in reviewed)
        write_index(map(Record.from_json, stored), Path(directory, "plan"))
        found = []
        for plan in plans:
            identity = SimpleNamespace(account=plan.address.account, iam_arn=lambda resource: IAM + resource)
            aws = SimpleNamespace(identity=identity, task=SimpleNamespace(journal=Journal(Path(directory))))
            approval = TaskApproval(Path(directory, "plan"), "plan", None, None)
            found.append(approval.objection(aws, plan) if plan.calls else "")
            if not found[-1]:
                approval.note_end(aws, plan, ["app-made"])
        return found


def objection_to(plan, *reviewed, **options):
    return objections(reviewed, plan, **options)[0]
