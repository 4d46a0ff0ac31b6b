"""Objects in S3: reading the template behind a URL, and putting what a stack needs into template_bucket."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote_plus, urlsplit

from .._aws import sdk
from .._aws.bucket_keys import ANY_TEMPLATE_KEY, template_key
from .._aws.client import Aws
from .._aws.shapes import given
from .._engine.model.plan import Call, TryVariant
from .._values.errors import AwsError, Match, TaskError
from .._values.unknown import has_unknown
from .template.model import Template
from .template.syntax import MAX_SIZE, TemplateError

LARGEST_BODY = 51200
BUCKET_NAME = r"[A-Za-z0-9_.-]{3,255}"

_S3_HOST = re.compile(r"(?:(?P<bucket>.+)\.)?s3(?:[.-][a-z0-9-]+){0,2}\.amazonaws\.com(?:\.cn)?")
_DENIED_BY_KMS = Match("AccessDenied", "kms:")
_DENIED_BY_BUCKET_POLICY = TryVariant("AccessDenied")
_OLD_REGION_NAMES = {"": "us-east-1", "EU": "eu-west-1"}


class NoSuchObjectError(Exception):
    """S3 says that the bucket, the key or the version does not exist."""


class StoredTemplate(NamedTuple):
    """What was read behind a URL. `template` is None where it could not be read."""

    template: Template | None = None
    modified: datetime | None = None
    # Empty where the bucket keeps no versions.
    version: str = ""
    # False where the object is not UTF-8, so that the text that was read differs from it.
    exact: bool = True


class Encryption(NamedTuple):
    """A bucket's default encryption. `algorithm` is empty where that could not be read."""

    algorithm: str = ""
    key: str = ""
    # The ARN of the customer's key, or a pattern for it where only its alias is known.
    key_arn: str = ""

    def headers(self) -> list[dict[str, str]]:
        """Return the headers to upload with, and others to try if the bucket's policy denies that.

        A policy often demands a header. Under a KMS key, no other is tried, since that would weaken the encryption.
        """
        if self.algorithm.startswith("aws:kms"):
            return [given(ServerSideEncryption=self.algorithm, SSEKMSKeyId=self.key or None)]
        any_header = [{"ServerSideEncryption": algorithm} for algorithm in ("AES256", "aws:kms")]
        return any_header if self.algorithm else [{}, *any_header]


@dataclass(frozen=True)
class Upload:
    """An object to put into template_bucket. `name` is what the plan calls it."""

    bucket: str
    key: str
    name: str
    body: bytes | Path = field(repr=False)
    encryption: Encryption = field(default_factory=Encryption)

    @classmethod
    def of_template(cls, bucket: str, template: Template) -> Upload:
        """Return the upload of a template, under a key that follows from its content."""
        body = template.text.encode()
        return cls(bucket, template_key(hashlib.sha256(body).hexdigest()), "the template", body)

    def call(self) -> Call:
        """Return the call that uploads the object."""
        # A template can hold a NoEcho default, and its hash would let that be guessed.
        target = f"{self.bucket}/{ANY_TEMPLATE_KEY if isinstance(self.body, bytes) else self.key}"
        headers, *other_headers = self.encryption.headers()
        key_arn = self.encryption.key_arn
        return _FolderWideCall(
            "s3:PutObject",
            target,
            f"upload {self.name}",
            {"Bucket": self.bucket, "Key": self.key, "Body": self.body, **headers},
            errors=(_DENIED_BY_KMS, _DENIED_BY_BUCKET_POLICY),
            implies=(("kms:GenerateDataKey", key_arn), ("kms:Decrypt", key_arn)) if key_arn else (),
            variants=tuple(other_headers),
            content={"File": self.name},
        )

    def removal(self) -> Call:
        """Return the call that deletes the object again."""
        params = {"Bucket": self.bucket, "Key": self.key}
        return _FolderWideCall("s3:DeleteObject", f"{self.bucket}/{self.key}", f"remove a copy of {self.name}", params)


class _FolderWideCall(Call):
    """A call whose permission is reported for our whole folder in the bucket, and not for its key.

    A key is a hash that must not show, or is new with every run.
    """

    def permissions(self) -> Iterator[tuple[str, Mapping[str, Any]]]:
        _own, *implied = super().permissions()
        yield self.action, {"Bucket": self.params["Bucket"]}
        yield from implied


