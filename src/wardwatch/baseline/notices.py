"""Notices that need a baseline and are never alarms: a new device, a silent device, a silent sensor."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from wardwatch.baseline.hours import SLOT_TICKS
from wardwatch.baseline.silence import heard_slots, silences
from wardwatch.capture.packets import SECOND
from wardwatch.detectors.finding import MAX_LISTED, Finding, Severity
from wardwatch.detectors.phrases import address_filter, duration
from wardwatch.devices.device import Device

NOTICES = ("new-device", "silent-device", "silent-sensor")
_SLOT = SLOT_TICKS * SECOND
_STEADY_HOURS, _STEADY_SLOTS = 6, 24  # watched for this long, and never silent for more than two hours
_TIMES_THE_LONGEST, _LEAST_SLOTS = 3, 4
_FEW_DEVICES = 2


def new_devices(devices: Sequence[Device]) -> list[Finding]:
    """One notice for each, or one for all where they are many."""
    advice = "Check what belongs on this network. A new device has no baseline until you run `wardwatch learn` again."
    if len(devices) > MAX_LISTED:
        first, last = min(one.first_seen for one in devices), max(one.last_seen for one in devices)
        summary = f"{len(devices):,} devices were not there when the site was learned."
        addresses = [address for one in devices for address in one.addresses[:1]][:MAX_LISTED]
        return [replace(_notice("new-device", None, first, last, summary, advice), sources=addresses)]
    findings = []
    for device in devices:
        described = ", ".join(filter(None, (device.role, device.maker)))
        summary = (
            f"{device.label}{f', {described},' if described else ''} was not there when the site was learned."
        )
        findings.append(_notice("new-device", device, device.first_seen, device.last_seen, summary, advice))
    return findings


def silent(
    active: pl.DataFrame, watched: pl.DataFrame, longest: pl.DataFrame, devices: dict[int, Device]
) -> list[Finding]:
    """`watched` has each device's `hours` of history, and `longest` its longest silence in them."""
    gaps, sensor_gaps = silences(active)
    absent = watched.join(active, on="device", how="anti").select("device")
    # A capture that lacks many devices is of another part of the network.
    if active.height and absent.height <= max(_FEW_DEVICES, watched.height // 5):
        heard = heard_slots(active)["slot"]
        gaps = pl.concat(
            [
                gaps,
                absent.with_columns(
                    slot=pl.lit(heard.min(), pl.Int64) - 1, length=pl.lit(heard.n_unique(), pl.Int64)
                ),
            ]
        )
    usual = pl.col("usual").fill_null(0)
    gaps = pl.concat([gaps.join(watched.select("device", "hours"), on="device"), sensor_gaps], how="diagonal")
    gaps = gaps.join(longest.rename({"length": "usual"}), on="device", how="left", nulls_equal=True).filter(
        pl.col("hours").fill_null(watched["hours"].max() or 0) >= _STEADY_HOURS,
        usual <= _STEADY_SLOTS,
        pl.col("length") >= (_TIMES_THE_LONGEST * usual).clip(_LEAST_SLOTS),
    )
    findings = []
    for key, slot, length, before in gaps.sort("slot").select("device", "slot", "length", usual).iter_rows():
        first, lasted = (slot + 1) * _SLOT, duration(length * _SLOT)
        earlier = f"its longest silence before was under {duration((before + 2) * _SLOT)}"
        if key is None:
            summary = f"The sensor heard no device for {lasted}; {earlier}."
            findings.append(silent_sensor(first, first + length * _SLOT, summary))
        elif key in devices:
            advice = "Ask the ward whether the device should be in use. If so, its readings or alarms may not be arriving."
            summary = f"{devices[key].label} sent nothing for {lasted}; {earlier}."
            findings.append(
                _notice("silent-device", devices[key], first, first + length * _SLOT, summary, advice)
            )
    return findings


def silent_sensor(first: int, last: int, summary: str) -> Finding:
    advice = "Check the mirror port and the sensor. Nothing was watched in this time."
    return _notice("silent-sensor", None, first, last, summary, advice)


def _notice(
    detector: str, device: Device | None, first: int, last: int, summary: str, advice: str
) -> Finding:
    addresses = device.addresses if device else []
    by_mac = f"eth.addr == {device.mac}" if device and device.mac else "frame"
    return Finding(
        kind="anomaly",
        subject=f"{detector} {device.id}" if device else detector,
        detector=detector,
        severity=Severity.INFO if detector == "new-device" else Severity.LOW,
        noticed=first // SECOND,
        first=first,
        last=last,
        sources=addresses,
        targets=[],
        summary=summary,
        evidence={"mac": device.mac} if device and device.mac else {},
        advice=advice,
        technique=None,
        packet_filter=address_filter("addr", addresses) if addresses else by_mac,
        relations=(detector,),
        magnitude=0 if detector == "new-device" else (last - first) // SECOND,
    )
