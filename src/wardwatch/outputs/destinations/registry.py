"""The kinds of receiver, by the scheme of their URL."""

from wardwatch.outputs.destinations import file, syslog, webhook
from wardwatch.outputs.destinations.destination import Destination

DESTINATIONS: dict[str, Destination] = {
    "file": file.appending,
    "udp": syslog.datagrams,
    "tcp": syslog.stream,
    "tls": syslog.stream,
    "http": webhook.posting,
    "https": webhook.posting,
}
