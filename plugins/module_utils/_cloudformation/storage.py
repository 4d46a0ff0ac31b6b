"""Templates in S3: reading the one behind template_url, and uploading one that is too large to send."""

from __future__ import annotations

import hashlib
import re
from contextlib import closing, suppress
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from .._aws import sdk
from .._aws.api import Aws
from .._aws.shapes import given
from .._converge.plan import Call
from .._errors import AwsError, TaskError
from .template.model import Template
from .template.syntax import MAX_SIZE

LARGEST_BODY = 51200

_S3_HOST = re.compile(r"(?:(?P<bucket>.+)\.)?s3(?:[.-][a-z0-9-]+){0,2}\.amazonaws\.com(?:\.cn)?")


class NoSuchObjectError(Exception):
    pass


def fetch_template(aws: Aws, url: str) -> Template | None:
    """Read through the S3 API, never from the URL itself. Return None where that is not possible."""
    parts = urlsplit(url)
    host = _S3_HOST.fullmatch(parts.netloc)
    if not host and parts.netloc != urlsplit(_endpoint(aws)).netloc:
        return None
    path = unquote(parts.path).removeprefix("/")
    bucket, key = (host["bucket"], path) if host and host["bucket"] else path.partition("/")[::2]
    version = parse_qs(parts.query).get("versionId", [None])[0]
    content = _read_object(aws, **given(Bucket=bucket, Key=key, VersionId=version))
    return None if content is None else Template(content.decode(errors="replace"))


def stage_template(aws: Aws, template: Template, bucket: str | None) -> tuple[str, Call | None]:
    """Return the template's URL in the bucket, and the upload if it is not there yet."""
    content = template.text.encode()
    if not bucket:
        raise TaskError(
            f"The template has {len(content)} bytes, and CloudFormation takes at most {LARGEST_BODY} directly. "
            "Set template_bucket to an S3 bucket that it can be uploaded to."
        )
    key = f"steady-aws/{hashlib.sha256(content).hexdigest()}.template"
    params = {"Bucket": bucket, "Key": key}
    upload = Call("s3:PutObject", f"{bucket}/{key}", "the template is too large to send", {**params, "Body": content})
    stored = None
    with suppress(NoSuchObjectError):
        stored = _read_object(aws, **params)
    return f"{_endpoint(aws)}/{bucket}/{key}", None if stored == content else upload


def _endpoint(aws: Aws) -> str:
    return str(aws.connection.client("s3").meta.endpoint_url).rstrip("/")


def _read_object(aws: Aws, **params: Any) -> bytes | None:
    try:
        with aws.unless_denied(), closing(aws.call("s3:GetObject", **params)["Body"]) as body:
            return bytes(body.read(MAX_SIZE + 1))
    except AwsError as error:
        if error.code in ("NoSuchBucket", "NoSuchKey", "NoSuchVersion"):
            raise NoSuchObjectError from None
        raise
    except sdk.botocore.exceptions.BotoCoreError as error:
        raise TaskError(f"Reading the template from {params['Bucket']} broke off: {error}. Run again.") from None
    return None
