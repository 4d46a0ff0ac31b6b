"""The only place that imports boto3 and botocore."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from typing import Any

from .._errors import TaskError

try:
    import boto3
    import botocore
    import botocore.config
    import botocore.credentials
    import botocore.exceptions
    import botocore.handlers
    import botocore.loaders
    import botocore.parsers
    import botocore.retries.standard
    import botocore.session
except ImportError:
    INSTALLED = False
else:
    INSTALLED = True

__all__ = ["OLDEST_BOTO3", "botocore", "new_session", "preload", "problem", "profiles", "require"]

# The first pair that honours AWS_ENDPOINT_URL. An older one would ignore it and call AWS itself.
OLDEST_BOTO3 = (1, 28)
_OLDEST_BOTOCORE = (1, 31)


def problem() -> str | None:
    """Say what keeps this Python from calling AWS, if anything."""
    if not INSTALLED:
        return "boto3 is not installed"
    for library, oldest in ((boto3, OLDEST_BOTO3), (botocore, _OLDEST_BOTOCORE)):
        if tuple(map(int, library.__version__.split(".")[:2])) < oldest:
            return f"{library.__name__} {library.__version__} is too old"
    return None


def require(python: str) -> None:
    if found := problem():
        version = ".".join(map(str, OLDEST_BOTO3))
        raise TaskError(f"{found} for {python}. Run: {python} -m pip install 'boto3>={version}'")


def new_session(credential_provider: Any = None, **arguments: str | None) -> Any:
    # The profile has been settled already, and botocore must not find another in the environment.
    core = botocore.session.Session({"profile": (None, None, None, None)})
    core.register_component("data_loader", _loader(os.environ.get("AWS_DATA_PATH")))
    # botocore would parse a JSON template, turning 1.10 into 1.1.
    core.unregister("after-call.cloudformation.GetTemplate", botocore.handlers.json_decode_template_body)
    if credential_provider:
        core.register_component("credential_provider", botocore.credentials.CredentialResolver([credential_provider]))
    return boto3.Session(botocore_session=core, **arguments)


def profiles(session: Any) -> dict[str, Any]:
    return dict(session._session.full_config["profiles"])


def preload(services: Iterable[str]) -> None:
    """Parse service models now, so that forked workers inherit them. This reads no credentials."""
    if problem():
        return
    loader = _loader(os.environ.get("AWS_DATA_PATH"))
    # The loader's cache is keyed on how it is called, so these calls are spelt as botocore spells them.
    for name in ("endpoints", "partitions", "sdk-default-configuration"):
        loader.load_data_with_path(name)
    for service in services:
        for model in ("service-2", "endpoint-rule-set-1"):
            loader.load_service_model(service, model, api_version=None)
        version = loader.determine_latest_version(service, "service-2")
        loader.load_service_model(service, "paginators-1", version)


@functools.cache
def _loader(data_path: str | None) -> Any:
    return botocore.loaders.create_loader(data_path)
