import json

from jsonschema import Draft202012Validator

from tests.report.ward import ESCAPES, PUMP, SCANNER, attacked_day
from tests.traffic import ATTACKER, SERVER
from wardwatch.incidents.json_report import json_report
from wardwatch.settings.outputs import Output
from wardwatch.site.keeping import Results, keep
from wardwatch.store.sensors import SensorHealth


def test_every_answer_fits_the_openapi_document(site, analyst, ids):
    keep(site, Results(health=SensorHealth("icu", "eth1", "watching", 1, 2, None, 10, 1.0, 0)))
    site.settings = site.settings.model_copy(update={"outputs": [Output(file="alerts.json", format="eve")]})
    analyst.post(f"/api/incidents/{ids['beacon']}/comments", json={"text": ESCAPES})
    analyst.post("/api/suppressions", json={"kind": "flood", "reason": "a drill"})
    document = analyst.get("/api/openapi.json").json()
    readable = {
        path: ways["get"]
        for path, ways in document["paths"].items()
        if "get" in ways and "upload" not in path
    }
    assert len(readable) == 13
    for path, operation in readable.items():
        for incident, device, status in (
            (ids["beacon"], PUMP.mac, 200),
            ("none", "none", 404 if "{" in path else 200),
        ):
            answer = analyst.get(path.format(incident_id=incident, device_id=device), params={"after": 0})
            assert (answer.status_code, answer.text.isascii(), bool(answer.json())) == (status, True, True), (
                path
            )
            schema = operation["responses"][str(status)]["content"]["application/json"]["schema"]
            Draft202012Validator(document | schema).validate(answer.json())


def test_an_upload_s_result_has_the_documented_fields_and_no_others(analyst, tmp_path):
    upload = analyst.post("/api/uploads", content=attacked_day().write(tmp_path / "day.pcap").read_bytes())
    result = analyst.get(f"/api/uploads/{upload.json()['id']}/result").json()
    document = analyst.get("/api/openapi.json").json()
    for schema in document["components"]["schemas"].values():
        schema["additionalProperties"] = False
    answer = document["paths"]["/api/uploads/{upload_id}/result"]["get"]["responses"]["200"]
    schema = answer["content"]["application/json"]["schema"]
    assert "$ref" in schema and result["incidents"] and result["devices"]
    Draft202012Validator(document | schema).validate(result)


def test_a_body_that_is_sent_as_a_form_is_told_so(analyst, ids):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = analyst.post(f"/api/incidents/{ids['scan']}/comments", content='{"text": "x"}', headers=form)
    assert answer.status_code == 415 and "Content-Type: application/json" in answer.json()["detail"]
    assert "not as a form" in analyst.post("/api/uploads", files={"capture": b""}).json()["detail"]


def test_incidents_and_devices_have_the_fields_of_a_scan(ward, analyst, ids):
    scanned = json.loads(json_report(**vars(ward[1])))
    incident = next(one for one in scanned["incidents"] if one["kind"] == "scan")
    assert incident.items() <= analyst.get(f"/api/incidents/{ids['scan']}").json().items()
    device = next(one for one in scanned["devices"] if one["mac"] == PUMP.mac)
    stored = analyst.get(f"/api/devices/{PUMP.address}").json()
    assert device.keys() == stored.keys() and stored["model"] == f"pump {ESCAPES}"


def test_a_program_can_follow_changes_and_undo_a_verdict(analyst, ids):
    start = analyst.get("/api/changes").json()
    decision = analyst.post(f"/api/incidents/{ids['scan']}/dismiss", json={"reason": "authorised"}).json()
    changes = analyst.get("/api/changes", params={"after": start["latest"]}).json()
    assert [(one["id"], one["status"]) for one in changes["incidents"]] == [(ids["scan"], "dismissed")]
    assert analyst.get("/api/changes", params={"after": changes["latest"]}).json()["incidents"] == []
    assert analyst.post(f"/api/decisions/{decision['number']}/undo").json()["undone_by"] == "analyst"
    assert analyst.get("/api/incidents?status=open&kind=scan").json()["total"] == 1
    assert analyst.post(f"/api/incidents/{ids['scan']}/confirm").json()["action"] == "confirm"


def test_a_suppression_counts_what_it_hides(analyst):
    analyst.post("/api/suppressions", json={"sources": [ATTACKER.address], "kind": "scan", "reason": "ours"})
    assert [one["hides"] for one in analyst.get("/api/suppressions").json()] == [1]


def test_an_edit_can_be_searched_for_and_taken_back(analyst):
    assert (
        analyst.put(f"/api/devices/{SCANNER.mac}", json={"location": "Basement"}).json()["location"]
        == "Basement"
    )
    assert [one["id"] for one in analyst.get("/api/devices?q=basement").json()["devices"]] == [SCANNER.mac]
    assert analyst.put(f"/api/devices/{SCANNER.mac}", json={}).json()["location"] is None


def test_bad_requests_are_refused_with_their_cause(analyst, ids):
    for method, path, body, status, cause in (
        ("GET", "/api/incidents?limit=501", None, 422, "limit"),
        ("GET", "/api/incidents?severity=grave", None, 422, "severity"),
        ("POST", "/api/decisions/99/undo", None, 404, "no decision 99"),
        ("POST", f"/api/incidents/{ids['scan']}/dismiss", {"reason": "boring"}, 422, "false-alarm"),
        ("POST", "/api/suppressions", {"reason": "all"}, 400, "needs a scope"),
        ("POST", "/api/suppressions", {"reason": "x", "sources": ["ward"]}, 400, "not an IP address"),
        # Left out, a misspelt part would make the suppression wider than was meant.
        ("POST", "/api/suppressions", {"reason": "x", "kind": "scan", "source": ["10.0.0.1"]}, 422, "source"),
        ("PUT", f"/api/devices/{SERVER.mac}", {"criticality": "vital"}, 422, "criticality"),
    ):
        answer = analyst.request(method, path, json=body)
        assert (answer.status_code, cause in answer.text) == (status, True), (path, answer.text)
