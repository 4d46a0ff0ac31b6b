"""How a template and the files that it names reach CloudFormation, and what has to be uploaded for that."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from .._aws.api import Aws
from .._errors import TaskError
from .spec import StackSpec
from .state import Source, StackState
from .storage import LARGEST_BODY, Upload, bucket_region, bucket_url, is_stored
from .template.likeness import Likeness, likeness
from .template.model import Template
from .template.resolve import flattened
from .wanted import Wanted

if TYPE_CHECKING:
    from .template.packaging import Artifact

_WITH_CODE = re.compile(r"AWS::(Lambda|Serverless)::(Function|LayerVersion)")


def packaged(
    aws: Aws, template: Template | None, spec: StackSpec
) -> tuple[Template | None, Sequence[Artifact], Mapping[str, Template | None]]:
    if not template or not spec.files:
        return template, (), {}
    from .template.packaging import package

    bucket = spec.template_bucket
    base = bucket_url(bucket, bucket_region(aws, bucket)) if bucket else ""
    packed = package(template, spec.files, bucket, lambda key: f"{base}/{key}")
    return packed.template, packed.artifacts, {f"{base}/{item.key}": item.template for item in packed.artifacts}


def source_of(aws: Aws, state: StackState, spec: StackSpec, artifacts: Sequence[Artifact]) -> Source:
    if spec.template_url:
        return replace(state.source, params={"TemplateURL": spec.template_url})
    _require_code_nearby(aws, state.wanted, spec.template_bucket or "", artifacts)
    uploads = _missing_artifacts(aws, spec.template_bucket or "", artifacts)
    before, after = state.deployed.resolved, state.wanted.resolved
    unchanged = bool(before and after and likeness(before.template.tree, after.template.tree) is Likeness.SAME)
    size = len(after.template.text.encode()) if after else 0
    reusable = unchanged and not uploads and not _must_resend(state, spec)
    if not after or (reusable and (size > LARGEST_BODY or not spec.template)):
        return Source({"UsePreviousTemplate": True})
    if not spec.template and "?" in after.template.text:
        raise TaskError(
            f"This update of stack {spec.name} has to send the template again, and the deployed one reads back with ?, "
            "which may stand for other text. Give template, template_body or template_url."
        )
    if size <= LARGEST_BODY:
        return Source({"TemplateBody": after.template.text}, uploads)
    if not spec.template_bucket:
        raise TaskError(
            f"The template has {size} bytes, and CloudFormation takes at most {LARGEST_BODY} directly. "
            "Set template_bucket to an S3 bucket that it can be uploaded to."
        )
    own = Upload.of_template(spec.template_bucket, after.template)
    stored = not uploads and is_stored(aws, own.bucket, own.key, after.template.text.encode())
    url = f"{bucket_url(own.bucket, bucket_region(aws, own.bucket))}/{own.key}"
    return Source({"TemplateURL": url}, () if stored else (*uploads, own))


def _must_resend(state: StackState, spec: StackSpec) -> bool:
    """UsePreviousTemplate runs no transform again, and takes no new value behind a reference for an update."""
    if spec.force or any(newer is not False for newer in state.wanted.inputs.values()):
        return True
    template = state.wanted.resolved.template if state.wanted.resolved else None
    new_values = any(parameter.sent is not None and not parameter.as_deployed for parameter in state.wanted.parameters)
    loops = new_values and template is not None and "AWS::LanguageExtensions" in str(template.tree.get("Transform"))
    return loops or bool(spec.template and template and template.changeable_transforms())


def _require_code_nearby(aws: Aws, wanted: Wanted, bucket: str, artifacts: Sequence[Artifact]) -> None:
    code = [
        [body.get("Properties", {}), resolved.shared.get("Globals")]
        for _path, resolved in flattened(wanted)
        if resolved and artifacts
        for body in resolved.resources.values()
        if _WITH_CODE.fullmatch(str(body.get("Type"))) and "Condition" not in body
    ]
    text, here = str(code), aws.connection.region
    used = [item.name for item in artifacts if item.key in text]
    if used and (there := bucket_region(aws, bucket)) != here:
        raise TaskError(
            f"template_bucket {bucket} is in {there}, and Lambda takes code, such as {used[0]}, only from its own "
            f"region. Give a bucket in {here}."
        )


def _missing_artifacts(aws: Aws, bucket: str, artifacts: Sequence[Artifact]) -> tuple[Upload, ...]:
    """A template goes with what it names, so that a question can point it at a copy."""
    missing: list[Artifact] = []
    for item in artifacts:
        text = item.template.text if item.template else ""
        if any(other.key in text for other in missing) or not is_stored(aws, bucket, item.key, text.encode() or None):
            missing.append(item)
    if not missing:
        return ()
    from .template.packaging import require_contents

    require_contents(missing)
    return tuple(
        Upload(bucket, item.key, item.name, item.template.text.encode() if item.template else Path(str(item.path)))
        for item in missing
    )
