"""How a template and the files that it names reach CloudFormation, and what has to be uploaded for that."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from ..._aws.client import Aws
from ..._values.errors import TaskError
from ..spec import StackSpec
from ..storage import (
    LARGEST_BODY,
    Encryption,
    StoredTemplate,
    Upload,
    bucket_region,
    bucket_url,
    is_stored,
    read_encryption,
)
from ..template.likeness import Likeness, likeness
from ..template.model import Pins, Template
from ..template.resolve import Resolved, walk_stacks
from ..template.ssm_versions import pinned_value, with_versions
from .state import Source, StackState
from .wanted import Wanted

if TYPE_CHECKING:
    from ..packaging.package import Artifact

_WITH_CODE = re.compile(r"AWS::(Lambda|Serverless)::(Function|LayerVersion)")


def packaged(
    aws: Aws, template: Template | None, spec: StackSpec
) -> tuple[Template | None, Sequence[Artifact], Mapping[str, Template | None]]:
    """Point a template at the S3 keys of its local files. Nothing is uploaded yet.

    Return that template, the artifacts, and the nested templates among them by URL.
    """
    if not template or not spec.files:
        return template, (), {}
    # Imported here, so that a task without local files does not compile the packaging.
    from ..packaging.package import package

    bucket = spec.template_bucket
    base = bucket_url(bucket, bucket_region(aws, bucket)) if bucket else ""
    packed = package(template, spec.files, bucket, lambda key: f"{base}/{key}")
    return packed.template, packed.artifacts, {f"{base}/{item.key}": item.template for item in packed.artifacts}


def source_of(
    aws: Aws, state: StackState, spec: StackSpec, artifacts: Sequence[Artifact], stored: StoredTemplate
) -> Source:
    """Decide how to send the template, and what to upload first.

    `stored` is what was read behind template_url.
    """
    resolved = state.wanted.resolved
    if resolved is None:
        params = {"TemplateURL": spec.template_url} if spec.template_url else {"UsePreviousTemplate": True}
        return replace(state.source, params=params)
    template, pinned_values = _with_ssm_versions(state, resolved, spec)
    pins = Pins() if template is resolved.template else template.pins
    if spec.template_url and template is resolved.template:
        source = _source_from_url(aws, spec, spec.template_url, template, stored)
    else:
        source = _source_from_text(aws, state, spec, template, pins, artifacts)
    encryption = read_encryption(aws, source.uploads[0].bucket) if source.uploads else Encryption()
    uploads = tuple(replace(upload, encryption=encryption) for upload in source.uploads)
    return replace(source, uploads=uploads, pins=pins, pinned_values=pinned_values)


def _with_ssm_versions(state: StackState, resolved: Resolved, spec: StackSpec) -> tuple[Template, dict[str, str]]:
    """Return the template and the parameters' values with the versions that make CloudFormation take new values."""
    wanted = state.wanted
    versions = {source.name: version for source, version in wanted.ssm_versions.items() if not source.secret}
    values = {}
    for parameter in wanted.parameters:
        if _is_constrained(resolved.template, parameter.name):
            continue
        in_secret = {
            source.name: version for source, version in wanted.ssm_versions.items() if source.secret == parameter.name
        }
        value = pinned_value(parameter.value, in_secret if parameter.secret else versions)
        if value != parameter.value:
            values[parameter.name] = value
    pinned_before = state.deployed.pins.parameters
    kept = [parameter for parameter in wanted.parameters if parameter.kept and parameter.name in pinned_before]
    still_pinned = [parameter.name for parameter in kept if parameter.secret]
    template = with_versions(resolved, versions, [*values, *still_pinned])
    can_be_sent = spec.template_bucket or len(template.text.encode()) <= LARGEST_BODY
    if template is resolved.template or not can_be_sent:
        template, values = resolved.template, {}
    # UsePreviousValue would keep the old version too, with no record of it, so these are sent again.
    resent = {parameter.name: parameter.value for parameter in kept if not parameter.secret}
    return template, {**resent, **values}


def _is_constrained(template: Template, parameter: str) -> bool:
    """Tell whether a parameter restricts its values, so that it may refuse one with a version in it."""
    return not {"AllowedValues", "AllowedPattern", "MaxLength"}.isdisjoint(template.section("Parameters")[parameter])


def _source_from_url(aws: Aws, spec: StackSpec, url: str, template: Template, stored: StoredTemplate) -> Source:
    """Choose how to send a template that was read from template_url.

    Where possible, exactly what was read is sent, since the object can be replaced before CloudFormation fetches it.
    """
    if stored.version and "versionId=" in url:
        return Source({"TemplateURL": url})
    if stored.exact and len(template.text.encode()) <= LARGEST_BODY:
        return Source({"TemplateBody": template.text})
    if stored.version:
        return Source({"TemplateURL": f"{url.partition('?')[0]}?versionId={quote(stored.version, safe='')}"})
    if stored.exact and spec.template_bucket:
        return _source_from_bucket(aws, spec.template_bucket, template, ())
    if spec.enforced:
        raise TaskError(
            "The object behind template_url could be replaced after it has been judged, and cannot be sent in its "
            f"place: it has more than {LARGEST_BODY} bytes, or is not UTF-8. Turn on its bucket's versioning, or set "
            "template_bucket to a bucket that it can be copied to."
        )
    return Source({"TemplateURL": url})


