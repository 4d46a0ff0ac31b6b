"""Short ways to write a stack's resources, and to hear what a change to them grants."""

import json
from types import MappingProxyType, SimpleNamespace

from ansible_collections.steady.aws.plugins.module_utils._access.entries import ManagedPolicy
from ansible_collections.steady.aws.plugins.module_utils._access.judge import compare
from ansible_collections.steady.aws.plugins.module_utils._account.relations import address_of
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.declared import Surroundings
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.effects import effects_in
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.pair import TemplatePair
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.stacks import StackChange
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.resources import DeploymentChanges
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.schema import ASSUMED
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.iam_names import IamNames
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.model import Template
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.resolve import resolve
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.syntax import parse_tree
from ansible_collections.steady.aws.plugins.module_utils._engine.model.findings import TaskEffects
from ansible_collections.steady.aws.plugins.module_utils._policy.compare import judge, sentences
from ansible_collections.steady.aws.plugins.module_utils._values.unknown import (
    UNKNOWN,
    has_anonymous_unknown,
    has_unknown,
)
from ansible_collections.steady.aws.tests.unit.account_builders import Fixed
from ansible_collections.steady.aws.tests.unit.policy_builders import OWN, allow, policy

PSEUDO = {"AWS::Partition": "aws", "AWS::Region": "eu-west-1", "AWS::AccountId": OWN}
READER, WRITER = (f"arn:aws:iam::aws:policy/{name}" for name in ("Reader", "Writer"))
MANAGED = MappingProxyType({READER: policy(allow()), WRITER: policy(allow("s3:PutObject"))})
SECRET = {"Parameters": {"P": {"Type": "String", "NoEcho": True}}}
SIDE = {"children": {}, "resources": None, "is_unfinished": False, "same_object": False, "changing_inputs": ()}
UNJUDGED = "may gain access that cannot be judged:"


def resource(kind, **properties):
    return {"Type": f"AWS::{kind}", "Properties": properties}


def role(statements=None, **properties):
    inline = {"Policies": [{"PolicyName": "app", "PolicyDocument": policy(statements)}]} if statements else {}
    return resource("IAM::Role", **inline, **properties)


def holding(kind, statements, **properties):
    return resource(kind, PolicyDocument=policy(statements), **properties)


def ref(name):
    return {"Ref": name}


def get(path):
    return {"Fn::GetAtt": path}


def judged(pair, managed=MANAGED, compared_separately=(), names=(None, None)):
    """Return the changes in an account that has nothing but these managed policies."""
    effects = list(effects_in(StackChange(pair.stack, pair, compared_separately, *names), Surroundings({}, {}, {})))
    model = Fixed({address_of(arn): ManagedPolicy(arn, document) for arn, document in managed.items()})
    changes = compare(model, effects, TaskEffects()).changes
    return [change for change in changes if change.before != change.after or has_anonymous_unknown(change.after)]


def changes(before, after, values=({}, {}), managed=MANAGED, compared_separately=(), named=False, **sections):
    """Unless they are `named`, the stack's IAM resources are judged from the template alone."""
    old, new = (side and parse_tree(json.dumps({**sections, "Resources": side})) for side in (before, after))
    pair = pair_of(old, PSEUDO | values[0], new, PSEUDO | values[1])
    return judged(pair, managed, compared_separately, [names_in(side) if named else None for side in (old, new)])


def pair_of(old, old_values, new, new_values):
    """A parameter has changed unless both sides have the same text for it, which may be a named placeholder."""

    def side(tree, values):
        known = {name: value for name, value in values.items() if not has_unknown(value)}
        return tree and SimpleNamespace(resolved=resolve(Template("", tree=tree), known), **SIDE)

    before, after = side(old, old_values), side(new, new_values)
    if after:
        kept = {name for name, value in new_values.items() if old_values.get(name) == value != UNKNOWN}
        after.unknown_parameters = new.get("Parameters", {}).keys() - after.resolved.values.keys() - kept
    update = DeploymentChanges(before, after, lambda _type: ASSUMED).update
    return TemplatePair.of("app", old, old_values, new, new_values, update)


def names_in(tree):
    resolved = tree and resolve(Template("", tree=tree), PSEUDO)
    return IamNames("app", SimpleNamespace(resolved=resolved, children={}), None)


def said(*arguments, **options):
    found = changes(*arguments, **options)
    lines = (" ".join((str(change.subject), *pair)) for change in found for pair in sentences(judge(change)))
    return [line.replace(" in stack app", "").replace("   (", " (") for line in lines]


def verdicts(*arguments, **options):
    return [judge(change)["verdict"] for change in changes(*arguments, **options)]
