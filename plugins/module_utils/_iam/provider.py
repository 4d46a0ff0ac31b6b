"""An OpenID Connect provider as a resource."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from .._access.entries import Provider
from .._account.conventions import NO_SUCH_ENTITY, NOT_VISIBLE_YET, issuer_of
from .._aws.client import Aws
from .._aws.shapes import given
from .._aws.tags import ALL_TAGS, Tags, from_aws, parse_tags, require_iam_characters, to_aws
from .._engine.context import TaskAws
from .._engine.model.effect import Effect, Found
from .._engine.model.plan import Call, Plan
from .._engine.model.resource import Resource, Result, Watched, parse_wait
from .._engine.model.view import SETTINGS, Fact, View
from .._engine.reads.effects import net_effect_at
from .._kinds.iam import OIDC_PROVIDER
from .._values.errors import Match, TaskError
from .._values.inputs import Options, require_format
from .._values.unknown import UNKNOWN
from .identity.calls import retag
from .identity.rules import ALREADY_GONE, CREATED_MEANWHILE

_MOST_CLIENT_IDS = 100
_MOST_THUMBPRINTS = 5


class OidcProvider(NamedTuple):
    """An OpenID Connect provider as IAM holds it."""

    arn: str
    exists: bool = False
    client_ids: tuple[str, ...] = ()
    thumbprints: tuple[str, ...] = ()
    tags: Tags | None = None

    @property
    def issuer(self) -> str:
        """The provider's URL without https://."""
        return issuer_of(self.arn)


def read_provider(aws: Aws, arn: str) -> OidcProvider:
    """Read a provider. If IAM has none with this ARN, the result's `exists` is False."""
    reply = aws.find("iam:GetOpenIDConnectProvider", NO_SUCH_ENTITY, OpenIDConnectProviderArn=arn)
    if reply is None:
        return OidcProvider(arn)
    return OidcProvider(
        arn,
        exists=True,
        client_ids=tuple(sorted(reply["ClientIDList"])),
        thumbprints=tuple(thumbprint.lower() for thumbprint in sorted(reply.get("ThumbprintList", ()))),
        tags=from_aws(reply.get("Tags")),
    )


