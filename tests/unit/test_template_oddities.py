"""Templates in shapes that are rare, or wrong."""

import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.access.pair import TemplatePair
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.model import Template
from ansible_collections.steady.aws.plugins.module_utils._values.unknown import has_anonymous_unknown, unknown_text
from ansible_collections.steady.aws.tests.unit.template_builders import judged


def created(tree):
    return judged(TemplatePair.of("app", None, {}, tree, {}))


def test_a_module_inside_a_loop_can_change_behind_the_template():
    loop = ["Item", ["a"], {"Module${Item}": {"Type": "A::B::C::MODULE"}}]
    template = Template(json.dumps({"Resources": {"Fn::ForEach::Loop": loop}}))
    assert template.is_opaque
    assert template.changeable_transforms() == ["A::B::C::MODULE"]


def test_an_empty_transform_section_is_no_macro():
    assert created({"Transform": None, "Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}) == []


def test_properties_that_are_a_list_crash_nothing():
    [change] = created({"Resources": {"Thing": {"Type": "Custom::Thing", "Properties": ["a"]}}})
    assert change.after.unread


def test_a_layers_permission_belongs_to_the_layer_in_the_stack():
    permission = {"LayerVersionArn": {"Ref": "Layer"}, "Action": "lambda:GetLayerVersion", "Principal": "*"}
    resources = {
        "Layer": {"Type": "AWS::Lambda::LayerVersion", "Properties": {}},
        "Share": {"Type": "AWS::Lambda::LayerVersionPermission", "Properties": permission},
    }
    assert [str(change.subject) for change in created({"Resources": resources})] == ["layer Layer in stack app"]


@pytest.mark.parametrize(
    ("text", "is_anonymous"),
    [("known-after-apply", True), ("known-after-apply< x", True), (unknown_text("a b"), False)],
)
def test_only_a_well_formed_name_makes_an_unknown_value_equal_itself(text, is_anonymous):
    assert has_anonymous_unknown(text) is is_anonymous
