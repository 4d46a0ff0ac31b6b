import functools
import json

import pytest


@pytest.fixture
def stack(run):
    return functools.partial(run, "cloudformation_stack", stack_name="app")


@pytest.fixture
def upload(aws):
    aws("s3").create_bucket(Bucket="templates")

    def upload(key, body):
        aws("s3").put_object(Bucket="templates", Key=key, Body=json.dumps(body).encode())
        return f"https://templates.s3.us-east-1.amazonaws.com/{key}"

    return upload


@pytest.fixture
def change_sets(aws):
    return lambda: [
        item["ChangeSetName"] for item in aws("cloudformation").list_change_sets(StackName="app")["Summaries"]
    ]