class OidcProviderResource(Resource[OidcProvider]):
    """An OpenID Connect provider, with its client ids, thumbprints and tags."""

    kind = OIDC_PROVIDER

    def __init__(self, options: Options) -> None:
        rule = "give the issuer, such as token.actions.githubusercontent.com, with no port or query, and not http://"
        require_format("url", options["url"], r"(?=.{1,255}$)(https://)?[\w.-]+(/[^\s?#]*)?", rule)
        # IAM keeps a closing slash, and some issuers have one.
        self._issuer = options["url"].removeprefix("https://")
        self._present = options["state"] == "present"
        self._client_ids = _parse_list(options, "client_ids", r".{1,255}", "1 to 255 characters", _MOST_CLIENT_IDS)
        self._purge = options["purge_client_ids"]
        digits = _parse_list(options, "thumbprints", r"[0-9A-Fa-f]{40}", "40 hex digits, in quotes", _MOST_THUMBPRINTS)
        # Where there is none, AWS fills one in.
        self._thumbprints = tuple(sorted({thumbprint.lower() for thumbprint in digits or ()}))
        self._tags = parse_tags(options)
        require_iam_characters(self._tags)
        self.name = self._issuer
        self.wait = parse_wait(options)
        self.named_by = {"Url": self._issuer}

    @classmethod
    def observing(cls, watched: Watched) -> OidcProviderResource:
        return cls(watched.options(url=watched.scope["issuer"], thumbprints=watched.first_value(("thumbprints", ""))))

    def read(self, aws: TaskAws) -> OidcProvider:
        stored = net_effect_at(aws, self.kind, self.address).state
        if stored is None:
            return read_provider(aws, aws.identity.iam_arn(f"oidc-provider/{self._issuer}"))
        provider = OidcProvider(**stored)
        return provider._replace(client_ids=tuple(provider.client_ids), thumbprints=tuple(provider.thumbprints))

    def manages(self, fact: Fact) -> bool:
        section, name = fact
        client_ids = self._client_ids
        by_section = {
            "client id": client_ids is not None and (self._purge or name in client_ids),
            "tag": self._tags.decides(name),
        }
        return not self._present or by_section.get(section, True)

    def scope(self) -> Mapping[str, Any]:
        return {**self._tags.as_scope(), "issuer": self._issuer}

    def effects(self, before: OidcProvider, after: OidcProvider) -> Iterator[Effect]:
        found = Found(Provider(before.arn, before.client_ids) if before.exists else None)
        yield Effect(self.kind, self.address, after._asdict(), found=found)

    def plan(self, current: OidcProvider) -> Plan[OidcProvider]:
        if not self._present:
            if not current.exists:
                return Plan(OidcProvider(current.arn))
            delete = self._call(current, "DeleteOpenIDConnectProvider", "the provider is to be absent", ALREADY_GONE)
            return Plan(OidcProvider(current.arn), (replace(delete, shows=(SETTINGS,)),))
        kept = current.client_ids if self._client_ids is None or not self._purge else ()
        wanted = OidcProvider(
            current.arn,
            exists=True,
            client_ids=tuple(sorted({*kept, *(self._client_ids or ())})),
            thumbprints=self._thumbprints or (current.thumbprints if current.exists else (UNKNOWN,)),
            tags=self._tags.applied_to(current.tags or {}),
        )
        if len(wanted.client_ids) > _MOST_CLIENT_IDS:
            raise TaskError(f"With the client ids that it keeps, {self.title} would have more than {_MOST_CLIENT_IDS}.")
        if not current.exists:
            return Plan(wanted, (self._create(wanted),))
        return Plan(wanted, tuple(self._update(current, wanted)))

    def view(self, state: OidcProvider) -> View:
        whole = provider_view(state)
        view = {SETTINGS: whole[SETTINGS], "client id": whole["client id"], **self._tags.view(state.tags or {})}
        if self._thumbprints:
            view["thumbprints"] = whole["thumbprints"]
        return view

    def report(self, aws: Aws, state: OidcProvider, changed: bool) -> Result:
        described = {
            "arn": state.arn,
            "url": f"https://{state.issuer}",
            "issuer": state.issuer,
            "client_ids": list(state.client_ids),
            "thumbprints": list(state.thumbprints),
            "tags": dict(state.tags or {}),
        }
        return {"provider": described if state.exists else {}}

    def _create(self, wanted: OidcProvider) -> Call:
        params = given(
            Url=f"https://{self._issuer}",
            ClientIDList=list(wanted.client_ids) or None,
            ThumbprintList=list(self._thumbprints) or None,
            Tags=to_aws(wanted.tags or {}) or None,
        )
        return Call(
            "iam:CreateOpenIDConnectProvider",
            f"oidc-provider/{self._issuer}",
            "the provider does not exist",
            params,
            (CREATED_MEANWHILE,),
            implies=("iam:TagOpenIDConnectProvider",) if wanted.tags else (),
            shows=(SETTINGS, "client id", "thumbprints", ALL_TAGS),
            forgets=() if self._thumbprints else ("thumbprints",),
        )

    def _update(self, current: OidcProvider, wanted: OidcProvider) -> Iterator[Call]:
        """Yield the calls that change an existing provider.

        Client ids are added first, so that no client is locked out in between. At IAM's limit, one is removed for each.
        """
        call = functools.partial(self._call, current)

        def client_call(operation: str, reason: str, client_id: str) -> Call:
            made = call(operation, reason, NOT_VISIBLE_YET, ClientID=client_id)
            return replace(made, shows=(("client id", client_id),))

        def add(client_id: str) -> Call:
            return client_call("AddClientIDToOpenIDConnectProvider", f"add client id {client_id}", client_id)

        def remove(client_id: str) -> Call:
            return client_call("RemoveClientIDFromOpenIDConnectProvider", f"remove client id {client_id}", client_id)

        surplus = [name for name in current.client_ids if name not in wanted.client_ids]
        additions = (name for name in wanted.client_ids if name not in current.client_ids)
        for count, name in enumerate(additions, len(current.client_ids)):
            if count >= _MOST_CLIENT_IDS:
                old = surplus.pop(0)
                yield replace(remove(old), undo=(add(old),))
            yield add(name)
        if set(wanted.thumbprints) != set(current.thumbprints):
            operation, thumbprints = "UpdateOpenIDConnectProviderThumbprint", list(wanted.thumbprints)
            update = call(operation, "set the thumbprints", NOT_VISIBLE_YET, ThumbprintList=thumbprints)
            yield replace(update, shows=("thumbprints",))
        tag, untag = retag("OpenIDConnectProvider", call, current.tags or {}, self._tags)
        yield from tag
        yield from map(remove, surplus)
        yield from untag

    def _call(self, provider: OidcProvider, operation: str, reason: str, *errors: Match, **params: Any) -> Call:
        params = {"OpenIDConnectProviderArn": provider.arn, **params}
        return Call(f"iam:{operation}", f"oidc-provider/{self._issuer}", reason, params, errors)


def provider_view(provider: OidcProvider) -> dict[str, Result]:
    """Return all that has been read of a provider."""
    return {
        SETTINGS: {"issuer": provider.issuer} if provider.exists else {},
        "client id": dict.fromkeys(provider.client_ids, "accepted"),
        "thumbprints": {"": sorted(provider.thumbprints)} if provider.thumbprints else {},
        ALL_TAGS: dict(provider.tags or {}),
    }


def _parse_list(options: Options, option: str, pattern: str, rule: str, most: int) -> list[str] | None:
    """Return a list option, after checking the format of its entries and their number."""
    values: list[str] | None = options[option]
    for value in values or ():
        require_format(option, value or "", pattern, f"give {rule}")
    if len(set(values or ())) > most:
        raise TaskError(f"{option} has {len(set(values or ()))} entries, and IAM allows {most}.")
    return values
