"""A device's role from what it calls itself, where its traffic has not shown one."""

import re
from dataclasses import replace

from wardwatch.devices.device import Device, Fact, capped_facts
from wardwatch.devices.makers import is_made_up

MASK = "(personal name hidden)"

_PERSONAL_NAMES = (
    r"iphone|ipad|ipod|macbook|imac|\bmbp\b|apple.?watch|android|galaxy|pixel|redmi|oneplus|huawei|thinkpad|surface"
    r"|laptop|notebook|phone\b|tablet|['\u2019]s\b|s-(pc|air|mac)"
)
_HINTS = {
    "pump": {"model host-name": r"infus|pump|alaris|perfusor|sigma.?spectrum|\bplum\b|agilia"},
    "ventilator": {"model host-name": r"ventilat|servo-[inu]|\bevita\b"},
    "monitor": {"model host-name vendor-class": r"intellivue|carescape|benevision|patient.?monitor|dinamap"},
    "printer": {"service": r"^_(ipps?|printer|pdl-datastream)\.|printer|printdevice"},
    "workstation": {"vendor-class": r"^MSFT 5"},
    "personal": {
        "host-name model": _PERSONAL_NAMES,
        "vendor-class": r"^android-dhcp|^HUAWEI:android|^AAPLBSDPC",
        "service": r"^_(companion-link|apple-mobdev2|rdlink|remotepairing|nearbypresence)\.",
    },
}
_PATTERNS = [
    (role, name, re.compile(pattern, re.IGNORECASE))
    for role, hints in _HINTS.items()
    for names, pattern in hints.items()
    for name in names.split()
]
_MAKERS_OF_PHONES = re.compile(
    "apple|samsung|google|huawei|xiaomi|oneplus|oppo|motorola|intel corporate", re.IGNORECASE
)


def with_role(device: Device) -> Device:
    """Adds the roles that its facts hint at, and hides the name that a person gave their own phone or laptop."""
    hinted = [
        replace(fact, name="role", value=role, source=f"{fact.source} {fact.name}")
        for fact in device.facts
        for role, name, pattern in _PATTERNS
        if name == fact.name and fact.value != MASK and pattern.search(fact.value)
    ]
    device = replace(device, facts=[*device.facts, *hinted])
    facts = [replace(fact, value=MASK) if _is_private(fact, device) else fact for fact in device.facts]
    return replace(device, facts=capped_facts(facts))


def _is_private(fact: Fact, device: Device) -> bool:
    if fact.name != "host-name":
        return False
    if "personal" in device.values("role"):
        return True
    if device.role == "workstation":  # a hospital numbers its own computers
        return not any(map(str.isdigit, fact.value))
    unlike_equipment = is_made_up(device.mac) if device.mac else False
    return device.role is None and (unlike_equipment or bool(_MAKERS_OF_PHONES.match(device.maker or "")))
