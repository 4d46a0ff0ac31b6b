"""OIDC providers."""

import hashlib

from moto.core.responses import EmptyResult
from moto.iam.exceptions import (
    EntityAlreadyExists,
    InvalidInput,
    ValidationError,
)
from moto.iam.responses import IamResponse

from .patching import Iam, around, method

THUMBPRINT_QUOTA = 5


def check_thumbprints(thumbprints):
    if any(len(thumbprint) != 40 for thumbprint in thumbprints):
        raise ValidationError("Value at 'thumbprintList' failed to satisfy constraint: Member must have length 40")
    if len(thumbprints) > THUMBPRINT_QUOTA:
        raise InvalidInput("Thumbprint list must contain fewer than 5 entries.")


@around(Iam, "create_open_id_connect_provider")
def thumbprints_are_filled_in(original, iam, url, thumbprints, client_ids, tags):
    if not url.startswith("https://") or "?" in url:
        raise ValidationError("Invalid Open ID Connect Provider URL. The URL must begin with https://.")
    if any(f"https://{provider.url}" == url for provider in iam.open_id_providers.values()):
        raise EntityAlreadyExists(f"Provider with url {url} already exists.")
    check_thumbprints(thumbprints)
    made_up = [hashlib.sha256(url.encode()).hexdigest()[:40]]
    return original(iam, url, thumbprints or made_up, list(dict.fromkeys(client_ids)), tags)


@around(Iam, "update_open_id_connect_provider_thumbprint")
def new_thumbprints_are_checked(original, iam, arn, thumbprints):
    if not thumbprints:
        raise InvalidInput("Thumbprint list must contain at least one entry.")
    check_thumbprints(thumbprints)
    return original(iam, arn, thumbprints)


def provider_of(response):
    return response.backend.get_open_id_connect_provider(response._get_param("OpenIDConnectProviderArn"))


@around(IamResponse, "delete_open_id_connect_provider")
def deleting_a_missing_provider_is_an_error(original, response):
    provider_of(response)
    return original(response)


@method(IamResponse)
def add_client_id_to_open_id_connect_provider(response):
    provider = provider_of(response)
    client_ids = list(dict.fromkeys([*provider.client_id_list, response._get_param("ClientID")]))
    provider._validate(f"https://{provider.url}", [], client_ids)
    provider.client_id_list = client_ids
    return EmptyResult()


@method(IamResponse)
def remove_client_id_from_open_id_connect_provider(response):
    provider = provider_of(response)
    provider.client_id_list = [name for name in provider.client_id_list if name != response._get_param("ClientID")]
    return EmptyResult()
