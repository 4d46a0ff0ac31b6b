"""Clients for one identity, region and endpoint. botocore's errors are translated here."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from .._values.arns import parse_arn
from .._values.clock import Clock
from .._values.errors import UNREADABLE, AwsError, TaskError
from .._values.parallel import Once
from .._values.secrets import mask
from . import sdk
from .replies import Reply, checked, require_json
from .settings import Settings
from .shapes import given
from .transient import TransientRetries, is_lost_reply, is_server_fault

# The highest limit on concurrency that a task can set.
MOST_CONCURRENT_CALLS = 50

_CLIENT_NAMES = {"elasticfilesystem": "efs"}


class Identity(NamedTuple):
    """The caller, as GetCallerIdentity describes it."""

    arn: str
    account: str
    user_id: str

    @property
    def partition(self) -> str:
        """The caller's partition, such as aws or aws-cn."""
        return parse_arn(self.arn).partition

    def iam_arn(self, resource: str) -> str:
        """Return the ARN of an IAM resource, such as role/web, in the caller's account."""
        return f"arn:{self.partition}:iam::{self.account}:{resource}"


class Connection:
    """A botocore session and its clients. Safe to share between threads."""

    def __init__(self, settings: Settings, clock: Clock, credential_provider: Any = None) -> None:
        self._settings = settings
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._identity: Once[Identity] = Once()
        self.retries = TransientRetries(clock)
        with _translating_setup_errors():
            self._session = session = sdk.new_session()
            for name, value in given(profile=settings.profile, region=settings.region).items():
                session.set_config_variable(name, value)
            if credential_provider:
                resolver = sdk.botocore.credentials.CredentialResolver([credential_provider])
                session.register_component("credential_provider", resolver)
            elif settings.access_key:
                session.set_credentials(settings.access_key, settings.secret_key, settings.session_token)
            else:
                _refuse_mfa_prompt(session.full_config["profiles"], settings.profile or "default")

    @property
    def region(self) -> str:
        """The region from the settings or the profile, or "" if none is set."""
        with _translating_setup_errors():
            return str(self._session.get_config_variable("region") or self._settings.config.get("region_name") or "")

    def partition(self, service: str) -> str:
        """Return the partition that the service's endpoint is in. This makes no call."""
        return str(self.client(service).meta.partition)

    @property
    def identity(self) -> Identity:
        """The caller. STS is asked once."""

        def ask() -> Identity:
            reply = self.call("sts:GetCallerIdentity", {}, "these credentials")
            return Identity(reply["Arn"], reply["Account"], reply.get("UserId", ""))

        return self._identity.get("caller", ask)

    def call(self, action: str, params: Mapping[str, Any], subject: str) -> Reply:
        """Send one call, a read or a write. `subject` says in an error what the call was about."""
        client, method = self._method(action)
        with self._translating_errors(action, subject):
            return checked(getattr(client, method)(**params), action, subject)

    def pages(self, action: str, params: Mapping[str, Any], subject: str) -> Iterator[Reply]:
        """Send a paginated call, and yield each page."""
        client, method = self._method(action)
        with self._translating_errors(action, subject):
            for page in client.get_paginator(method).paginate(**params):
                yield checked(page, action, subject)

    def client(self, service: str) -> Any:
        """Return botocore's client for a service, which is named by the prefix of its IAM actions."""
        with self._lock, _translating_setup_errors():
            if service not in self._clients:
                self._clients[service] = self._new_client(_CLIENT_NAMES.get(service, service))
            return self._clients[service]

    def _method(self, action: str) -> tuple[Any, str]:
        service, operation = action.split(":")
        return self.client(service), sdk.botocore.xform_name(operation)

    def _new_client(self, name: str) -> Any:
        settings = self._settings
        defaults = {"user_agent_extra": "steady.aws", "max_pool_connections": MOST_CONCURRENT_CALLS}
        # TransientRetries decides on every resend, and leaves a write that got no answer to the executor.
        retries = {"mode": "standard", "total_max_attempts": 1}
        try:
            config = sdk.botocore.config.Config(**{**defaults, **settings.config, "retries": retries})
        except (TypeError, sdk.botocore.exceptions.BotoCoreError) as error:
            raise TaskError(f"aws_config is not valid: {error}.") from None
        # IAM and STS are global, but a request to another endpoint still has to be signed for some region.
        region = self.region or ("us-east-1" if name in ("iam", "sts") else None)
        client = self._session.create_client(
            name, region, endpoint_url=settings.endpoint_url, verify=settings.verify, config=config
        )
        self.retries.attach(client)
        client.meta.events.register("after-call", require_json)
        return client

    @contextmanager
    def _translating_errors(self, action: str, subject: str) -> Iterator[None]:
        """Turn botocore's errors into an AwsError, or into a TaskError where the credentials are at fault."""
        errors = sdk.botocore.exceptions
        try:
            yield
        except errors.ClientError as error:
            detail = error.response.get("Error", {})
            code = detail.get("Code") or "Unknown"
            reason = self._without_credentials(detail.get("Message") or "no reason given")
            if error.operation_name != action.partition(":")[2]:
                raise TaskError(f"Could not get credentials through {error.operation_name}: {reason}", code) from None
            raise AwsError(action, subject, code, reason, is_server_fault(error.response)) from None
        except errors.NoCredentialsError:
            raise TaskError("No AWS credentials were found. Set profile, or access_key and secret_key.") from None
        except (sdk.botocore.parsers.ResponseParserError, json.JSONDecodeError, KeyError, UnboundLocalError):
            # botocore's parsers raise the last two for a part that is missing. The error's own text quotes
            # the reply, which may hold a secret.
            raise AwsError(action, subject, UNREADABLE, "its reply could not be read", unanswered=True) from None
        except (errors.BotoCoreError, OSError) as error:
            reason = self._without_credentials(" ".join(str(error).split()))
            if "Unknown parameter" in reason:
                reason = f"{reason.partition(', must be')[0]}. This needs a newer botocore"
            raise AwsError(action, subject, type(error).__name__, reason, is_lost_reply(error)) from None

    def _without_credentials(self, text: str) -> str:
        """Mask the secret key and the session token in an error's text. A signature error quotes the request."""
        # The public accessors may refresh the credentials, which is no way to report that they failed.
        attributes = vars(self._session.get_credentials() or self._settings)
        names = ("secret_key", "_secret_key", "token", "_token")
        return str(mask(text, filter(None, map(attributes.get, names))))


def _refuse_mfa_prompt(profiles: Mapping[str, Mapping[str, str]], name: str) -> None:
    """Fail if the profile, or one that it takes its credentials from, needs an MFA code.

    botocore would ask for the code on a terminal, and a task has none.
    """
    followed = []
    while "role_arn" in profiles.get(name, {}) and name not in followed:
        followed.append(name)
        if "mfa_serial" in profiles[name]:
            raise TaskError(
                f"The profile {name} has mfa_serial, and a task cannot ask for the code. In the shell, run: "
                f'eval "$(aws configure export-credentials --profile {followed[0]} --format env)", and then leave '
                "profile and AWS_PROFILE unset."
            )
        name = profiles[name].get("source_profile", "")


@contextmanager
def _translating_setup_errors() -> Iterator[None]:
    """Turn an error in the local AWS configuration into a TaskError."""
    try:
        yield
    except sdk.botocore.exceptions.NoRegionError:
        raise TaskError("No AWS region is set. Set the region option or AWS_REGION.") from None
    except (sdk.botocore.exceptions.BotoCoreError, OSError, ValueError) as error:
        raise TaskError(f"Could not set up the connection to AWS: {error}.") from None
