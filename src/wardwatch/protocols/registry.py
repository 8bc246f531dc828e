"""Every application protocol: how it is recognised, and which parser reads it."""

from wardwatch.kernels import Bytes, Int, Record, inline, paste, record
from wardwatch.protocols import (
    coap,
    descriptions,
    dhcp,
    dicom,
    dns,
    echo,
    hl7,
    http,
    ieee11073,
    keystrokes,
    mdns,
    mqtt,
    ssdp,
    ssh,
    telnet,
    tls,
)
from wardwatch.protocols.messages import NEED_MORE, App, Outbox

# What the parsers remember about one flow.
TALK = record(
    app="u1",
    misses="u1",
    two_way="?",
    **echo.STATE,
    **mqtt.STATE,
    **ssh.STATE,
    **telnet.STATE,
    **dicom.STATE,
    **keystrokes.STATE,
)

_BYTES_TO_RECOGNISE = 12
_MAX_MISSES = 8  # a capture may start inside a message, so more than the first segment gets a look
_OVER_HTTP = (App.HTTP.value, App.FHIR.value, App.SDC.value)


@inline
def is_ignored(talk: Record) -> bool:
    return talk.misses >= _MAX_MISSES


@paste
def parse_stream(
    data: Bytes, from_client: bool, server_port: Int, side: Record, talk: Record, outbox: Outbox
) -> Int:
    """Read from the start of some bytes of a TCP stream, and return how many are dealt with."""
    if talk.app == App.UNKNOWN.value:
        talk.app = _recognise_stream(data, server_port)
    app = talk.app
    if app == App.HL7.value:
        return hl7.parse(data, side, outbox)
    if app == App.MQTT.value:
        return mqtt.parse(data, from_client, side, talk, outbox)
    if app == App.DICOM.value:
        return dicom.parse(data, from_client, side, talk, outbox)
    if app in _OVER_HTTP:
        return http.parse(data, side, talk, outbox)
    if app == App.SSH.value:
        return ssh.parse(data, from_client, talk, outbox)
    if app == App.TELNET.value:
        return telnet.parse(data, from_client, talk, outbox)
    if app == App.DNS.value:
        return dns.parse_stream(data, talk.two_way, outbox)
    if app == App.IEEE11073.value:
        return ieee11073.parse(data, outbox)
    if app == App.TLS.value:
        used = tls.parse(data, outbox)
        talk.misses = 0 if used == NEED_MORE else _MAX_MISSES
        return used
    if len(data) < _BYTES_TO_RECOGNISE:
        return NEED_MORE
    talk.misses += 1
    return len(data)


@inline
def close_stream(from_client: bool, talk: Record, outbox: Outbox) -> None:
    if talk.app == App.SSH.value:
        ssh.close(from_client, talk, outbox)


@paste
def parse_datagram(data: Bytes, ports: tuple[Int, Int], talk: Record, outbox: Outbox) -> None:
    app = App.UNKNOWN.value
    if dns.PORT in ports and dns.parse(data, talk.two_way, outbox):
        app = App.DNS.value
    elif dhcp.SERVER_PORT in ports and dhcp.parse(data, outbox):
        app = App.DHCP.value
    elif (mdns.PORT in ports or mdns.LLMNR_PORT in ports) and mdns.parse(data, outbox):
        app = App.MDNS.value if mdns.PORT in ports else App.LLMNR.value
    elif len(data) == 0 or is_ignored(talk):
        return
    elif ssdp.parse(data, outbox):
        app = App.SSDP.value
    elif coap.parse(data, coap.PORT in ports or talk.app == App.COAP.value, outbox):
        app = App.COAP.value
    else:
        app = descriptions.parse_discovery(data, outbox)
    if app != App.UNKNOWN.value:
        talk.app = app
    elif talk.app == App.UNKNOWN.value:
        talk.misses += 1


@inline
def _recognise_stream(data: Bytes, server_port: Int) -> Int:
    """By content on any port; failing that, by a port whose protocol has no mark in mid-stream."""
    if tls.recognises(data):
        return App.TLS.value
    if hl7.recognises(data):
        return App.HL7.value
    if dicom.recognises(data):
        return App.DICOM.value
    if ieee11073.recognises(data):
        return App.IEEE11073.value
    if ssh.recognises(data):
        return App.SSH.value
    if mqtt.recognises(data) or mqtt.is_in_mid_stream(data):
        return App.MQTT.value
    if telnet.recognises(data):
        return App.TELNET.value
    if http.recognises(data):
        return App.HTTP.value
    if server_port == mqtt.PORT:
        return App.MQTT.value
    if server_port in telnet.PORTS:
        return App.TELNET.value
    return App.DNS.value if server_port == dns.PORT else App.UNKNOWN.value
