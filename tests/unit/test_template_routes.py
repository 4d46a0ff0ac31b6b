"""The routes of APIs and function URLs. One without authorization is a grant to anyone."""

import pytest
from ansible_collections.steady.aws.tests.unit.template_builders import SECRET, UNJUDGED, get, ref, resource, said

SCHEMES = {
    "iam": {"type": "apiKey", "name": "Authorization", "x-amazon-apigateway-authtype": "awsSigv4"},
    "pool": {"type": "apiKey", "x-amazon-apigateway-authorizer": {"type": "cognito_user_pools"}},
    "other": {"type": "apiKey", "x-amazon-apigateway-authorizer": {"type": "token"}},
    "key": {"type": "apiKey", "name": "x-api-key"},
}
ANY = "x-amazon-apigateway-any-method"


def api(paths, kind="ApiGateway::RestApi", **root):
    return {"Api": resource(kind, Body={"paths": paths, "securityDefinitions": SCHEMES, **root})}


def behind(*schemes):
    return {"security": [{scheme: []} for scheme in schemes]}


def admin(**operation):
    return api({"/admin": {"delete": operation}})


def method(**properties):
    path = {"RestApiId": ref("Api"), "ParentId": get("Api.RootResourceId"), "PathPart": "admin"}
    return {
        "Api": resource("ApiGateway::RestApi", Name="a"),
        "Admin": resource("ApiGateway::Resource", **path),
        "Id": resource("ApiGateway::Resource", **{**path, "ParentId": ref("Admin"), "PathPart": "{id}"}),
        "It": resource(
            "ApiGateway::Method", RestApiId=ref("Api"), ResourceId=ref("Id"), HttpMethod="PUT", **properties
        ),
    }


def routes(protocol="HTTP", **by_key):
    listed = {
        f"R{number}": resource("ApiGatewayV2::Route", ApiId=ref("Api"), RouteKey=key, AuthorizationType=kind)
        for number, (key, kind) in enumerate(by_key.items())
    }
    return {"Api": resource("ApiGatewayV2::Api", ProtocolType=protocol), **listed}


def url(auth_type, function="a"):
    return {"Url": resource("Lambda::Url", AuthType=auth_type, TargetFunctionArn=function)}


OPENED = {
    "a new route": (api({"/a": {"get": {}}}), api({"/a": {"get": {}}, "/admin": {"delete": {}}}), "DELETE /admin"),
    "an authorizer that goes": (admin(**behind("pool")), admin(), "DELETE /admin"),
    "an API key alone": (None, admin(**behind("key")), "DELETE /admin"),
    "SAM's NONE": (None, admin(**behind("NONE")), "DELETE /admin"),
    "optional security": (None, admin(security=[{"pool": []}, {}]), "DELETE /admin"),
    "security at the root": (None, api({"/a": {"get": {}}}, **behind("pool")), "GET /a"),
    "any method": (None, api({"/{proxy+}": {ANY: {}}}), "ANY /{proxy+}"),
    "a default route": (None, api({"$default": {ANY: {}}}, "ApiGatewayV2::Api"), "$default"),
    "a quick API": (None, {"Api": resource("ApiGatewayV2::Api", Target="arn")}, "$default"),
    "a method": (method(AuthorizationType="AWS_IAM"), method(AuthorizationType="NONE"), "PUT /admin/{id}"),
    "a route of its own": (routes(), routes(**{"POST /a": "NONE"}), "POST /a"),
    "a WebSocket": (None, routes("WEBSOCKET", send="NONE"), "$connect"),
    "a route that is left to an open one": (
        api({"/{proxy+}": {ANY: {}}, "/admin": {"get": behind("iam")}}),
        api({"/{proxy+}": {ANY: {}}}),
        "GET /admin",
    ),
}
HARMLESS = {
    "IAM": (None, admin(**behind("iam"))),
    "IAM by its extension": (None, admin(**{"x-amazon-apigateway-auth": {"type": "AWS_IAM"}})),
    "a new authorizer": (None, admin(**behind("pool"))),
    "IAM in place of an authorizer": (admin(**behind("pool")), admin(**behind("iam"))),
    "another integration": (admin(summary="a"), admin(summary="b")),
    "a preflight": (None, api({"/a": {"options": {"x-amazon-apigateway-integration": {"type": "mock"}}}})),
    "a WebSocket that checks who connects": (None, routes("WEBSOCKET", **{"$connect": "AWS_IAM", "send": "NONE"})),
    "a definition in S3 that stays": tuple(
        {"Api": resource("ApiGateway::RestApi", BodyS3Location={"Key": "a"}, Description=text)} for text in "ab"
    ),
}
UNKNOWN = {
    "S3": (None, {"Api": resource("ApiGateway::RestApi", BodyS3Location={"Key": "a"})}, "its definition is in S3"),
    "a body that is not known": (None, {"Api": resource("ApiGateway::RestApi", Body=ref("P"))}, "its Body cannot"),
    "a reference": (None, api({"/a": {"$ref": "#/x"}}), "/a cannot be worked out"),
    "security that is not known": (None, admin(security=ref("P")), "the security of /admin"),
    "a type that is not known": (None, method(AuthorizationType=ref("P")), "its AuthorizationType is not known"),
    "another authorizer": (admin(**behind("pool")), admin(**behind("other")), "DELETE /admin may check its callers"),
    "a key that goes": (admin(**behind("key")), admin(), "DELETE /admin may check its callers"),
}


@pytest.mark.parametrize(("before", "after", "route"), OPENED.values(), ids=OPENED)
def test_a_route_without_authorization_is_named(before, after, route):
    assert said(before, after) == [f"API Api is open: anyone may call {route}"]


@pytest.mark.parametrize(("before", "after"), HARMLESS.values(), ids=HARMLESS)
def test_what_opens_no_route_says_nothing(before, after):
    assert said(before, after) == []


@pytest.mark.parametrize(("before", "after", "reason"), UNKNOWN.values(), ids=UNKNOWN)
def test_what_cannot_be_read_is_unknown(before, after, reason):
    [line] = said(before, after, **SECRET)
    assert UNJUDGED in line
    assert reason in line


def test_a_route_that_closes_is_a_loss():
    assert said(admin(), admin(**behind("pool"))) == ["API Api no longer lets anyone call DELETE /admin"]


def test_a_function_url_is_a_route_to_its_function():
    assert said(url("AWS_IAM"), url("NONE")) == ["function URL Url is open: anyone may call ANY /* of function a"]
    assert "anyone may call ANY /* of function b" in said(url("NONE"), url("NONE", "b"))[0]


def test_a_first_policy_opens_the_routes_behind_iam_to_whom_it_names():
    statement = {
        "Effect": "Allow",
        "Principal": {"AWS": "999999999999"},
        "Action": "execute-api:Invoke",
        "Resource": "*",
    }
    policy = {"x-amazon-apigateway-policy": {"Statement": [statement]}}
    shared = api({"/admin": {"delete": behind("iam")}}, **policy)
    assert "grants execute-api:Invoke on * to account 999999999999" in said(admin(**behind("iam")), shared)[0]
    assert UNJUDGED in said(api({"/admin": {"delete": behind("pool")}}, **policy), shared)[0]


def test_each_of_many_open_routes_is_named():
    lines = said(None, api({f"/r{number}x": {"post": {}} for number in range(50)}))
    assert all(f"POST /r{number}x" in str(lines) for number in range(50))
