import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.model import Likeness, Template
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.syntax import TemplateError


def with_value(value):
    return Template(f"Resources:\n  R:\n    Type: T\n    Properties:\n      V: {value}\n")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("!Ref X", "{Ref: X}"),
        ("!GetAtt A.Outputs.Id", "{'Fn::GetAtt': [A, Outputs.Id]}"),
        ("!GetAtt [A, Arn]", "{'Fn::GetAtt': A.Arn}"),
        ("!If [C, !Sub '${X}', !Condition D]", "{'Fn::If': [C, {'Fn::Sub': '${X}'}, {Condition: D}]}"),
        ("plain  # caf\u00e9", '"plain"'),
        ("2010-09-09", "'2010-09-09'"),
        ("True", "true"),
        ("{a: 1, b: 2}", "{b: 2, a: 1}"),
        ("0644", "420"),
    ],
)
def test_spelling_is_no_change(a, b):
    assert with_value(a).likeness(with_value(b)) is Likeness.SAME


@pytest.mark.parametrize(
    ("a", "b"),
    [("1.10", "1.1"), ("1", "true"), ("[a, b]", "[b, a]"), ("!Ref X", "X"), ("''", "null")],
)
def test_meaning_is_a_change(a, b):
    assert with_value(a).likeness(with_value(b)) is Likeness.DIFFERENT
    assert repr(with_value(a).view(())) != repr(with_value(b).view(()))


@pytest.mark.parametrize("value", ["30", "true"])
def test_whether_quotes_matter_is_left_to_cloudformation(value):
    assert with_value(value).likeness(with_value(f"'{value}'")) is Likeness.PERHAPS_COSMETIC


def test_json_equals_yaml_however_it_was_saved():
    text = '\ufeff{\r\n\t"Resources": {"R": {"Type": "T", "Properties": {"V": 1.10}}}}\r\n'
    assert Template(text).likeness(with_value("1.10")) is Likeness.SAME


def test_a_match_through_question_marks_proves_nothing():
    assert with_value("caf\u00e9").likeness(with_value("caf?")) is Likeness.SAME_WHERE_READABLE


@pytest.mark.parametrize(
    ("value", "blind"),
    [
        ("'{{resolve:ssm:/a}}'", True),
        ("'{{resolve:secretsmanager:a}}'", True),
        ("'{{resolve:ssm:/a:3}}'", False),
        ("!Transform {Name: 'AWS::Include'}", True),
        ("'cron(0 1 * * ? *)'", False),
    ],
)
def test_what_can_change_unseen(value, blind):
    assert bool(list(with_value(value).blind_spots())) == blind


REFUSED = {
    "line 1 has an alias": "Resources: &a {b: *a}",
    "larger than 1 MB": "#" * 2**20 + "\nResources: {}",
    "more than 100 deep": "[" * 101 + "[]" + "]" * 101,
    "100 deep": '{"Resources": ' + "[" * 500_000,
    "key A appears twice": "Resources:\n  A: {}\n  A: {}",
    "invalid YAML at line 2": "Resources:\n\tA: hunter2",
    "invalid JSON at line 1": '{"Resources": {} "a"}',
    "Resources section": "orders.yml",
    "more than one YAML document": "Resources: {}\n---\nResources: {}",
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_templates_are_refused_without_quoting_them(message):
    with pytest.raises(TemplateError, match=message) as raised:
        Template(REFUSED[message])
    assert "hunter2" not in str(raised.value)