def _source_from_text(
    aws: Aws, state: StackState, spec: StackSpec, template: Template, pins: Pins, artifacts: Sequence[Artifact]
) -> Source:
    """Choose how to send a template whose text we have: by UsePreviousTemplate, inline, or through the bucket."""
    _require_code_in_region(aws, state.wanted, spec.template_bucket or "", artifacts)
    uploads = _missing_artifacts(aws, spec.template_bucket or "", artifacts)
    size = len(template.text.encode())
    if not uploads and (size > LARGEST_BODY or not spec.template) and _can_use_previous(state, spec, pins):
        return Source({"UsePreviousTemplate": True})
    if not spec.template_given and "?" in template.text:
        raise TaskError(
            f"This update of stack {spec.name} has to send the template again, and the deployed one reads back with ?, "
            "which may stand for other text. Give template, template_body or template_url."
        )
    if size <= LARGEST_BODY:
        return Source({"TemplateBody": template.text}, uploads)
    if not spec.template_bucket:
        raise TaskError(
            f"The template has {size} bytes, and CloudFormation takes at most {LARGEST_BODY} directly. "
            "Set template_bucket to an S3 bucket that it can be uploaded to."
        )
    return _source_from_bucket(aws, spec.template_bucket, template, uploads)


def _source_from_bucket(aws: Aws, bucket: str, template: Template, uploads: tuple[Upload, ...]) -> Source:
    """Send the template by a URL in the bucket, and upload it last unless it is there already."""
    own = Upload.of_template(bucket, template)
    stored = not uploads and is_stored(aws, bucket, own.key, template.text.encode())
    url = f"{bucket_url(bucket, bucket_region(aws, bucket))}/{own.key}"
    return Source({"TemplateURL": url}, () if stored else (*uploads, own))


def _can_use_previous(state: StackState, spec: StackSpec, pins: Pins) -> bool:
    """Tell whether UsePreviousTemplate would deploy the same as sending the template.

    It runs no transform again, and takes no new value behind a reference.
    """
    before, wanted = state.deployed.resolved, state.wanted
    if not before or not wanted.resolved or spec.force or state.deployed.pins != pins:
        return False
    template = wanted.resolved.template
    if likeness(before.template.tree, template.tree) is not Likeness.SAME:
        return False
    if any(newer is not False for newer in wanted.inputs.values()):
        return False
    if spec.template and template.changeable_transforms():
        return False
    # What a transform makes can depend on the parameters. SAM names a function's version after them.
    return not (template.transforms and _has_new_values(state))


def _has_new_values(state: StackState) -> bool:
    """Tell whether any parameter, or the SSM value behind one, differs from what is deployed."""
    held = state.live.resolved if state.live else {}
    if any(value not in (None, held.get(name)) for name, value in state.wanted.ssm_values.items()):
        return True
    return any(not parameter.kept and not parameter.as_deployed for parameter in state.wanted.parameters)


def _require_code_in_region(aws: Aws, wanted: Wanted, bucket: str, artifacts: Sequence[Artifact]) -> None:
    """Refuse to deploy Lambda code from a bucket in another region."""
    if not artifacts:
        return
    lambda_settings = []
    for _path, resolved in walk_stacks(wanted):
        if resolved is None:
            continue
        for body in resolved.resources.values():
            if _WITH_CODE.fullmatch(str(body.get("Type"))) and "Condition" not in body:
                lambda_settings += [body.get("Properties", {}), resolved.shared.get("Globals")]
    text = str(lambda_settings)
    used = [item.name for item in artifacts if item.key in text]
    if not used:
        return
    here, there = aws.connection.region, bucket_region(aws, bucket)
    if there != here:
        raise TaskError(
            f"template_bucket {bucket} is in {there}, and Lambda takes code, such as {used[0]}, only from its own "
            f"region. Give a bucket in {here}."
        )


def _missing_artifacts(aws: Aws, bucket: str, artifacts: Sequence[Artifact]) -> tuple[Upload, ...]:
    """Return the uploads of the artifacts that the bucket lacks.

    A template that names one of them is uploaded too, so that a question can point it at a temporary copy.
    """
    missing: list[Artifact] = []
    for item in artifacts:
        text = item.template.text if item.template else ""
        if any(other.key in text for other in missing) or not is_stored(aws, bucket, item.key, text.encode() or None):
            missing.append(item)
    if not missing:
        return ()
    # Imported here, so that a task without local files does not compile the packaging.
    from ..packaging.package import require_contents

    require_contents(missing)
    return tuple(
        Upload(bucket, item.key, item.name, item.template.text.encode() if item.template else Path(str(item.path)))
        for item in missing
    )
