"""Expand a SAM template into the resources that CloudFormation makes of it, with AWS's own translator."""

from __future__ import annotations

import functools
import json
import logging
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from ..._values.text import join_first
from .model import NESTED_STACK, Template
from .resolve import Resolved, as_mapping, evaluate, resolve
from .syntax import Number, TemplateError, parse_unlimited_json, write_tree
from .transforms import LANGUAGE_EXTENSIONS, SAM, SAM_APPLICATION, declared_transforms

_MOST_CAUSES = 2
# The translator keeps the region in a variable of its module.
_LOCK = threading.Lock()


class _ExpansionError(Exception):
    """The text says why, after "since"."""


def expanded(resolved: Resolved) -> Resolved:
    """Return a template with what SAM makes in place of SAM's resources. Any other template is returned as it is.

    If it cannot be expanded, it stays as it is too, and its `sam_failure` says why.
    """
    if resolved.sam_failure or SAM not in resolved.template.transforms:
        return resolved
    tree = resolved.template.tree
    # Of the pseudo parameters, the transform knows only the region and the partition.
    values = {name: value for name, value in resolved.values.items() if not name.startswith("AWS::")}
    request = json.dumps([_input_of(resolved), values], default=_plain_number)
    try:
        made = parse_unlimited_json(_translate(request, resolved.values["AWS::Region"]))
        made.pop("Parameters", None)
        if "Parameters" in tree:
            made["Parameters"] = tree["Parameters"]
        if others := [one for one in declared_transforms(tree) if one != SAM]:
            made["Transform"] = others
        result = resolve(Template(write_tree(made), tree=made), resolved.values)
    except (_ExpansionError, TemplateError) as error:
        return replace(resolved, sam_failure=str(error).rstrip("."))
    return replace(result, expand_with=lambda other_values: expanded(resolved.with_values(other_values)))


def _input_of(resolved: Resolved) -> dict[str, Any]:
    """Return the template as the SAM transform gets it."""
    template = resolved.template
    tree = dict(template.tree)
    if LANGUAGE_EXTENSIONS in template.transforms:
        # That transform runs first.
        tree.update(Resources=resolved.resources, Outputs=resolved.outputs)
        if "Globals" in tree:
            tree["Globals"] = evaluate(template, tree["Globals"], resolved.values)
    tree["Resources"] = {name: _as_nested_stack(body) for name, body in tree["Resources"].items()}
    # The translator would take the default for a value that is secret, or not known yet.
    tree["Parameters"] = {name: {"Type": declared.kind} for name, declared in template.declarations.items()}
    return tree


def _as_nested_stack(resource: Any) -> Any:
    """Turn an application into the nested stack that it becomes. For that, the translator would call AWS."""
    if as_mapping(resource).get("Type") != SAM_APPLICATION:
        return resource
    properties = dict(as_mapping(resource.get("Properties")))
    properties["TemplateURL"] = properties.pop("Location", None)
    return {**resource, "Type": NESTED_STACK, "Properties": properties}


def _plain_number(number: Number) -> int | float | str:
    """Return a number as the translator takes it. One that would lose its spelling, such as 1.10, stays text."""
    for kind in (int, float):
        try:
            value = kind(number.text)
        except ValueError:
            continue
        if str(value) == number.text:
            return value
    return number.text


@functools.lru_cache(maxsize=64)
def _translate(template_and_values: str, region: str) -> str:
    """Run the translator. This takes and returns JSON, so that the result can be kept and nobody can change it."""
    try:
        # Imported here: it takes about half a second, and is optional.
        from samtranslator.model.exceptions import InvalidDocumentException
        from samtranslator.parser.parser import Parser
        from samtranslator.translator.translator import Translator
        from samtranslator.utils.py27hash_fix import to_py27_compatible_template
    except ImportError:
        raise _ExpansionError(
            f"SAM templates are read with aws-sam-translator. Run: {sys.executable} -m pip install aws-sam-translator"
        ) from None

    template, values = json.loads(template_and_values)
    # Otherwise Python prints its warnings, which are about AWS's own deployment of it.
    logging.getLogger("samtranslator").handlers = [logging.NullHandler()]
    # Of a session it uses only the region. Its own would read the AWS configuration, and could find another.
    session: Any = SimpleNamespace(region_name=region)
    try:
        with _LOCK:
            # The hashes in logical ids depend on this, as they do in CloudFormation's own transform.
            to_py27_compatible_template(template, values)
            translator = Translator(None, Parser(), boto_session=session)
            # It ships the names of AWS's managed policies, and would ask IAM for any other.
            return json.dumps(translator.translate(template, values, get_managed_policy_map=dict))
    except InvalidDocumentException as error:
        causes = [cause.message.rstrip(".") for cause in error.causes]
        raise _ExpansionError(f"SAM could not expand it: {join_first(causes, _MOST_CAUSES, '; ')}") from None
    except Exception as error:
        # It does not check all of its input. CloudFormation's own may be newer, so this does not fail the task.
        raise _ExpansionError(f"SAM could not expand it ({type(error).__name__})") from None