def fetch_template(aws: Aws, url: str) -> StoredTemplate:
    """Read a template through the S3 API, never from the URL itself.

    Raise `NoSuchObjectError` if it does not exist. The result is empty if the URL is not S3's or the read is denied.
    """
    if has_unknown(url):
        raise NoSuchObjectError
    try:
        parts = urlsplit(url)
    except ValueError:
        return StoredTemplate()
    host = _S3_HOST.fullmatch(parts.netloc)
    if not host and parts.netloc != urlsplit(aws.connection.client("s3").meta.endpoint_url).netloc:
        return StoredTemplate()
    path = unquote_plus(parts.path).removeprefix("/")
    if host and host["bucket"]:
        bucket, key = host["bucket"], path
    else:
        bucket, _slash, key = path.partition("/")
    if not key or not re.fullmatch(BUCKET_NAME, bucket):
        return StoredTemplate()
    version = parse_qs(parts.query).get("versionId", [None])[0]
    params = given(Bucket=bucket, Key=key, VersionId=version)
    content, reply = _read_object(aws, **params)
    if content is None:
        return StoredTemplate()
    if version:
        aws.need("s3:GetObjectVersion", params)
    if reply.get("SSEKMSKeyId"):
        aws.need("kms:Decrypt", {"Arn": reply["SSEKMSKeyId"]})
    text = content.decode(errors="replace")
    try:
        template = Template(text, own=False)
    except TemplateError as error:
        raise TaskError(f"s3://{bucket}/{key} is not valid. {error}") from None
    # The version "null" is that of an object from a time without versioning, and can be overwritten.
    lasting_version = "" if reply.get("VersionId", "null") == "null" else reply["VersionId"]
    return StoredTemplate(template, reply.get("LastModified"), lasting_version, text.encode() == content)


def read_encryption(aws: Aws, bucket: str) -> Encryption:
    """Return a bucket's default encryption, which is empty if it cannot be read."""
    with aws.unless_denied():
        try:
            reply = aws.find("s3:GetBucketEncryption", Match("NoSuchBucket"), Bucket=bucket)
        except AwsError as error:
            if error.code != "ServerSideEncryptionConfigurationNotFoundError":
                raise
            return Encryption("AES256")
        rules = reply["ServerSideEncryptionConfiguration"]["Rules"] if reply else []
        if rules:
            default = rules[0].get("ApplyServerSideEncryptionByDefault", {})
            key = default.get("KMSMasterKeyID", "")
            return Encryption(default.get("SSEAlgorithm", "AES256"), key, _key_arn(aws, key, bucket))
    return Encryption()


def _key_arn(aws: Aws, key: str, bucket: str) -> str:
    """Return the ARN on which an upload needs KMS permissions, or "" for S3's own key, which needs none."""
    if not key or key.endswith("alias/aws/s3"):
        return ""
    if key.startswith("arn:"):
        return key if ":key/" in key else f"{key.partition(':alias/')[0]}:key/*"
    place = f"arn:{aws.identity.partition}:kms:{bucket_region(aws, bucket)}:{aws.identity.account}"
    return f"{place}:key/{'*' if key.startswith('alias/') else key}"


def bucket_region(aws: Aws, bucket: str) -> str:
    """Return a bucket's region, or the task's own if that cannot be read."""
    with aws.unless_denied():
        if reply := aws.find("s3:GetBucketLocation", Match("NoSuchBucket"), Bucket=bucket):
            location = reply.get("LocationConstraint") or ""
            return _OLD_REGION_NAMES.get(location, location)
    return aws.connection.region


def bucket_url(bucket: str, region: str) -> str:
    """Return a bucket's URL.

    CloudFormation takes only a URL that names the bucket's own region.
    """
    partitions = sdk.botocore.loaders.create_loader().load_data("partitions")["partitions"]
    partition = next((known for known in partitions if re.fullmatch(known["regionRegex"], region)), partitions[0])
    return f"https://s3.{region}.{partition['outputs']['dnsSuffix']}/{bucket}"


def is_stored(aws: Aws, bucket: str, key: str, content: bytes | None = None) -> bool:
    """Tell whether the bucket holds this content under the key.

    Without `content` it is enough that the object exists, since its key is a hash of the content.
    """
    aws.need("s3:GetObject", {"Bucket": bucket})
    # Record no permission for the read itself, which would put the key into the report's policies.
    aws = aws.with_own_permissions()
    with suppress(NoSuchObjectError):
        if not has_unknown(bucket):
            byte_range = None if content else "bytes=0-0"
            stored, _reply = _read_object(aws, **given(Bucket=bucket, Key=key, Range=byte_range))
            return stored is not None and content in (None, stored)
    return False


def _read_object(aws: Aws, **params: Any) -> tuple[bytes | None, Mapping[str, Any]]:
    """Return an object's content and S3's reply. The content is None if the read is denied."""
    try:
        with aws.unless_denied():
            reply = aws.call("s3:GetObject", **params)
            with closing(reply["Body"]) as body:
                return bytes(body.read(MAX_SIZE + 1)), reply
    except AwsError as error:
        if error.code in ("NoSuchBucket", "NoSuchKey", "NoSuchVersion"):
            raise NoSuchObjectError from None
        if error.code == "InvalidRange":
            return b"", {}
        raise
    except sdk.botocore.exceptions.BotoCoreError as error:
        raise TaskError(f"Reading from the bucket {params['Bucket']} broke off: {error}. Run again.") from None
    return None, {}
