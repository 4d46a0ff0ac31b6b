"""The actions that AWS authorises a request as, each with its resource and its condition keys."""

import json
import re
from html import unescape
from urllib.parse import unquote, urlsplit

from .directory import NAME_PARAMETERS
from .wire import Request

_TRANSFORM = re.compile(r"AWS::(Serverless-[\d-]+|SecretsManager-[\d-]+|LanguageExtensions|Include\b)")
_KMS_KEY_HEADER = "x-amz-server-side-encryption-aws-kms-key-id"
_DEPLOYMENTS = ("cloudformation:CreateStack", "cloudformation:UpdateStack", "cloudformation:CreateChangeSet")


class Permissions:
    def __init__(self, request, account, directory, forward):
        self._request, self._params, self._action = request, request.params, request.action
        self._account, self._directory, self._forward = account, directory, forward
        self._partition = request.partition

    def to_call(self):
        service = getattr(self, f"_{self._request.service}", None)
        return service() if service else self._on("*")

    def to_learn(self, response):
        """S3 tells that an object is missing only to a caller who may list the bucket."""
        if self._action == "s3:GetObject" and response.status == 404:
            yield from self._on(self._object(self._request.path).partition("/")[0], "s3:ListBucket")
        if self._action == "s3:GetObject" and (key := response.headers.get(_KMS_KEY_HEADER)):
            yield from self._on(key, "kms:Decrypt")

    def _on(self, resource, action=None, context=None):
        yield action or self._action, resource, context or {}

    def _arn(self, resource):
        service = self._request.service
        region = "" if service == "iam" else self._request.region
        return f"arn:{self._partition}:{service}:{region}:{self._account}:{resource}"

    def _listed(self, pattern):
        return [value for name, value in self._params.items() if re.fullmatch(pattern, name)]

    def _ask(self, action, params=None, path=None):
        return self._forward(Request.like(self._request, action, params, path)).body.decode(errors="replace")

    def _pass_role(self, arn, service):
        """EC2 in China has been seen to need both of its names."""
        suffixes = ("", ".cn") if self._partition == "aws-cn" and service == "ec2" else ("",)
        for suffix in suffixes:
            yield from self._on(arn, "iam:PassRole", {"iam:PassedToService": f"{service}.amazonaws.com{suffix}"})

    def _sts(self):
        if self._action != "sts:GetCallerIdentity":
            yield from self._on(self._params.get("RoleArn", "*"))
        if self._listed(r"Tags\..*"):
            yield from self._on(self._params.get("RoleArn", "*"), "sts:TagSession")

    def _iam(self):
        resource = self._iam_resource()
        keys = {"PolicyArn": "iam:PolicyARN", "PermissionsBoundary": "iam:PermissionsBoundary"}
        context = {key: self._params[name] for name, key in keys.items() if name in self._params}
        yield from self._on(resource, context=context)
        if self._action == "iam:CreateOpenIDConnectProvider":
            # It has been denied on the host's ARN too.
            yield from self._on("/".join(resource.split("/")[:2]))
        if self._action.startswith("iam:Create") and self._listed(r"Tags\..*"):
            yield from self._on(resource, self._action.replace("Create", "Tag"))
        if "NewPath" in self._params:
            yield from self._on(f"{resource.partition('/')[0]}{self._params['NewPath']}{resource.rpartition('/')[2]}")
        if self._action == "iam:AddRoleToInstanceProfile":
            yield from self._pass_role(self._entity("role", self._params["RoleName"]), "ec2")

    def _iam_resource(self):
        params = self._params
        for kind, parameter in {**NAME_PARAMETERS, "policy": "PolicyName"}.items():
            if parameter in params:
                return self._entity(kind, params[parameter])
        if "Url" in params:
            return self._arn(f"oidc-provider/{params['Url'].removeprefix('https://')}")
        return params.get("PolicyArn") or params.get("OpenIDConnectProviderArn") or "*"

    def _entity(self, kind, name):
        """What does not exist has no path, except in the call that creates it."""
        entity = None if self._action.startswith("iam:Create") else self._directory.named(self._account, kind, name)
        return entity.arn if entity else self._arn(f"{kind}{self._params.get('Path', '/')}{name}")

    def _ec2(self):
        params, instances = self._params, self._listed(r"InstanceId(\.\d+)?")
        if "AssociationId" in params:
            asked = {"AssociationId.1": params["AssociationId"]}
            instances = _elements("instanceId", self._ask("ec2:DescribeIamInstanceProfileAssociations", asked))
        resources = [
            *(f"instance/{name}" for name in instances),
            *(f"network-interface/{name}" for name in self._listed("NetworkInterfaceId")),
            *(f"security-group/{name}" for name in self._listed(r"(Security)?GroupId(\.\d+)?")),
        ]
        for resource in map(self._arn, resources) if resources and self._request.is_write else ["*"]:
            yield from self._on(resource)
        if (profile := self._directory.profile_in(params, self._account)) and profile.role:
            yield from self._pass_role(profile.role.arn, "ec2")

    def _kms(self):
        key = self._params.get("KeyId") if self._action != "kms:ListAliases" else None
        if not key:
            return self._on("*")
        described = json.loads(self._ask("kms:DescribeKey", {"KeyId": key})).get("KeyMetadata", {})
        if not described:
            return self._on(key if key.startswith("arn:") else self._arn(key if "/" in key else f"key/{key}"))
        aliases = json.loads(self._ask("kms:ListAliases", {"KeyId": described["KeyId"]}))["Aliases"]
        return self._on(described["Arn"], context={"kms:ResourceAliases": [alias["AliasName"] for alias in aliases]})

    def _elasticfilesystem(self):
        named = re.search("fs-[0-9a-f]+", self._request.path)
        return self._on(self._arn(f"file-system/{named[0] if named else '*'}"))

    def _sqs(self):
        name = self._params.get("QueueName") or self._params.get("QueueUrl", "*").rpartition("/")[2]
        return self._on(self._arn(name))

    def _sns(self):
        return self._on(self._params.get("TopicArn", "*"))

    def _ecr(self):
        return self._on(self._arn(f"repository/{self._params.get('repositoryName', '*')}"))

    def _secretsmanager(self):
        name = self._params.get("SecretId", "*")
        return self._on(name if name.startswith("arn:") else self._arn(f"secret:{name}-Random"))

    def _ssm(self):
        for name in self._params.get("Names") or self._listed("Name") or [None]:
            if name is None:
                yield from self._on("*")
            else:
                arn = name if name.startswith("arn:") else self._arn(f"parameter/{name.removeprefix('/')}")
                if name.startswith("/aws/service/"):
                    arn = arn.replace(self._account, "", 1)
                yield from self._on(":".join(arn.split(":")[:6]))

    def _object(self, path):
        return f"arn:{self._partition}:s3:::{unquote(urlsplit(path).path).strip('/')}"

    def _s3(self):
        path = self._request.path
        yield from self._on(self._object(path), f"{self._action}Version" if "versionId=" in path else None)
        if self._action == "s3:PutObject":
            default = self._ask("s3:GetEncryptionConfiguration", path=f"/{path.split('/')[1]}?encryption")
            for key in _elements("KMSMasterKeyID", default):
                yield from self._on(key, "kms:GenerateDataKey")

    def _cloudformation(self):
        params = self._params
        stack, description = self._stack()
        if stack is None:
            return
        yield from self._on(stack)
        if "RoleARN" in params:
            yield from self._pass_role(params["RoleARN"], "cloudformation")
        if self._action == "cloudformation:DescribeStacks" and stack == "*":
            yield from self._on("*", "cloudformation:ListStacks")
        if self._action == "cloudformation:DetectStackDrift":
            yield from self._on(stack, "cloudformation:DetectStackResourceDrift")
            yield from self._on("*", "cloudformation:BatchDescribeTypeConfigurations")
        if "StackPolicyDuringUpdateBody" in params:
            yield from self._on(stack, "cloudformation:SetStackPolicy")
        if "TemplateURL" in params:
            path = _object_path(params["TemplateURL"])
            yield from self._on(self._object(path), "s3:GetObjectVersion" if "versionId=" in path else "s3:GetObject")
        if self._action in _DEPLOYMENTS:
            yield from self._tagging(stack, description)
            for name in sorted(set(_TRANSFORM.findall(self._template(stack)))):
                transform = f"arn:{self._partition}:cloudformation:{self._request.region}:aws:transform/{name}"
                yield from self._on(transform, "cloudformation:CreateChangeSet")

    def _stack(self):
        """Return the stack's ARN and description. A change set is authorised as its stack."""
        name = self._params.get("StackName")
        if not name and "ChangeSetName" in self._params:
            change_set = self._ask("cloudformation:DescribeChangeSet", {"ChangeSetName": self._params["ChangeSetName"]})
            name = next(iter(_elements("StackId", change_set)), None)
            if not name:
                # AWS finds that the change set is gone before it has a stack to check.
                return None, ""
        if not name:
            return "*", ""
        description = self._ask("cloudformation:DescribeStacks", {"StackName": name})
        missing = name if name.startswith("arn:") else self._arn(f"stack/{name}/*")
        return next(iter(_elements("StackId", description)), missing), description

    def _tagging(self, stack, description):
        sent = self._listed(r"Tags\.member\.\d+\.Key")
        if sent:
            yield from self._on(stack, "cloudformation:TagResource")
        if (sent or "Tags" in self._params) and set(_elements("Key", description)) - set(sent):
            yield from self._on(stack, "cloudformation:UntagResource")

    def _template(self, stack):
        if "TemplateURL" in self._params:
            return self._ask("s3:GetObject", path=_object_path(self._params["TemplateURL"]))
        previous = {"StackName": stack, "TemplateStage": "Original"}
        return self._params.get("TemplateBody") or self._ask("cloudformation:GetTemplate", previous)


def _elements(name, xml):
    return [unescape(text) for text in re.findall(f"<{name}>([^<]*)<", xml)]


def _object_path(url):
    parts = urlsplit(url)
    bucket = re.match(r"(.+)\.s3[.-]", parts.netloc)
    return (f"/{bucket[1]}" if bucket else "") + parts.path + (f"?{parts.query}" if parts.query else "")
