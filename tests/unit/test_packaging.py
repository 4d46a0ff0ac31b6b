import json
import os
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.packaging import archives
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.packaging.package import (
    ContentsNeededError,
    package,
    require_contents,
)
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.packaging.project import Project
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.model import Template
from ansible_collections.steady.aws.plugins.module_utils._values.errors import TaskError


def resource(kind, **properties):
    return {"Resources": {"It": {"Type": f"AWS::{kind}", "Properties": properties}}}


def function(code="src"):
    return resource("Lambda::Function", Code=code)


def parent(*children):
    stacks = [resource("CloudFormation::Stack", TemplateURL=child)["Resources"]["It"] for child in children]
    return {"Resources": {f"Child{index}": stack for index, stack in enumerate(stacks)}}


@pytest.fixture
def home(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def write(home):
    def write(name, content="content", mode=0o644):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        path.chmod(mode)
        return path

    return write


@pytest.fixture
def project(tmp_path, write):
    return lambda template: Project(write("root.yml", template), tmp_path)


@pytest.fixture
def pack(project):
    def pack(template, contents=True):
        found = project(template)
        files = found.files(found.keys if contents else ())
        return package(Template(found.text), files, "bucket", "https://bucket.example/{}".format)

    return pack


def properties(template, name="It"):
    return json.loads(template.text)["Resources"][name]["Properties"]


def content_of(artifact):
    return artifact.template.text.encode() if artifact.template else Path(artifact.path).read_bytes()


def modes(artifact):
    with zipfile.ZipFile(artifact.path) as archive:
        return {entry.filename: entry.external_attr >> 16 & 0o777 for entry in archive.infolist()}


URI, PLAIN, LAMBDA = None, ("Bucket", "Key"), ("S3Bucket", "S3Key")


@pytest.mark.parametrize(
    ("kind", "route", "fields", "zipped"),
    [
        ("ApiGateway::RestApi", "BodyS3Location", PLAIN, False),
        ("ApiGatewayV2::Api", "BodyS3Location", PLAIN, False),
        ("AppSync::FunctionConfiguration", "RequestMappingTemplateS3Location", URI, False),
        ("AppSync::GraphQLSchema", "DefinitionS3Location", URI, False),
        ("AppSync::Resolver", "ResponseMappingTemplateS3Location", URI, False),
        ("AppSync::Resolver", "CodeS3Location", URI, False),
        ("CodeCommit::Repository", "Code.S3", PLAIN, False),
        ("ElasticBeanstalk::ApplicationVersion", "SourceBundle", LAMBDA, False),
        ("Glue::Job", "Command.ScriptLocation", URI, False),
        ("Lambda::Function", "Code", LAMBDA, True),
        ("Lambda::LayerVersion", "Content", LAMBDA, True),
        ("Serverless::Api", "DefinitionUri", URI, False),
        ("Serverless::Function", "CodeUri", URI, True),
        ("Serverless::HttpApi", "DefinitionUri", URI, False),
        ("Serverless::LayerVersion", "ContentUri", URI, True),
        ("Serverless::StateMachine", "DefinitionUri", URI, False),
        ("StepFunctions::StateMachine", "DefinitionS3Location", PLAIN, False),
    ],
)
def test_each_property_gets_its_own_form(write, pack, kind, route, fields, zipped):
    def nested(value):
        for step in reversed(route.split(".")):
            value = {step: value}
        return value

    write("thing.py")
    packed = pack(resource(kind, **nested("thing.py")))
    (artifact,) = packed.artifacts
    wanted = dict(zip(fields, ("bucket", artifact.key), strict=True)) if fields else f"s3://bucket/{artifact.key}"
    assert properties(packed.template) == nested(wanted)
    assert artifact.key.endswith(".zip" if zipped else ".py")
    assert list(modes(artifact)) == ["thing.py"] if zipped else content_of(artifact) == b"content"


@pytest.mark.parametrize(
    "text",
    [
        "Resources: {}\nGlobals: {Function: {CodeUri: thing}}",
        "Resources: {}\nMetadata: {AWS::ServerlessRepo::Application: {ReadmeUrl: thing, LicenseUrl: thing}}",
        "Resources: {Fn::Transform: {Name: AWS::Include, Parameters: {Location: thing}}}",
        "Resources: {A: {Properties: {B: [!Transform {Name: AWS::Include, Parameters: {Location: thing}}]}}}",
        "Resources: {}\nTransform: [{Name: AWS::Include, Parameters: {Location: thing}}]",
        "Resources: {Fn::ForEach::A: [N, [a], {'F${N}': {Type: AWS::Serverless::Function, Properties: {CodeUri: thing}}}]}",  # noqa: E501
    ],
)
def test_paths_outside_plain_resources(write, pack, text):
    write("thing")
    packed = pack(text)
    assert "thing" not in packed.template.text
    assert f"s3://bucket/{packed.artifacts[0].key}" in packed.template.text


@pytest.mark.parametrize(
    "template",
    [
        function({"ZipFile": "code"}),
        resource("Serverless::Function", CodeUri="s3://elsewhere/code.zip"),
        resource("Serverless::Function", CodeUri="{{resolve:ssm:/code}}"),
        resource("Serverless::Function", InlineCode="code"),
        resource("Custom::Thing", Code="src"),
        parent("https://bucket.example/child.yml", {"Fn::Sub": "${Base}/child.yml"}),
    ],
)
def test_a_template_without_local_paths_is_passed_on_as_it_is(project, template):
    text = f"# A comment\r\n{json.dumps(template)}\r\n"
    assert project(text).text == text
    assert project(text).files() == {}


def test_an_s3_uri_becomes_the_mapping_that_the_property_takes(project, pack):
    template = function("s3://elsewhere/a/code.zip?versionId=7")
    wanted = {"S3Bucket": "elsewhere", "S3Key": "a/code.zip", "S3ObjectVersion": "7"}
    assert properties(pack(template).template)["Code"] == wanted
    assert project(template).first_path is None


def test_paths_are_relative_to_the_template_that_names_them(write, pack):
    write("a/b/src/main.py")
    write("a/b/leaf.yml", function())
    write("a/middle.yml", resource("Serverless::Application", Location="b/leaf.yml"))
    write("plain.yml", "# Dropped\r\nResources: {}\r\n")
    packed = pack(parent("a/middle.yml", "./a/../a/b/leaf.yml", "plain.yml"))
    assert [artifact.name for artifact in packed.artifacts] == ["a/b/src", "a/b/leaf.yml", "a/middle.yml", "plain.yml"]
    code, leaf, middle, untouched = packed.artifacts
    assert properties(leaf.template)["Code"]["S3Key"] == code.key
    assert properties(middle.template)["Location"] == f"https://bucket.example/{leaf.key}"
    assert properties(packed.template, "Child0")["TemplateURL"] == f"https://bucket.example/{middle.key}"
    assert content_of(untouched) == b'{"Resources": {}}'


@pytest.mark.parametrize("number", ["1.10", "1.0e+3", "12345678901234567890123", "0x1F", ".5", "1_000"])
def test_rewriting_changes_nothing_but_the_path(write, pack, number):
    write("src/main.py")
    text = f"""
Resources:
  It: {{Type: AWS::Lambda::Function, Properties: {{Code: src}}}}
Outputs:
  Odd: [{number}, "012", "true", yes, ~, 2010-09-09, "\\U0001F600 \\u2028 \\x85 \\x7f é \\n", !GetAtt A.B.C]
"""
    rewritten = pack(text).template
    assert rewritten.tree["Outputs"] == Template(text).tree["Outputs"]
    assert f"[{number}, " in rewritten.text


def test_a_fresh_checkout_gives_the_same_archive(write, pack):
    for name in ("a.py", "lib/b.py", "z.py"):
        write(f"old/{name}", name)
    write("old/run", mode=0o755)
    write("new/run", mode=0o700)
    for name in ("z.py", "lib/b.py", "a.py"):
        os.utime(write(f"new/{name}", name, 0o600), (1, 1))
    for litter in (".git/index", "lib/__pycache__/b.pyc", ".DS_Store"):
        write(f"new/{litter}")
    (old,) = pack(function("old")).artifacts
    before = content_of(old)
    (new,) = pack(function("new")).artifacts
    assert new.key == old.key
    assert content_of(new) == before
    assert modes(new) == {"a.py": 0o644, "lib/b.py": 0o644, "run": 0o755, "z.py": 0o644}


@pytest.mark.parametrize(
    "edit",
    [lambda path: path.write_text("other"), lambda path: path.chmod(0o755), lambda path: path.rename(f"{path}2")],
    ids=["content", "mode", "name"],
)
def test_an_edit_reaches_the_first_template(write, pack, edit):
    source = write("src/main.py")
    write("child.yml", function())
    before = pack(parent("child.yml")).template.text
    edit(source)
    assert pack(parent("child.yml")).template.text != before


def test_links_are_followed(home, write, pack):
    write("shared/tool", mode=0o755)
    write("src/main.py")
    (home / "src/lib").symlink_to("../shared")
    (home / "src/alias.py").symlink_to("main.py")
    assert modes(pack(function()).artifacts[0]) == {"alias.py": 0o644, "lib/tool": 0o755, "main.py": 0o644}


def test_an_archive_is_not_archived_again(home, pack):
    home.mkdir()
    with zipfile.ZipFile(home / "code.jar", "w") as archive:
        archive.writestr("Main.class", "")
    assert content_of(pack(function("code.jar")).artifacts[0]) == (home / "code.jar").read_bytes()


def test_nothing_is_built_until_it_is_asked_for(tmp_path, write, pack):
    write("src/main.py")
    write("child.yml", function())
    artifacts = pack(parent("child.yml"), contents=False).artifacts
    assert not list(tmp_path.glob("*.zip"))
    with pytest.raises(ContentsNeededError) as caught:
        require_contents(artifacts)
    assert caught.value.result()["contents_needed"] == [artifacts[0].key]


def test_a_key_never_gets_other_content(write, project):
    write("src/main.py")
    found = project(function())
    write("src/main.py", "edited meanwhile")
    with pytest.raises(TaskError, match="src changed while it was being packaged"):
        found.files(found.keys)


def test_large_files_are_streamed(write, pack):
    os.truncate(write("src/large"), 32 << 20)
    tracemalloc.start()
    pack(function())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


@pytest.mark.parametrize(
    ("arrange", "message"),
    [
        (lambda src: (src / "main.py").unlink(), "holds no file"),
        (lambda src: (src / "link").symlink_to("nowhere"), "holds the broken link link"),
        (lambda src: (src / "link").symlink_to("link"), "holds the broken link link"),
        (lambda src: (src / "link").symlink_to("."), "holds the link link, which leads back"),
        (lambda src: os.mkfifo(src / "pipe"), "holds pipe, which is neither"),
        (lambda src: (src / "a\nb").touch(), "holds .* whose name is not printable"),
        (lambda src: os.truncate(src / "main.py", archives.MAX_BYTES + 1), "is larger than 500 MB"),
        (lambda src: [(src / name).mkdir() for name in "abc"], "holds more than 3 files"),
    ],
)
def test_a_directory_that_cannot_be_archived_is_refused(monkeypatch, write, project, arrange, message):
    monkeypatch.setattr(archives, "MAX_ENTRIES", 3)
    arrange(write("src/main.py").parent)
    with pytest.raises(TaskError, match=f"'src', which It.Code in root.yml names, {message}"):
        project(function())


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (function("missing"), "'missing', which It.Code in root.yml names, is not in /"),
        (function(""), "is not in /"),
        (function("a\0b"), "is not in /"),
        (function("pointer.zip"), "is not the zip file"),
        (parent("sub"), "is not a file"),
        (parent("root.yml"), "includes itself: root.yml > root.yml"),
        (parent("sub/loop.yml"), "includes itself: root.yml > sub/loop.yml > root.yml"),
        (parent("sub/lost.yml"), "'src', which It.Code in sub/lost.yml names, is not in /"),
        (parent("pointer.zip"), "'pointer.zip', which Child0.TemplateURL in root.yml names, is not valid. .*Resources"),
        (parent("latin.yml"), "'latin.yml', .* cannot be read as UTF-8"),
        (parent("large.yml"), "'large.yml', .* is larger than 1 MB"),
    ],
)
def test_a_bad_path_is_refused_by_name(home, write, project, template, message):
    write("pointer.zip")
    write("sub/loop.yml", parent("../root.yml"))
    write("sub/lost.yml", function())
    write("large.yml", "#" * (1 << 20) + "\nResources: {}")
    (home / "latin.yml").write_bytes("Resources: {} # é".encode("cp1252"))
    with pytest.raises(TaskError, match=message):
        project(template)


