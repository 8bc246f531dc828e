"""Learns a site from its ordinary traffic."""

import secrets
from dataclasses import dataclass, replace

import polars as pl

from wardwatch.addresses import address_text, within
from wardwatch.baseline.baseline import learn_baseline
from wardwatch.baseline.detector import BaselineDetector
from wardwatch.baseline.explained import is_explained
from wardwatch.baseline.habits import with_parties
from wardwatch.baseline.hours import RELATION, Hours
from wardwatch.baseline.roster import device_key, roster_of
from wardwatch.capture.timeline import Inputs, Progress
from wardwatch.devices.device import Device
from wardwatch.errors import InputError
from wardwatch.flows.source import Source
from wardwatch.flows.summary import Summary
from wardwatch.flows.traffic import Traffic
from wardwatch.incidents.incident import Incident
from wardwatch.learning.methods import DEFAULT_METHOD, make_estimator
from wardwatch.site.ensemble import FEWEST_FLOWS, train_site_model
from wardwatch.site.folder import Site
from wardwatch.site.learned import History, save_learned
from wardwatch.site.model_log import note_learning
from wardwatch.site.ordinary_flows import OrdinaryFlows, ends_of
from wardwatch.site.review import Review
from wardwatch.site.scanning import scan_and_keep
from wardwatch.store.audit import record_event
from wardwatch.store.incidents import CONFIRMED, FALSE_ALARM, OPEN, REPEATS_FALSE_ALARM, SUPERSEDED

NO_MODEL = "none"
_HOURS_OF_A_SERVICE = 3
MAX_HOUR_ROWS = 3_000_000  # about three weeks of a thousand devices; the latest stay


@dataclass(frozen=True)
class Learning:
    summary: Summary
    devices: int
    device_hours: int
    left_out: list[Incident]
    accepted: list[Incident]  # open alarms of the earlier baseline, whose traffic is now usual
    scanner_hours_left_out: int
    outside_peers: dict[str, list[str]]  # each domain or address, with the ids of the devices that use it
    method: str | None
    model_flows: int
    threshold: float


class Lesson:
    """Collects the hours and flows to learn from."""

    def __init__(self, site: Site, earlier: History | None) -> None:
        self._hours, self._parts = Hours(site.settings), [earlier.hours] if earlier else []
        self.flows = OrdinaryFlows(earlier.flows if earlier else None)

    def advance(self, traffic: Traffic) -> None:
        self.flows.add(traffic.metered.closed)
        if (hours := self._hours.advance(traffic)) is not None:
            self._parts.append(hours)
            if sum(map(len, self._parts)) > MAX_HOUR_ROWS * 3 // 2:
                self._parts = [pl.concat(self._parts).top_k(MAX_HOUR_ROWS, by="last")]

    def hours(self) -> pl.DataFrame:
        hours = _each_once([*self._parts, self._hours.unfinished()])
        # A name that was used once may tell of one person. A service's name recurs.
        recurs = pl.col("hour").n_unique().over("host_name") >= _HOURS_OF_A_SERVICE
        return hours.with_columns(pl.when(recurs).then("host_name"))


def learn(
    site: Site,
    inputs: Inputs | Source,
    *,
    method: str | None = None,
    afresh: bool = False,
    progress: Progress | None = None,
) -> Learning:
    """Adds to what the site has learned, unless `afresh`. The earlier baseline stands until the new one is whole."""
    learned = None if afresh else site.learned()
    earlier = learned.history if learned else None
    method = (method or (learned.method if learned else DEFAULT_METHOD)).lower()
    if method != NO_MODEL:
        make_estimator(method)  # an unknown name is refused before the long work
    lesson = Lesson(site, earlier)
    scan = scan_and_keep(site, inputs, watchers=[lesson.advance], progress=progress)
    if scan.summary.damage:
        raise InputError(f"{scan.summary.damage[0]}, so nothing was learned")
    devices = _merged([*(earlier.devices if earlier else ()), *scan.devices])
    return learn_history(site, History(devices, lesson.hours(), lesson.flows.rows()), method, scan.summary)


def add_history(site: Site, history: History, summary: Summary) -> Learning:
    """Learn from a sensor's own learning period, and from whatever the site has learned meanwhile."""
    if (learned := site.learned()) is None:
        return learn_history(site, history, DEFAULT_METHOD, summary)
    both = learned.history, history
    hours = _each_once([one.hours for one in both])
    flows = OrdinaryFlows(pl.concat([one.flows for one in both])).rows()
    devices = _merged([device for one in both for device in one.devices])
    return learn_history(site, History(devices, hours, flows), learned.method, summary)


