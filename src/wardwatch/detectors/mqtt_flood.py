"""One client overloads an MQTT broker with connections or publications."""

import polars as pl

from wardwatch.detectors.finding import Technique
from wardwatch.detectors.flood import Flood
from wardwatch.detectors.ledger import Case
from wardwatch.detectors.phrases import all_of, between, is_one_of
from wardwatch.flows.traffic import Traffic
from wardwatch.protocols.messages import Kind


class MqttConnectFlood(Flood):
    name = "mqtt-connect-flood"
    technique = Technique("T1499.003", "Endpoint Denial of Service: Application Exhaustion Flood")
    unit = "MQTT connections"
    counted_by = ("src", "dst")  # a whole ward reconnects at once when its broker restarts

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        return traffic.messages(Kind.MQTT_CONNECT).with_columns(weight=1, amount=1)

    def packet_filter(self, case: Case) -> str:
        return all_of(between(case), is_one_of("tcp.port", case.values["dst_port"].top))


class MqttPublishFlood(MqttConnectFlood):
    name = "mqtt-publish-flood"
    unit = "MQTT messages"

    def events(self, traffic: Traffic) -> pl.LazyFrame:
        return traffic.messages(Kind.MQTT_PUBLISH).with_columns(weight="value", amount="value")
