"""Every application protocol: how it is recognised, and which parser reads it."""

from wardwatch.kernels import Bytes, Int, Record, inline, record
from wardwatch.protocols import dhcp, dns, echo, mqtt, ssh, telnet
from wardwatch.protocols.messages import NEED_MORE, App, Outbox

# What the parsers remember about one flow.
TALK = record(app="u1", misses="u1", two_way="?", **echo.STATE, **mqtt.STATE, **ssh.STATE, **telnet.STATE)

_BYTES_TO_RECOGNISE = 12
_MAX_MISSES = 8  # a capture may start inside a message, so more than the first segment gets a look


@inline
def is_ignored(talk: Record) -> bool:
    return talk.app == App.UNKNOWN.value and talk.misses >= _MAX_MISSES


@inline
def parse_stream(data: Bytes, from_client: bool, server_port: Int, talk: Record, outbox: Outbox) -> Int:
    """Read from the start of some bytes of a TCP stream, and return how many are dealt with."""
    if talk.app == App.UNKNOWN.value:
        talk.app = _recognise_stream(data, server_port)
    app = talk.app
    if app == App.MQTT.value:
        return mqtt.parse(data, from_client, talk, outbox)
    if app == App.SSH.value:
        return ssh.parse(data, from_client, talk)
    if app == App.TELNET.value:
        return telnet.parse(data, from_client, talk, outbox)
    if app == App.DNS.value:
        return dns.parse_stream(data, talk.two_way, outbox)
    if len(data) < _BYTES_TO_RECOGNISE:
        return NEED_MORE
    talk.misses += 1
    return len(data)


@inline
def close_stream(from_client: bool, talk: Record, outbox: Outbox) -> None:
    if talk.app == App.SSH.value:
        ssh.close(from_client, talk, outbox)


@inline
def parse_datagram(data: Bytes, ports: tuple[Int, Int], talk: Record, outbox: Outbox) -> None:
    if dns.PORT in ports and dns.parse(data, talk.two_way, outbox):
        talk.app = App.DNS.value
    elif dhcp.SERVER_PORT in ports and dhcp.parse(data, outbox):
        talk.app = App.DHCP.value


@inline
def _recognise_stream(data: Bytes, server_port: Int) -> Int:
    """By content on any port; failing that, by a port whose protocol has no mark in mid-stream."""
    if ssh.recognises(data):
        return App.SSH.value
    if mqtt.recognises(data):
        return App.MQTT.value
    if telnet.recognises(data):
        return App.TELNET.value
    if server_port == mqtt.PORT:
        return App.MQTT.value
    if server_port in telnet.PORTS:
        return App.TELNET.value
    return App.DNS.value if server_port == dns.PORT else App.UNKNOWN.value