def packed_resources(pack, template):
    return json.loads(pack(template).template.text)["Resources"]


def test_a_graphql_api_has_its_schema_functions_and_resolvers_packaged(write, pack):
    for name in ("schema.graphql", "get.js", "query.js"):
        write(name, name)
    code = {"Functions": {"get": {"CodeUri": "get.js"}}, "Resolvers": {"Query": {"post": {"CodeUri": "query.js"}}}}
    packed = pack(resource("Serverless::GraphQLApi", SchemaUri="schema.graphql", **code))
    assert {artifact.name for artifact in packed.artifacts} == {"schema.graphql", "get.js", "query.js"}
    assert packed.template.text.count('"s3://bucket/') == 3


def test_both_arms_of_a_condition_are_packaged(write, pack):
    write("a/code.py", "a")
    write("job.py")
    template = resource("Lambda::Function", Code={"Fn::If": ["C", "a", {"Fn::If": ["D", {"ZipFile": "x"}, "a"]}]})
    _condition, first, second = properties(pack(template).template)["Code"]["Fn::If"]
    assert first["S3Bucket"] == "bucket"
    assert second["Fn::If"][1:] == [{"ZipFile": "x"}, first]

    job = resource("Glue::Job", Command={"Fn::If": ["C", {"ScriptLocation": "job.py"}, {"Ref": "AWS::NoValue"}]})
    assert properties(pack(job).template)["Command"]["Fn::If"][1]["ScriptLocation"].startswith("s3://bucket/")


