"""Tells the further copies of a packet, which mirror ports and routers make, from new packets."""

from wardwatch.capture.packets import NO_MAC, SECOND, Fate
from wardwatch.kernels import Int, Record, Table, inline
from wardwatch.wire import mix

MIRROR_DELAY = SECOND // 200  # a sender that really repeats itself waits longer
FORWARDING_DELAY = SECOND // 2  # room for a relay that runs in software
MAX_COPIES = 3  # more than a mirror makes: the sender itself repeats one packet, as in a flood


@inline
def fate_of(packet: Record, recent: Table) -> Int:
    earlier = recent[packet.digest & (len(recent) - 1)]
    digest = packet.digest >> 32 & 0xFFFFFFFF
    path = mix(mix(packet.src_mac, packet.ttl), packet.dst_mac) & 0xFFFFFFFF
    delay = MIRROR_DELAY if path == earlier.path else FORWARDING_DELAY
    if earlier.digest != digest or abs(packet.time - earlier.time) > delay:
        earlier.digest = digest
        earlier.time = packet.time
        earlier.path = path
        earlier.receiver = packet.dst_mac & 0xFFFFFFFF
        earlier.copies = 0
        return Fate.USED.value
    if earlier.copies == MAX_COPIES:
        earlier.time = packet.time
        return Fate.USED.value
    earlier.copies += 1
    relayed = (
        path != earlier.path and packet.src_mac != NO_MAC and packet.src_mac & 0xFFFFFFFF == earlier.receiver
    )
    return Fate.RELAYED_COPY.value if relayed else Fate.DUPLICATE.value
