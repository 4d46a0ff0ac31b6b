"""Read the routes of a template's APIs and function URLs, and how each checks its callers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..._policy.language.routes import CALL_API, CALL_FUNCTION_URL
from ..._values.unknown import has_unknown
from ..template.resolve import as_mapping
from .rendered import Deployment

_IAM = "AWS_IAM"
_AUTHORIZATIONS = (_IAM, "COGNITO_USER_POOLS", "CUSTOM", "JWT")
_METHODS = {name: name.upper() for name in ("get", "put", "post", "delete", "options", "head", "patch")}
_METHODS["x-amazon-apigateway-any-method"] = "ANY"
_DEFAULT_ROUTE = "$default"


class Api(NamedTuple):
    """What serves routes."""

    noun: str
    # A logical id or, in quotes, the id of an API outside the stack.
    name: str
    # The IAM action that stands for a call.
    action: str = CALL_API


class Route(NamedTuple):
    api: Api
    # Such as "DELETE /admin".
    key: str
    # The resource that defines it.
    source: str
    # All that says which callers it accepts. None lets anyone in.
    authorization: Any = None
    # An API key is for metering, and is no authorization. It does keep some callers out.
    needs_key: bool = False

    @property
    def takes_iam(self) -> bool:
        return bool(self.authorization == _IAM)


class _UnreadableError(Exception):
    """The text says why a resource's routes are not known, after its name."""


class Routes:
    """The routes of one side of a change."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self.listed: list[Route] = []
        # By logical id, why a resource's routes cannot be read.
        self.unread: dict[str, str] = {}
        readers = {
            "AWS::ApiGateway::RestApi": self._of_api,
            "AWS::ApiGateway::Method": self._of_method,
            "AWS::ApiGatewayV2::Api": self._of_api,
            "AWS::ApiGatewayV2::Route": self._of_route,
            "AWS::Lambda::Url": self._of_function_url,
        }
        for name in deployment.resources:
            if read := readers.get(deployment.type_of(name)):
                try:
                    routes = list(read(name, _mapping(deployment.properties_or_unknown(name), "its properties")))
                    if deployment.unresolved_condition(name) and any(one.authorization is None for one in routes):
                        raise _UnreadableError("its condition is not known")
                    self.listed += routes
                except _UnreadableError as error:
                    self.unread[name] = str(error)
        self.listed = list(map(self._behind_connection, self.listed))

    def _of_api(self, name: str, properties: Mapping[str, Any]) -> Iterator[Route]:
        if "BodyS3Location" in properties:
            raise _UnreadableError("its definition is in S3")
        api = Api("API", name)
        if "Target" in properties:
            yield Route(api, str(properties.get("RouteKey", _DEFAULT_ROUTE)), name)
        is_rest = self._deployment.type_of(name) == "AWS::ApiGateway::RestApi"
        yield from _defined_in(_mapping(properties.get("Body", {}), "its Body"), api, is_rest)

    def _of_method(self, name: str, properties: Mapping[str, Any]) -> Iterator[Route]:
        method = str(properties.get("HttpMethod")).upper()
        if not _is_preflight(method, as_mapping(properties.get("Integration")).get("Type")):
            yield _declared(
                self._api(name, "RestApiId"), f"{method} {self._path(name, 'ResourceId')}", name, properties
            )

    def _of_route(self, name: str, properties: Mapping[str, Any]) -> Iterator[Route]:
        yield _declared(self._api(name, "ApiId"), str(properties.get("RouteKey")), name, properties)

    def _of_function_url(self, name: str, properties: Mapping[str, Any]) -> Iterator[Route]:
        function = str(properties.get("TargetFunctionArn")).rpartition(":function:")[2]
        qualifier = f":{properties['Qualifier']}" if properties.get("Qualifier") else ""
        url = Api("function URL", name, CALL_FUNCTION_URL)
        yield Route(url, f"ANY /* of function {function}{qualifier}", name, _authorization(properties, "AuthType"))

    def _api(self, name: str, key: str) -> Api:
        """Return the API that a resource names in this property."""
        match self._written(name, key):
            case {"Ref": str(api)} | {"Fn::GetAtt": [str(api), "RestApiId" | "ApiId"]} if self._is_own(api):
                return Api("API", api)
        return Api("API", repr(self._deployment.properties(name).get(key)))

    def _path(self, name: str, key: str, below: tuple[str, ...] = ()) -> str:
        """Return the path of the API's resource that this property names. One from elsewhere goes by its id."""
        match self._written(name, key):
            case {"Fn::GetAtt": [_api, "RootResourceId"]}:
                return "/"
            case {"Ref": str(parent)} | {"Fn::GetAtt": [str(parent), "ResourceId"]} if self._is_own(parent):
                if parent not in below:
                    start = self._path(parent, "ParentId", (*below, parent)).removesuffix("/")
                    return f"{start}/{self._deployment.properties(parent).get('PathPart')}"
        return f"/{self._deployment.properties(name).get(key)}"

    def _behind_connection(self, route: Route) -> Route:
        """A WebSocket API checks its callers once, when they connect. So that stands for all of its routes."""
        api = route.api.name
        if not self._is_own(api) or self._written(api, "ProtocolType") != "WEBSOCKET":
            return route
        connect = next((one for one in self.listed if one.api == route.api and one.key == "$connect"), route)
        return route._replace(key="$connect", authorization=connect.authorization)

    def _is_own(self, name: str) -> bool:
        return name in self._deployment.resources

    def _written(self, name: str, key: str) -> Any:
        return as_mapping(self._deployment.resources[name].get("Properties")).get(key)


