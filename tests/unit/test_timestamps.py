"""The quick way to parse a time gives what botocore's gives."""

import botocore.utils
import pytest
from ansible_collections.steady.aws.plugins.module_utils._aws.sdk import _parse_timestamp


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-04T05:06:07Z",
        "2026-03-04T05:06:07.123Z",
        "2026-03-04T05:06:07.12Z",
        "2026-03-04T05:06:07+02:00",
        "Wed, 04 Mar 2026 05:06:07 GMT",
        1772600767.5,
    ],
)
def test_each_form_that_aws_sends(value):
    assert _parse_timestamp(value) == botocore.utils.parse_timestamp(value)
