"""Find the ingress rules by which a deployment newly opens a security group to the internet."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..._values.text import group_titles
from ..._values.trees import walk
from ..template.resolve import as_mapping
from .differences import is_literal
from .edits import as_shown

_GROUP = "AWS::EC2::SecurityGroup"
_RULE = "AWS::EC2::SecurityGroupIngress"
_ALL_PROTOCOLS = "-1"
# The properties of those two that say who is let in.
INGRESS_PROPERTIES = (
    "SecurityGroupIngress",
    "CidrIp",
    "CidrIpv6",
    "IpProtocol",
    "FromPort",
    "ToPort",
    "GroupId",
    "GroupName",
)
_PROTOCOLS = {"6": "TCP", "17": "UDP", "1": "ICMP", "58": "ICMPV6", "ALL": _ALL_PROTOCOLS}
# By IP version. A network with a prefix this short belongs to no one owner.
_PUBLIC_PREFIX = {4: 8, 6: 16}

_Resources = Mapping[str, Mapping[str, Any]]


class _Rule(NamedTuple):
    """A rule that lets the internet in, or may. Each part is text, which can stand for a value that is not known."""

    group: str
    source: str
    protocol: str
    first_port: str
    last_port: str
    is_certain: bool
    # Whether the same text means the same network on both sides. An export cannot change while it is imported.
    has_fixed_source: bool

    def covers(self, other: _Rule) -> bool:
        if self == other:
            return True
        if not self.is_certain or (self.group, self.source) != (other.group, other.source):
            return False
        ports = (self.first_port, other.first_port, other.last_port, self.last_port)
        has_its_ports = all(map(str.isdecimal, ports)) and sorted(ports, key=int) == list(ports)
        return self.protocol == _ALL_PROTOCOLS or (self.protocol == other.protocol and has_its_ports)

    @property
    def traffic(self) -> str:
        if self.protocol == _ALL_PROTOCOLS:
            return "all ports"
        if self.protocol.startswith("ICMP") or not self.first_port:
            return f"protocol {self.protocol}"
        if self.first_port == self.last_port:
            return f"{self.protocol} port {self.first_port}"
        return f"{self.protocol} ports {self.first_port}-{self.last_port}"


def opened_ingress(old: _Resources, new: _Resources, imports: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Return what each resource opens, as in "opens TCP port 22 to 0.0.0.0/0". `imports` are the known exports."""
    had = [rule for _name, rule in _public_rules(old, imports) if rule.has_fixed_source]
    found: dict[str, list[_Rule]] = {}
    for name, rule in _public_rules(new, imports):
        if not any(earlier.covers(rule) for earlier in had):
            found.setdefault(name, []).append(rule)
    return {name: tuple(_sentences(rules)) for name, rules in found.items()}


def ingress_sources(resources: _Resources) -> Iterator[Any]:
    """Yield the network that each ingress rule lets in, as it is written."""
    return (_source(written) for _name, _group, written in _written_rules(resources))


def _sentences(rules: list[_Rule]) -> Iterator[str]:
    sources = group_titles((rule.source, (rule.traffic, rule.is_certain)) for rule in rules)
    alike = group_titles((traffic, (" and ".join(them), sure)) for (traffic, sure), them in sources.items())
    for (source, is_certain), traffic in alike.items():
        yield f"{'opens' if is_certain else 'may open'} {', '.join(traffic)} to {source}"


def _written_rules(resources: _Resources) -> Iterator[tuple[str, Any, Mapping[str, Any]]]:
    """Yield each rule that names a network, after its resource and its group. Both branches of an Fn::If count."""
    for name, body in resources.items():
        properties = as_mapping(body.get("Properties"))
        group: Any
        if body.get("Type") == _GROUP:
            group, rules = {"Ref": name}, properties.get("SecurityGroupIngress", properties.get("Fn::If"))
        elif body.get("Type") == _RULE:
            group, rules = properties.get("GroupId") or properties.get("GroupName"), properties
        else:
            continue
        yield from ((name, group, node) for node in walk(rules) if _source(as_mapping(node)))


def _source(rule: Mapping[str, Any]) -> Any:
    return rule.get("CidrIp") or rule.get("CidrIpv6")


def _public_rules(resources: _Resources, imports: Mapping[str, str]) -> Iterator[tuple[str, _Rule]]:
    for name, group, written in _written_rules(resources):
        source = _source(written)
        match source:
            case {"Fn::ImportValue": str(export)}:
                source = imports.get(export, source)
        if _may_be_public(source):
            body = resources[name]
            is_certain = is_literal(source) and "Condition" not in body and "Fn::If" not in str(body)
            is_fixed = is_literal(source) or "Fn::ImportValue" in as_mapping(source)
            protocol = as_shown(written.get("IpProtocol")).upper()
            first, last = (as_shown(written.get(key)) for key in ("FromPort", "ToPort"))
            group_name = as_shown(group).replace(".GroupId>", ">")
            yield (
                name,
                _Rule(
                    group_name, as_shown(source), _PROTOCOLS.get(protocol, protocol), first, last, is_certain, is_fixed
                ),
            )


def _may_be_public(source: Any) -> bool:
    match source:
        case {"Fn::GetAtt": [_vpc_or_subnet, "CidrBlock"]}:
            return False
    text = as_shown(source)
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        # Its size can be known even if its address is not.
        return not text.endswith(("/32", "/128"))
    is_private = network.is_private and network.prefixlen > 4
    return network.prefixlen <= _PUBLIC_PREFIX[network.version] and not is_private
