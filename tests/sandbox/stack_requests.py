"""What AWS makes of a request's template, URL, parameters and token."""

import json
import re
from urllib.parse import unquote_plus

import yaml
from ministack.services import s3
from ministack.services.cloudformation import engine, helpers
from ministack.services.cloudformation.helpers import _error, _extract_members, _p
from stack_hooks import around, edited, instead_of, stack_of

used_tokens = set()


@instead_of("_parse_template")
def json_is_lenient_and_yaml_has_no_aliases(original, text):
    try:
        return json.loads(text, strict=False)
    except ValueError:
        # YAML's flow style is JSON with trailing commas.
        events = list(yaml.parse(text))
    if any(isinstance(event, yaml.AliasEvent) or getattr(event, "value", "") == "<<" for event in events):
        raise ValueError("YAML aliases are not allowed in CloudFormation templates")
    return yaml.load(text, engine.CfnLoader) if text.lstrip().startswith("{") else original(text)


def with_booleans_as_text(node):
    if isinstance(node, dict):
        return {key: with_booleans_as_text(item) for key, item in node.items()}
    if isinstance(node, list):
        return list(map(with_booleans_as_text, node))
    return json.dumps(node) if isinstance(node, bool) else node


@instead_of("_parse_template")
def a_boolean_is_the_text_true_or_false(original, text):
    """Python would spell it with a capital wherever it becomes text."""
    template = original(text)
    for section in {"Parameters", "Conditions", "Outputs"}.intersection(template if isinstance(template, dict) else ()):
        template[section] = with_booleans_as_text(template[section])
    return template


def read_document(params, body_key, url_key, label, original=helpers._resolve_document):
    """A URL may have the bucket in its host, must name the bucket's region, and spells a space as +."""
    if url := _p(params, url_key):
        url = unquote_plus(re.sub(r"//([\w-]+)\.(s3\.[^/]+)", r"//\2/\1", url))
        named = re.match(r"https://s3\.([a-z0-9-]+)\.amazonaws\.com/([^/]+)/", url)
        if named and named[2] in s3._buckets and s3.bucket_region(named[2]) != named[1]:
            message = (
                "S3 error: The bucket you are attempting to access must be addressed using the specified endpoint."
            )
            return None, _error("ValidationError", message)
        if versioned := re.fullmatch(r"https://[^/]+/([^/]+)/(.+)\?versionId=(.+)", url):
            return s3._get_object_data(*versioned.groups()).decode(), None
        params = {**params, url_key: [url]}
    return original(params, body_key, url_key, label)


helpers._resolve_document = read_document


@instead_of("_resolve_parameters")
def a_value_loses_its_last_line_break(original, template, provided, *previous):
    return original(template, [{**item, "Value": item["Value"].removesuffix("\n")} for item in provided], *previous)


@around("GetTemplate")
def a_large_template_gains_a_line_break(original, params):
    return edited(
        original(params), lambda text: text.replace("</TemplateBody>", "\n" * (len(text) > 17000) + "</TemplateBody>")
    )


@around("CreateStack", "UpdateStack", "CreateChangeSet")
def parameters_must_be_declared(original, params):
    try:
        declared = engine._parse_template(_p(params, "TemplateBody")).get("Parameters", {})
    except (ValueError, AttributeError, yaml.YAMLError):
        return original(params)
    if not all(isinstance(one, dict) and one.get("Type") for one in declared.values()):
        return _error("ValidationError", "Template format error: Every Parameters object must contain a Type member.")
    if unknown := [item["Key"] for item in _extract_members(params, "Parameters") if item["Key"] not in declared]:
        return _error("ValidationError", f"Parameters: [{', '.join(unknown)}] do not exist in the template")
    return original(params)


@around("CreateStack")
def a_failed_stack_keeps_its_name(original, params):
    if stack_of(params).get("StackStatus") == "ROLLBACK_COMPLETE":
        return _error("AlreadyExistsException", f"Stack [{_p(params, 'StackName')}] already exists")
    return original(params)


@around("CreateStack", "UpdateStack", "DeleteStack", "ExecuteChangeSet", "ContinueUpdateRollback")
def an_operation_runs_once(original, params):
    token = _p(params, "ClientRequestToken")
    if token and token in used_tokens:
        return _error("TokenAlreadyExistsException", f"ClientRequestToken {token} has been used")
    response = original(params)
    if response[0] == 200:
        used_tokens.add(token)
    return response
