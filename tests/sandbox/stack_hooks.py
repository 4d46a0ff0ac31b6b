"""Ways into ministack's CloudFormation, for the corrections beside this file."""

from ministack.services import cloudformation
from ministack.services.cloudformation import changesets, engine, handlers, provisioners, stacks
from ministack.services.cloudformation.helpers import _p

HANDLERS = handlers._ACTION_HANDLERS
NESTED = "AWS::CloudFormation::Stack"


def around(*actions):
    def install(wrapper):
        for action in actions:
            HANDLERS[action] = lambda params, original=HANDLERS[action]: wrapper(original, params)

    return install


def instead_of(name):
    """Replace a function in each module that has imported it. The wrapper gets the original first."""

    def install(wrapper):
        holders = [module for module in (engine, provisioners, stacks, changesets, handlers) if hasattr(module, name)]
        original = getattr(holders[0], name)
        for module in holders:
            setattr(module, name, lambda *args, **named: wrapper(original, *args, **named))

    return install


def stack_of(params):
    return handlers._resolve_stack(_p(params, "StackName")) or {}


def change_set_of(params):
    name, stack = _p(params, "ChangeSetName"), stack_of(params).get("StackId")
    known = cloudformation._change_sets.values()
    return next(
        (c for c in known if name == c["ChangeSetId"] or (c["ChangeSetName"], c["StackId"]) == (name, stack)), {}
    )


def edited(response, edit):
    return (*response[:2], edit(response[2].decode()).encode()) if response[0] == 200 else response


def nodes(tree):
    yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(child)
