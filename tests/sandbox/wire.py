"""AWS's requests and errors as they travel over HTTP."""

import json
import re
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit
from xml.sax.saxutils import escape

_JSON_SERVICES = ("kms", "ssm", "elasticfilesystem", "ecr", "secretsmanager", "lambda")
_BUCKET_SETTINGS = {
    "location": "BucketLocation",
    "encryption": "EncryptionConfiguration",
    "policy": "BucketPolicy",
    "versioning": "BucketVersioning",
}
_PARTITIONS = {"cn-": "aws-cn", "us-gov-": "aws-us-gov"}
_VERBS = {"GET": "Get", "HEAD": "Get", "PUT": "Put", "POST": "Create", "DELETE": "Delete"}


@dataclass
class Response:
    status: int
    body: bytes
    headers: dict = field(default_factory=dict)

    @property
    def ok(self):
        return self.status < 300


class Request:
    def __init__(self, method, path, headers, body):
        self.method, self.path, self.body = method, path, body
        self.headers = {name.lower(): value for name, value in headers.items()}
        scope = re.search(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/", self.headers.get("authorization", ""))
        self.access_key, self.region, self.service = scope.groups() if scope else ("", "", "unsigned")
        self.params, self._changes = {}, {}
        # An older botocore speaks to SQS as it does to IAM.
        self.is_json = self.service in _JSON_SERVICES or (self.service == "sqs" and "x-amz-target" in self.headers)
        if self.is_json:
            self.params = json.loads(body or "{}")
        elif self.service != "s3":
            self.params = dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
        self.action = f"{self.service}:{self._operation()}"
        self.took_effect = False
        # In real time, whatever the sandbox's clock says.
        self.arrived = self.answered = time.monotonic()
        # When it reached AWS, and by how many seconds the IAM replica that answers it is behind.
        self.time, self.lag = 0, None

    @classmethod
    def like(cls, other, action, params=None, path=None):
        """Make a read in the region of another request, for the sandbox's own use."""
        service, operation = action.split(":")
        headers = {"authorization": f"AWS4-HMAC-SHA256 Credential=own/20000101/{other.region}/{service}/aws4_request,"}
        if path:
            return cls("GET", path, headers, b"")
        if service == "kms":
            headers |= {"content-type": "application/x-amz-json-1.1", "x-amz-target": f"TrentService.{operation}"}
            return cls("POST", "/", headers, json.dumps(params).encode())
        headers["content-type"] = "application/x-www-form-urlencoded"
        return cls("POST", "/", headers, urlencode({"Action": operation, **params}).encode())

    def _operation(self):
        url = urlsplit(self.path)
        parts, verb = url.path.strip("/").split("/"), _VERBS[self.method]
        if self.service == "s3" and len(parts) > 1:
            return f"{verb}Object"
        if self.service == "s3":
            if setting := _BUCKET_SETTINGS.get(url.query):
                return verb + setting
            return "ListBucket" if verb == "Get" else f"{verb}Bucket"
        if self.service == "lambda":
            return f"{verb}Function{'Configuration' if parts[-1] == 'configuration' else ''}"
        if self.service == "elasticfilesystem":
            noun = "FileSystemPolicy" if parts[-1] == "policy" else "FileSystems" if verb == "Get" else "FileSystem"
            return verb.replace("Get", "Describe") + noun
        return self.headers.get("x-amz-target", "").rpartition(".")[2] or self.params.get("Action", "")

    @property
    def partition(self):
        return next((name for start, name in _PARTITIONS.items() if self.region.startswith(start)), "aws")

    @property
    def stack(self):
        """The name of the stack that it is about, also where it gives the stack's id."""
        name = self.params.get("StackName", "")
        return name.split("/")[1] if name.startswith("arn:") else name

    @property
    def is_write(self):
        return not re.match(r"\w+:(Get|List|Describe|Detect|AssumeRole)", self.action)

    def set(self, name, value):
        """Change what the emulator is sent. `params` keeps what the caller sent."""
        self._changes[name] = value
        changed = {**self.params, **self._changes}
        self.body = (json.dumps(changed) if self.is_json else urlencode(changed)).encode()

    def error(self, code, message, status=400):
        if self.is_json:
            body = json.dumps({"__type": code, "ErrorCode": code, "message": message})
            return Response(status, body.encode(), {"x-amzn-ErrorType": code})
        error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
        wrappers = {"s3": "{}", "ec2": "<Response><Errors>{}</Errors></Response>"}
        return Response(status, wrappers.get(self.service, "<ErrorResponse>{}</ErrorResponse>").format(error).encode())

    def result(self, xml):
        name = self.params["Action"]
        return Response(200, f"<{name}Response><{name}Result>{xml}</{name}Result></{name}Response>".encode())