def learn_history(site: Site, history: History, method: str, summary: Summary) -> Learning:
    """Work out the baseline and the model, and put them in the place of the site's earlier ones."""
    devices, hours, flows = history.devices, history.hours, history.flows
    roster, (unwanted, unreviewed) = roster_of(devices, hours), _incidents_within(site, hours)
    scanners = [network for scanner in site.settings.scanners for network in scanner.addresses]
    by_scanner = within(pl.col("address"), scanners) | within(pl.col("peer"), scanners)
    scanner_hours = hours.filter(by_scanner).height
    hours = hours.filter(~is_explained(hours, unwanted), ~by_scanner)
    ends = ends_of(flows)
    is_ordinary = ~is_explained(ends, unwanted) & ~ends.with_columns(drop=by_scanner)["drop"]
    flows = flows.filter(is_ordinary, roster.owner_of(ends).is_not_null())
    rows = with_parties(hours, roster, site.settings)
    if rows.is_empty():
        raise InputError("the input has no ordinary traffic of a device, so nothing was learned")

    model = model_name = flagged = None
    if method != NO_MODEL and flows.height >= FEWEST_FLOWS:
        model, flagged = train_site_model(flows, roster, site.settings, method)
        model_name = f"model-{site.learned_path.stem}-{secrets.token_hex(4)}.zip"
        model.save(site.folder / model_name)
        (site.folder / model_name).chmod(0o600)
    baseline = learn_baseline(rows, roster, _kinds(devices), flagged)
    save_learned(site.learned_path, baseline, History(devices, hours, flows), method, model_name)
    threshold = baseline.threshold(site.settings.false_alarms_per_device_day)
    note_learning(site, model, threshold)
    with site.store.writing() as connection:
        detail = f"{len(devices):,} devices, model {method if model_name else NO_MODEL}"
        record_event(connection, "learn", site.network, detail)
    for path in site.folder.glob(f"model-{site.learned_path.stem}-{'[0-9a-f]' * 8}.*"):
        if path.name != model_name:
            path.unlink()
    return Learning(
        summary=summary,
        devices=baseline.habits.devices.height,
        device_hours=int(baseline.habits.devices["hours"].sum()),
        left_out=unwanted,
        accepted=unreviewed,
        scanner_hours_left_out=scanner_hours,
        outside_peers=_outside_peers(rows, devices),
        method=method if model_name else None,
        model_flows=flows.height,
        threshold=threshold,
    )


def _incidents_within(site: Site, hours: pl.DataFrame) -> tuple[list[Incident], list[Incident]]:
    """Those whose traffic is left out, and the baseline's own open alarms, which learning now accepts."""
    first, last = hours.select(pl.min("first").fill_null(0), pl.max("last").fill_null(0)).row(0)
    unwanted, unreviewed = [], []
    for one in Review(site).incidents():
        incident = one.incident
        if (
            incident.first_seen > last
            or incident.last_seen < first
            or one.reason in (FALSE_ALARM, REPEATS_FALSE_ALARM, SUPERSEDED)
        ):
            continue
        if incident.is_alarm and incident.detector == BaselineDetector.name and one.status == OPEN:
            unreviewed.append(incident)
        elif incident.is_alarm or one.status == CONFIRMED:
            unwanted.append(incident)
    return unwanted, unreviewed


def _each_once(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Learning the same traffic again adds nothing."""
    hours = pl.concat(parts).sort("packets", "publishes")
    return hours.unique((*RELATION, "hour"), keep="last").top_k(MAX_HOUR_ROWS, by="last")


def _merged(devices: list[Device]) -> list[Device]:
    merged: dict[str, Device] = {}
    for device in devices:
        merged[device.id] = replace(merged.get(device.id, device).merged(device), peers=[])
    return list(merged.values())


def _kinds(devices: list[Device]) -> pl.DataFrame:
    """Devices of one role or model from one maker are of a kind. A maker alone says too little."""
    kinds = [
        (device_key(device), f"{device.role} {device.maker} {device.latest('model')}")
        for device in devices
        if device.role or device.latest("model")
    ]
    return pl.DataFrame(kinds, {"device": pl.UInt128, "kind": pl.String}, orient="row")


def _outside_peers(rows: pl.DataFrame, devices: list[Device]) -> dict[str, list[str]]:
    ids, peers = {device_key(device): device.id for device in devices}, dict[str, set[str]]()
    used = rows.filter(~pl.col("inside"), pl.col("outgoing") | (pl.col("replies") > 0))
    for device, domain, peer in used.select("device", "domain", "peer").unique().iter_rows():
        peers.setdefault(domain or address_text(peer), set()).add(ids[device])
    return {
        peer: sorted(users)
        for peer, users in sorted(peers.items(), key=lambda item: (-len(item[1]), item[0]))
    }
