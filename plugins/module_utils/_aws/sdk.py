"""The only place that imports botocore."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from .._values.errors import TaskError

try:
    import botocore
    import botocore.config
    import botocore.credentials
    import botocore.exceptions
    import botocore.handlers
    import botocore.loaders
    import botocore.parsers
    import botocore.retries.standard
    import botocore.session
    import botocore.utils
except ImportError:
    INSTALLED = False
else:
    INSTALLED = True

__all__ = ["botocore", "new_session", "preload", "problem", "require"]

# The first that honours AWS_ENDPOINT_URL. An older one would ignore it and call AWS itself.
_OLDEST = (1, 31)

# At most one session, which has read no configuration yet. Each forked worker inherits it instead of making its own.
_spare_sessions: list[Any] = []


def problem() -> str | None:
    """Say what keeps this Python from calling AWS, if anything."""
    if not INSTALLED:
        return "botocore is not installed"
    if tuple(map(int, botocore.__version__.split(".")[:2])) < _OLDEST:
        return f"botocore {botocore.__version__} is too old"
    return None


def require(python: str) -> None:
    """Fail unless a recent enough botocore is installed. `python` is the interpreter that the advice names."""
    if found := problem():
        version = ".".join(map(str, _OLDEST))
        raise TaskError(f"{found} for {python}. Run: {python} -m pip install 'botocore>={version}'")


def new_session() -> Any:
    """Return a botocore session that shares the service models already parsed."""
    session = _spare_sessions.pop() if _spare_sessions else _blank_session()
    session.register_component("data_loader", _loader(os.environ.get("AWS_DATA_PATH")))
    return session


def preload(services: Iterable[str]) -> None:
    """Parse service models now, so that forked workers inherit them. This reads no credentials."""
    if problem():
        return
    if not _spare_sessions:
        _spare_sessions.append(_blank_session())
        _warm_up()
    loader = _loader(os.environ.get("AWS_DATA_PATH"))
    # The loader's cache is keyed on how it is called, so these calls are spelt as botocore spells them.
    for name in ("endpoints", "partitions", "sdk-default-configuration"):
        loader.load_data_with_path(name)
    for service in services:
        loader.load_service_model(service, "endpoint-rule-set-1", api_version=None)
        for operation in loader.load_service_model(service, "service-2", api_version=None)["operations"]:
            botocore.xform_name(operation)
        version = loader.determine_latest_version(service, "service-2")
        loader.load_service_model(service, "paginators-1", version)


def _warm_up() -> None:
    """Make a client that is never used. Much of what the first one costs, such as setting up OpenSSL, is paid once."""
    session = _blank_session()
    session.register_component("data_loader", _loader(os.environ.get("AWS_DATA_PATH")))
    for name in ("config_file", "credentials_file"):
        session.set_config_variable(name, os.devnull)
    session.set_credentials("unused", "unused")
    # The mode "auto" would ask the metadata service.
    config = botocore.config.Config(defaults_mode="legacy")
    # A mistake in the environment is reported by the task that meets it.
    with suppress(botocore.exceptions.BotoCoreError, OSError, ValueError):
        session.create_client("sts", "us-east-1", endpoint_url="https://unused.invalid", config=config)


def _blank_session() -> Any:
    # The profile has been settled already, and botocore must not find another in the environment.
    session = botocore.session.Session({"profile": (None, None, None, None)})
    # botocore would parse a JSON template, turning 1.10 into 1.1.
    session.unregister("after-call.cloudformation.GetTemplate", botocore.handlers.json_decode_template_body)
    session.register("provide-client-params.iam.CreateOpenIDConnectProvider", _thumbprints_are_optional)
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_parse_timestamp)
    return session


def _parse_timestamp(value: Any) -> Any:
    """Parse a time as botocore does. IAM's form takes a quicker way, since botocore's is most of a listing's cost."""
    if isinstance(value, str) and value.endswith("Z"):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{value[:-1]}+00:00")
    return botocore.utils.parse_timestamp(value)


def _thumbprints_are_optional(model: Any, **event: Any) -> None:
    """Let a provider be created without thumbprints. IAM fills them in, but older botocore requires them."""
    model.input_shape.metadata["required"] = ["Url"]


@functools.cache
def _loader(data_path: str | None) -> Any:
    return botocore.loaders.create_loader(data_path)
