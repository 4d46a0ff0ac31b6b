"""What holds a resource policy: how to make one, and how to read its policy behind the collection's back."""

import json
from typing import NamedTuple

from tests.support import (
    ACCOUNT,
    create_bucket,
    create_file_system,
    create_key,
    create_queue,
    create_repository,
    create_secret,
    create_topic,
)


class Holder(NamedTuple):
    module: str
    option: str
    # Makes one with this name, and returns its ARN or id.
    create: object
    # Returns its policy's text.
    read: object

    def statements(self, aws, name):
        stored = json.loads(self.read(aws, name) or "{}").get("Statement", [])
        return [
            one for one in stored if one.get("Sid") not in ("__default_statement_ID", "Enable IAM User Permissions")
        ]


def attempt(call, **params):
    try:
        return call(**params)
    except call.__self__.exceptions.ClientError:
        return {}


def _queue_policy(aws, name):
    url = aws("sqs").get_queue_url(QueueName=name)["QueueUrl"]
    return aws("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["Policy"]).get("Attributes", {}).get("Policy")


def _topic_policy(aws, name):
    return aws("sns").get_topic_attributes(TopicArn=f"arn:aws:sns:us-east-1:{ACCOUNT}:{name}")["Attributes"]["Policy"]


NAMED = {
    "bucket": Holder(
        "s3_bucket_policy",
        "bucket",
        create_bucket,
        lambda aws, name: attempt(aws("s3").get_bucket_policy, Bucket=name).get("Policy"),
    ),
    "queue": Holder("sqs_queue_policy", "queue", create_queue, _queue_policy),
    "topic": Holder("sns_topic_policy", "topic", create_topic, _topic_policy),
    "repository": Holder(
        "ecr_repository_policy",
        "repository",
        create_repository,
        lambda aws, name: attempt(aws("ecr").get_repository_policy, repositoryName=name).get("policyText"),
    ),
    "secret": Holder(
        "secretsmanager_secret_policy",
        "secret",
        create_secret,
        lambda aws, name: aws("secretsmanager").get_resource_policy(SecretId=name).get("ResourcePolicy"),
    ),
}
BY_ID = {
    "key": Holder(
        "kms_key_policy",
        "key_id",
        lambda aws, name: create_key(aws)["KeyId"],
        lambda aws, key: aws("kms").get_key_policy(KeyId=key, PolicyName="default")["Policy"],
    ),
    "file system": Holder(
        "efs_file_system_policy",
        "file_system_id",
        lambda aws, name: create_file_system(aws),
        lambda aws, name: attempt(aws("efs").describe_file_system_policy, FileSystemId=name).get("Policy"),
    ),
}
