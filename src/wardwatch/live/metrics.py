"""The sensor's figures for Prometheus, on loopback. They hold no address and no device's name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from wardwatch.detectors.finding import Severity

if TYPE_CHECKING:
    from wardwatch.live.sensor import Sensor

_STATES = ("learning", "watching", "silent")


@contextmanager
def serving_metrics(sensor: "Sensor", port: int) -> Iterator[None]:
    registry = CollectorRegistry()
    registry.register(_SensorCollector(sensor))
    ProcessCollector(registry=registry)
    server, _ = start_http_server(port, "127.0.0.1", registry)
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()


class _SensorCollector(Collector):
    def __init__(self, sensor: "Sensor") -> None:
        self._sensor = sensor

    def collect(self) -> Iterator[Metric]:
        sensor = self._sensor
        health, outputs = sensor.health, sensor.dispatcher.counts()
        yield _counter("packets", "Packets or log rows read.", health.packets)
        yield _counter("kernel_drops", "Packets that found the ring full.", health.drops)
        yield _counter("evictions", "Entries dropped from full tables.", health.evicted, "table")
        opened = {str(severity): sensor.announced[severity] for severity in Severity}
        yield _counter("incidents", "Incidents opened or escalated.", opened, "severity")
        yield _gauge(
            "state", "1 for the sensor's state.", {one: one == health.state for one in _STATES}, "state"
        )
        yield _gauge("last_report_timestamp_seconds", "When these figures were taken.", health.reported)
        yield _gauge("last_traffic_timestamp_seconds", "When traffic last arrived.", health.last_traffic or 0)
        yield _gauge("lag_seconds", "How far detection is behind this machine's clock.", sensor.lag_seconds)
        yield _gauge("unstored_results", "Results that wait for the store.", sensor.keeper.waiting)
        for make, name, meaning in (
            (_gauge, "pending", "Records that wait to be sent."),
            (_counter, "delivered", "Records sent."),
            (_counter, "failures", "Attempts to send that failed."),
        ):
            yield make(f"output_{name}", meaning, {one.name: getattr(one, name) for one in outputs}, "output")


def _counter(name: str, meaning: str, values: float | dict, label: str = "") -> Metric:
    return _filled(CounterMetricFamily(f"wardwatch_{name}", meaning, labels=[label] * bool(label)), values)


def _gauge(name: str, meaning: str, values: float | dict, label: str = "") -> Metric:
    return _filled(GaugeMetricFamily(f"wardwatch_{name}", meaning, labels=[label] * bool(label)), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: float | dict) -> Metric:
    if isinstance(values, dict):
        for label, value in values.items():
            family.add_metric([label], value)
    else:
        family.add_metric([], values)
    return family