def looping(path, collection="[one, two]"):
    return f"""
        Parameters: {{Jobs: {{Type: CommaDelimitedList, Default: "one,two"}}, Other: {{Type: CommaDelimitedList}}}}
        Mappings: {{Lists: {{Jobs: {{All: [one, two]}}}}}}
        Resources:
          Fn::ForEach::Jobs:
            - Job
            - {collection}
            - F${{Job}}:
                Type: AWS::Serverless::Function
                Properties:
                  CodeUri: {path}
    """


@pytest.mark.parametrize("path", ["jobs/${Job}", "jobs/&{Job}", "!Sub jobs/${Job}", "!Join [/, [jobs, !Ref Job]]"])
@pytest.mark.parametrize("collection", ["[one, two]", "!Ref Jobs", "!FindInMap [Lists, Jobs, All]"])
def test_a_loop_with_its_variable_in_a_path_becomes_one_loop_for_each_item(write, pack, path, collection):
    write("jobs/one/code.py", "1")
    write("jobs/two/code.py", "2")
    packed = pack(looping(path, collection))
    keys = {artifact.name: artifact.key for artifact in packed.artifacts}
    loops = json.loads(packed.template.text)["Resources"].values()
    assert [(items, body["F${Job}"]["Properties"]["CodeUri"]) for _variable, items, body in loops] == [
        ([job], f"s3://bucket/{keys[f'jobs/{job}']}") for job in ("one", "two")
    ]


