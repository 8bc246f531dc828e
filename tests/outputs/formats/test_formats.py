import json
from datetime import datetime
from typing import get_args

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from jsonschema import ValidationError

from tests.outputs.examples import FORGERY, HEARTBEAT, PUMP_MAC, alert
from tests.outputs.schemas import valid_cef, valid_fhir, valid_ocsf
from wardwatch.detectors.finding import Severity, Technique
from wardwatch.outputs.formats.registry import FORMATS
from wardwatch.outputs.records import sample_alert
from wardwatch.pipeline import scan
from wardwatch.settings.outputs import Output

READERS = {"eve": json.loads, "ocsf": valid_ocsf, "cef": valid_cef, "fhir": valid_fhir}
MANY_IPV6 = [f"2001:db8:aaaa:bbbb:cccc:dddd:eeee:{number:04x}" for number in range(0x1000, 0x1014)]


def read(name, record, max_bytes=None):
    (line,) = FORMATS[name].line(record, max_bytes).decode().splitlines()
    assert line.isprintable()
    return READERS[name](line)


def test_our_own_eve_records_are_not_read_back_as_suricatas_alerts(tmp_path):
    (tmp_path / "eve.json").write_bytes(FORMATS["eve"].line(alert()) + b"\n")
    result = scan(tmp_path)
    assert (result.incidents, result.summary.skipped) == ([], {"other_record": 1})


def test_the_settings_offer_each_format():
    assert list(get_args(Output.model_fields["format"].annotation)) == list(FORMATS) == list(READERS)


@pytest.mark.parametrize("name", FORMATS)
def test_every_kind_of_record_is_valid_and_carries_its_id(name):
    records = [
        HEARTBEAT,
        sample_alert("main", "sensor-1"),
        alert(sources=[], targets=[], technique=None, evidence={}, advice="", wireshark_filter=""),
        alert(
            sources=MANY_IPV6, targets=MANY_IPV6, technique=Technique("T1046", "Network Service Discovery")
        ),
        *(alert(severity=severity) for severity in Severity),
        *(
            alert(review={"status": status, "reason": "authorised", "is_update": True})
            for status in ("open", "confirmed", "dismissed", "suppressed")
        ),
    ]
    for record in records:
        assert record.id in str(read(name, record))


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [("ocsf", '"severity_id":3', '"severity_id":7'), ("fhir", '"outcome":"12"', '"outcome":"13"')],
)
def test_the_schemas_do_refuse_a_wrong_record(name, right, wrong):
    with pytest.raises(ValidationError):
        READERS[name](FORMATS[name].line(alert()).decode().replace(right, wrong))


def test_eve_has_the_fields_of_a_suricata_alert():
    event = read("eve", alert())
    assert datetime.strptime(event["timestamp"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp() == 1_767_571_201.5
    assert (event["event_type"], event["src_ip"], event["dest_ip"]) == ("alert", "10.0.0.66", "10.0.0.20")
    assert (event["alert"]["action"], event["alert"]["severity"]) == ("allowed", 2)
    assert event["wardwatch"]["targets"][0]["name"] == "Pump 7"
    others = [read("eve", one)["alert"]["signature_id"] for one in (alert(2), alert(detector="other"))]
    assert others[0] == event["alert"]["signature_id"] != others[1]


def test_ocsf_tells_a_finding_from_its_opening_to_its_dismissal():
    reviews = {}, {"is_update": True, "status": "confirmed"}, {"is_update": True, "status": "dismissed"}
    events = [read("ocsf", alert(review=review)) for review in reviews]
    assert [(one["type_uid"], one["status_id"]) for one in events] == [(200401, 1), (200402, 2), (200403, 3)]
    assert (events[0]["time"], events[0]["severity_id"]) == (1_767_571_201_500, 3)
    assert events[0]["finding_info"]["attacks"] == [
        {
            "technique": {"uid": "T1110", "name": "Brute Force"},
            "sub_technique": {"uid": "T1110.001", "name": "Password Guessing"},
        }
    ]
    assert events[0]["evidences"][0]["dst_endpoint"] == {"ip": "10.0.0.20", "mac": PUMP_MAC, "name": "Pump 7"}
    assert read("ocsf", HEARTBEAT)["class_uid"] == 0


def test_cef_names_the_hosts_and_escapes_a_name():
    line = FORMATS["cef"].line(alert(name="a=b\\c é")).decode()
    assert r" dhost=a\=b\\c é " in line
    header, values = valid_cef(line)
    assert header[4:] == ["password-guessing", "Wardwatch brute-force: password-guessing", "5"]
    assert (values["src"], values["dmac"], values["start"]) == ("10.0.0.66", PUMP_MAC, "1767571200000")
    assert read("cef", alert(sources=["2001:db8::1"]))[1]["c6a2"] == "2001:db8::1"


def test_fhir_is_a_dicom_security_alert():
    event = read("fhir", alert())
    assert (event["type"]["code"], event["action"], event["outcome"]) == ("110113", "E", "12")
    roles = {one["type"]["coding"][0]["code"]: one["network"]["address"] for one in event["agent"][1:]}
    assert roles == {"110153": "10.0.0.66", "110152": "10.0.0.20"}
    assert event["period"] == {"start": "2026-01-05T00:00:00.000000Z", "end": "2026-01-05T00:00:01.500000Z"}


def shape(document):
    if isinstance(document, dict):
        return {key: shape(value) for key, value in document.items()}
    return list(map(shape, document)) if isinstance(document, list | tuple) else type(document)


def named(text):
    review = {"sensor": text, "network": text}
    return alert(name=text, summary=text, advice=text, evidence={"name": text}, review=review)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([*'\\|= \n\r"', "src=", "\ud800"]) | st.characters(), min_size=1).map("".join)
)
@example(FORGERY)
@example("=\\" * 2000)
def test_no_name_can_add_a_record_or_a_field(name, text):
    assert shape(read(name, named(text))) == shape(read(name, named("plain")))
    assert name != "cef" or FORMATS[name].line(named(text)).count(b"|") == 7


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("text", ["x", "\U0001f600", "\x00"])
def test_a_record_that_is_too_long_loses_detail_and_stays_valid(name, text):
    long = text * 5000
    hosts = {"sources": MANY_IPV6, "targets": ["10.0.0.20", *MANY_IPV6]}
    record = alert(name=long, summary=long, advice=long, evidence={"name": long}, **hosts)
    assert len(FORMATS[name].line(record, 1900)) <= 1900
    assert all(kept in str(read(name, record, 1900)) for kept in (record.id, MANY_IPV6[0], "10.0.0.20"))