def _declared(api: Api, key: str, source: str, properties: Mapping[str, Any]) -> Route:
    """Return a route that is a resource of its own."""
    needs_key = str(properties.get("ApiKeyRequired")).lower() == "true"
    return Route(api, key, source, _authorization(properties, "AuthorizationType"), needs_key)


def _authorization(properties: Mapping[str, Any], key: str) -> Any:
    kind = properties.get(key)
    if has_unknown(kind):
        raise _UnreadableError(f"its {key} is not known")
    if kind == _IAM:
        return _IAM
    settings = [kind, properties.get("AuthorizerId"), properties.get("AuthorizationScopes")]
    return settings if kind in _AUTHORIZATIONS else None


def _defined_in(definition: Mapping[str, Any], api: Api, is_rest: bool) -> Iterator[Route]:
    """Yield the routes of an OpenAPI definition. API Gateway ignores the `security` at its root."""
    components = _mapping(definition.get("components", {}), "its components")
    schemes = _mapping(definition.get("securityDefinitions") or components.get("securitySchemes", {}), "its schemes")
    for path, item in _mapping(definition.get("paths", {}), "its paths").items():
        for key, written in _mapping(item, path).items():
            if key not in _METHODS:
                continue
            method, operation = _METHODS[key], _mapping(written, path)
            if _is_preflight(method, as_mapping(operation.get("x-amazon-apigateway-integration")).get("type")):
                continue
            ways = operation.get("security", [])
            if not isinstance(ways, list):
                raise _UnreadableError(f"the security of {path} cannot be worked out")
            required = [
                (_mapping(schemes.get(scheme, {}), scheme), scopes)
                for way in ways
                for scheme, scopes in _mapping(way, f"the security of {path}").items()
            ]
            authorization = _authorization_by(required) if all(ways) else None
            if is_rest and as_mapping(operation.get("x-amazon-apigateway-auth")).get("type") == _IAM:
                authorization = authorization or _IAM
            needs_key = any(str(scheme.get("name")).lower() == "x-api-key" for scheme, _scopes in required)
            route_key = _DEFAULT_ROUTE if path.lstrip("/") == _DEFAULT_ROUTE else f"{method} {path}"
            yield Route(api, route_key, api.name, authorization, needs_key)


def _authorization_by(required: list[tuple[Mapping[str, Any], Any]]) -> Any:
    """Return what an operation's security schemes, each with its scopes, come to."""
    if authorizers := [(scheme, scopes) for scheme, scopes in required if "x-amazon-apigateway-authorizer" in scheme]:
        return authorizers
    kinds = (str(scheme.get("x-amazon-apigateway-authtype")).lower() for scheme, _scopes in required)
    return _IAM if "awssigv4" in kinds else None


def _is_preflight(method: str, integration_type: object) -> bool:
    """Tell whether a route only answers a browser's CORS question, and calls nothing."""
    return method == "OPTIONS" and str(integration_type).lower() == "mock"


def _mapping(node: Any, what: str) -> Mapping[str, Any]:
    """Return a mapping that is written out, and not left to a function, an include or a reference."""
    if not isinstance(node, dict) or "$ref" in node or "Fn::Transform" in node:
        raise _UnreadableError(f"{what} cannot be worked out")
    return node