def test_nested_loops_keep_distinct_names(write, pack):
    for name in ("ax", "ay", "bx", "by"):
        write(f"{name}/code.py", name)
    inner = {"Fn::ForEach::In": ["B", ["x", "y"], {"F${A}${B}": function("${A}${B}")["Resources"]["It"]}]}
    packed = pack({"Resources": {"Fn::ForEach::Out": ["A", ["a", "b"], inner]}})
    outer = json.loads(packed.template.text)["Resources"]
    assert len({*outer, *(name for loop in outer.values() for name in loop[2])}) == 6
    assert {artifact.name for artifact in packed.artifacts} == {"ax", "ay", "bx", "by"}


def test_a_loop_follows_the_tasks_parameter_and_is_refused_without_one(tmp_path, write):
    write("jobs/three/code.py")
    root = write("root.yml", looping("jobs/${Job}", "!Ref Other"))
    assert len(Project(root, tmp_path, parameters={"Other": ["three"]}).keys) == 1
    for parameters in ({}, {"Other": {"use_previous_value": True}}, {"Other": "known-after-apply"}):
        with pytest.raises(TaskError, match="has a variable whose values are not known"):
            Project(root, tmp_path, parameters=parameters)


ANCHORED = """
    Resources:
      First: &function
        Type: AWS::Lambda::Function
        Properties: &properties {Code: CODE, Timeout: 3, MemorySize: 128}
      Same: *function
      Other:
        <<: *function
        Properties: {Timeout: 9, <<: [{MemorySize: 512}, *properties], "<<": quoted}
"""


def test_anchors_are_unrolled_only_where_the_template_is_rewritten(write, project, pack):
    write("src/code.py")
    resources = packed_resources(pack, ANCHORED.replace("CODE", "src"))
    assert resources["Same"] == resources["First"]
    code = resources["First"]["Properties"]["Code"]
    assert resources["Other"]["Properties"] == {"Code": code, "Timeout": 9, "MemorySize": 512, "<<": "quoted"}

    without_paths = ANCHORED.replace("CODE", "{ZipFile: x}")
    with pytest.raises(TaskError, match="CloudFormation takes no YAML aliases"):
        Template(project(without_paths).text)
    write("child.yml", without_paths)
    assert len(json.loads(pack(parent("child.yml")).artifacts[0].template.text)["Resources"]) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Resources: &self {A: *self}", "an alias of no anchor"),
        ("Resources: {<<: text}", "merges in what is no mapping"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "more than 1 MB"),
    ],
)
def test_aliases_that_cannot_be_unrolled_are_refused(project, text, cause):
    with pytest.raises(TaskError, match=cause):
        project(text)
