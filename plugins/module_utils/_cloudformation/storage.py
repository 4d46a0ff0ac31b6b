"""Objects in S3: reading the template behind a URL, and putting what a stack needs into template_bucket."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote_plus, urlsplit

from .._aws import sdk
from .._aws.api import Aws
from .._aws.shapes import given
from .._converge.plan import Call
from .._errors import AwsError, Match, TaskError
from .._policy.statements import UNKNOWN
from .template.model import Template
from .template.syntax import MAX_SIZE, TemplateError

LARGEST_BODY = 51200
BUCKET_NAME = r"[A-Za-z0-9_.-]{3,255}"

_S3_HOST = re.compile(r"(?:(?P<bucket>.+)\.)?s3(?:[.-][a-z0-9-]+){0,2}\.amazonaws\.com(?:\.cn)?")
_OLD_REGION_NAMES = {"": "us-east-1", "EU": "eu-west-1"}


class NoSuchObjectError(Exception):
    pass


@dataclass(frozen=True)
class Upload:
    bucket: str
    key: str
    name: str
    body: bytes | Path = field(repr=False)

    @classmethod
    def of_template(cls, bucket: str, template: Template) -> Upload:
        body = template.text.encode()
        return cls(bucket, f"steady-aws/{hashlib.sha256(body).hexdigest()}.template", "the template", body)

    def call(self) -> Call:
        # A template can hold a NoEcho default, and its hash would let that be guessed.
        target = f"{self.bucket}/{'steady-aws/*.template' if isinstance(self.body, bytes) else self.key}"
        params = {"Bucket": self.bucket, "Key": self.key, "Body": self.body}
        return _InOurFolder("s3:PutObject", target, f"upload {self.name}", params, content={"File": self.name})

    def removal(self) -> Call:
        params = {"Bucket": self.bucket, "Key": self.key}
        return _InOurFolder("s3:DeleteObject", f"{self.bucket}/{self.key}", f"remove a copy of {self.name}", params)


class _InOurFolder(Call):
    """The report grants it on the whole folder. A key is a hash that must not show, or is new with every run."""

    def permissions(self) -> Iterator[tuple[str, Mapping[str, Any]]]:
        yield self.action, {"Bucket": self.params["Bucket"]}


def fetch_template(aws: Aws, url: str) -> tuple[Template | None, datetime | None]:
    """Return it and when it was stored, or None. It is read through the S3 API, never from the URL itself."""
    if UNKNOWN in url:
        raise NoSuchObjectError
    try:
        parts = urlsplit(url)
    except ValueError:
        return None, None
    host = _S3_HOST.fullmatch(parts.netloc)
    if not host and parts.netloc != urlsplit(aws.connection.client("s3").meta.endpoint_url).netloc:
        return None, None
    path = unquote_plus(parts.path).removeprefix("/")
    bucket, key = (host["bucket"], path) if host and host["bucket"] else path.partition("/")[::2]
    if not key or not re.fullmatch(BUCKET_NAME, bucket):
        return None, None
    version = parse_qs(parts.query).get("versionId", [None])[0]
    params = given(Bucket=bucket, Key=key, VersionId=version)
    content, modified = _read_object(aws, **params)
    if version and content is not None:
        aws.need("s3:GetObjectVersion", params)
    try:
        return None if content is None else Template(content.decode(errors="replace"), own=False), modified
    except TemplateError as error:
        raise TaskError(f"s3://{bucket}/{key} is not valid. {error}") from None


def bucket_region(aws: Aws, bucket: str) -> str:
    with aws.unless_denied():
        if reply := aws.find("s3:GetBucketLocation", Match("NoSuchBucket"), Bucket=bucket):
            location = reply.get("LocationConstraint") or ""
            return _OLD_REGION_NAMES.get(location, location)
    return aws.connection.region


def bucket_url(bucket: str, region: str) -> str:
    """CloudFormation takes only a URL that names the bucket's own region."""
    partitions = sdk.botocore.loaders.create_loader().load_data("partitions")["partitions"]
    partition = next((known for known in partitions if re.fullmatch(known["regionRegex"], region)), partitions[0])
    return f"https://s3.{region}.{partition['outputs']['dnsSuffix']}/{bucket}"


def is_stored(aws: Aws, bucket: str, key: str, content: bytes | None = None) -> bool:
    """Without `content`, the key is taken to tell it."""
    aws.need("s3:GetObject", {"Bucket": bucket})
    # This view keeps the key out of the report's policies.
    aws = aws.about(aws.subject)
    with suppress(NoSuchObjectError):
        if UNKNOWN not in bucket:
            stored, _modified = _read_object(aws, Bucket=bucket, Key=key, **({} if content else {"Range": "bytes=0-0"}))
            return stored is not None and content in (None, stored)
    return False


def _read_object(aws: Aws, **params: Any) -> tuple[bytes | None, datetime | None]:
    try:
        with aws.unless_denied():
            reply = aws.call("s3:GetObject", **params)
            with closing(reply["Body"]) as body:
                return bytes(body.read(MAX_SIZE + 1)), reply.get("LastModified")
    except AwsError as error:
        if error.code in ("NoSuchBucket", "NoSuchKey", "NoSuchVersion"):
            raise NoSuchObjectError from None
        if error.code == "InvalidRange":
            return b"", None
        raise
    except sdk.botocore.exceptions.BotoCoreError as error:
        raise TaskError(f"Reading from the bucket {params['Bucket']} broke off: {error}. Run again.") from None
    return None, None
