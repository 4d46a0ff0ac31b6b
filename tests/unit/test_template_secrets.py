"""Where NoEcho values go."""

import base64

import pytest
import yaml
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.deployed import Deployed
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.secrets.written import (
    source_without_secrets,
    spellings,
)
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.model import Template
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.resolve import resolve
from ansible_collections.steady.aws.plugins.module_utils._values.secrets import WITHHELD, mask

PARENT = """
Parameters: {Password: {NoEcho: true}, Env: {}}
Conditions: {Given: !Equals [!Ref Password, ''], Prod: !Equals [!Ref Env, prod]}
Resources:
  Stored: {Properties: {Name: fixed, Value: !Sub 'is ${Password}'}}
  Copy: {Properties: {Value: !GetAtt Stored.Value}}
  Loop: {Properties: {Value: !GetAtt Loop.Value}}
  Db: {Properties: {MasterUserPassword: !Ref Password}}
  Child: {Type: AWS::CloudFormation::Stack, Properties: {Parameters: {Key: !Ref Password}}}
  Unread: {Type: AWS::CloudFormation::Stack, Properties: {Parameters: {Key: !Ref Password}}}
  Plain: {Type: AWS::CloudFormation::Stack, Properties: {Parameters: {Key: !Ref Env}}}
"""
CHILD = "Parameters: {Key: {}}\nResources: {}\nOutputs: {Echo: {Value: !Ref Key}, Host: {Value: db}}"


def is_withheld(outputs, name="Out", head=""):
    child = Deployed(resolved=resolve(Template(CHILD), {"Key": "visible"}))
    parent = resolve(Template(f"{head}{PARENT}Outputs: {outputs}"), {"Env": "prod"})
    return Deployed(resolved=parent, children={"Child": child, "Unread": Deployed()}).secret_flow.reaches_output(name)


@pytest.mark.parametrize(
    ("value", "withheld"),
    [
        ("!Ref Password", True),
        ("!Sub 'db://${ Password }'", True),
        ("!Sub ['${P}', {P: {'Fn::Base64': !Ref Password}}]", True),
        ("!If [Given, a, !Ref Password]", True),
        ("!GetAtt Stored.Value", True),
        ("!Sub '${Copy.Value}'", True),
        ("!GetAtt Child.Outputs.Echo", True),
        ("!GetAtt Unread.Outputs.Host", True),
        ("!GetAtt Child.Outputs.Host", False),
        ("!GetAtt Plain.Outputs.Echo", False),
        ("!GetAtt Db.Endpoint.Address", False),
        ("!GetAtt Stored.Name", False),
        ("!GetAtt Loop.Value", False),
        ("!Ref Stored", False),
        ("!If [Given, a, b]", False),
        ("!If [Prod, a, !Ref Password]", False),
        ("!Sub '${!Password}'", False),
        ("Password", False),
    ],
)
def test_an_output_is_judged_by_what_it_is_built_from(value, withheld):
    assert is_withheld(f"{{Out: {{Value: {value}}}}}") == withheld


@pytest.mark.parametrize(
    ("collection", "value", "withheld"),
    [
        ("[A, B]", "!Sub '${X}:${Password}'", True),
        ("[A, B]", "!Ref X", False),
        ("!Ref Unknown", "!Ref Password", True),
        ("!Ref Password", "!Ref X", True),
        ("[A]", "{Ref: !Sub 'Pass${Unknown}'}", True),
    ],
)
def test_outputs_of_a_loop(collection, value, withheld):
    assert (
        is_withheld(f"{{'Fn::ForEach::L': [X, {collection}, {{'Out${{X}}': {{Value: {value}}}}}]}}", "OutA") == withheld
    )


def test_an_output_that_a_macro_made_is_withheld():
    assert is_withheld("{}", head="Transform: Macro")


@pytest.mark.parametrize(
    ("secret", "quoted"),
    [
        ("first-one, second-one", "second-one"),
        ("top\nbottom line", "bottom line"),
        ("p\u00a3ssword", "p?ssword"),
        ("p\u00a3ssword", "p??ssword"),
        ("hunter2", base64.b64encode(b"hunter2").decode()),
    ],
)
def test_each_spelling_is_masked(secret, quoted):
    assert mask(f"Bad value {quoted}.", spellings(secret)) == "Bad value ****."


@pytest.mark.parametrize("before", ["", "x", "xx"])
def test_a_secret_inside_an_encoded_script_is_masked(before):
    encoded = base64.b64encode(f"{before}correct-horse; exit".encode()).decode()
    assert len(mask(encoded, spellings("correct-horse"))) <= len(encoded) - 12


@pytest.mark.parametrize(
    "written",
    [
        "Default: 'it''s-mine'",
        "Default: >-\n      it is\n      mine",
        'Default: "\\x6dine"',
        "AllowedValues:\n    - mine\n    - x",
    ],
)
def test_a_default_is_withheld_however_it_is_written(written):
    text = f"Description: ? five\nParameters:\n  Key:\n    {written}\n\n    NoEcho: true\nResources: {{}} # kept\n"
    shown = source_without_secrets(Template.stored(text), {})
    assert "ine" not in shown
    assert shown.endswith("NoEcho: true\nResources: {} # kept\n")
    assert WITHHELD in str(yaml.safe_load(shown.replace("?", ""))["Parameters"])
