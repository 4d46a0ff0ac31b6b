OLD = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:Get*", "Resource": "arn:aws:s3:::a/*"}]}
OVER_TLS = {"Action": "{{ action_name }}", "Condition": {"Bool": {"aws:SecureTransport": True}}}
VARIABLES = {
    "action_name": "s3:PutObject",
    "old": OLD,
    "new": {**OLD, "Statement": [*OLD["Statement"], {**OLD["Statement"][0], **OVER_TLS}]},
}


def test_the_filter_and_the_test_take_templated_policies(playbook):
    claims = [
        "new is steady.aws.allowing(action_name, 'arn:aws:s3:::a/b', {'aws:SecureTransport': true})",
        "new | to_json is not steady.aws.allowing(action_name, resource='arn:aws:s3:::a/b')",
    ]
    tasks = [{"debug": {"msg": "{{ old | steady.aws.access_change(new) }}"}}, {"assert": {"that": claims}}]
    change = playbook(tasks, vars=VARIABLES).results[0]["msg"]
    assert change["verdict"] == "wider"
    assert [entry["actions"] for entry in change["gained"]] == [["s3:PutObject"]]


def test_a_request_with_a_wildcard_is_a_clear_error(playbook):
    outcome = playbook([{"assert": {"that": "old is steady.aws.allowing('s3:*')"}}], vars=VARIABLES, fails=True)
    assert "'s3:*' is not one action" in outcome.output
