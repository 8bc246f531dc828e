"""How much of each behaviour makes a finding."""

from pydantic import Field

from wardwatch.settings.section import Section


class Threshold(Section):
    """So many of something within so many seconds."""

    count: int = Field(gt=0)
    seconds: int = Field(gt=0, le=86_400)


class ChainThreshold(Section):
    # Connections from the client to the shell. One is a direct login.
    hops: int = Field(default=2, ge=2)
    # Echoes that must agree: a command or two. Fewer may agree by chance.
    keystrokes: int = Field(default=20, ge=10, le=200)
    # The round trip that a hop must add, in milliseconds. A healthy shell echoes within one or two.
    hop_milliseconds: float = Field(default=3, gt=0)
    # Echo times this many interquartile ranges beyond the quartiles are dropped (Tukey). With inf, none is.
    outlier_fence: float = Field(default=1.5, gt=0)


class Thresholds(Section):
    # Ports of one host. Clients use a handful; scanners try a hundred at the least.
    port_scan: Threshold = Threshold(count=20, seconds=900)
    # Hosts that do not answer, beyond those that do. A monitoring server mostly gets answers.
    sweep: Threshold = Threshold(count=10, seconds=300)
    # Outside networks that ignore one port while others answer. A browser meets a dead server or two at once.
    outward_sweep: Threshold = Threshold(count=8, seconds=10)
    # Silent addresses. Routers and servers ask for a few absent hosts in the course of their work.
    arp_sweep: Threshold = Threshold(count=40, seconds=30)
    # Kinds of forbidden TCP flags. One may be a fault; nmap sends three.
    fingerprinting: Threshold = Threshold(count=2, seconds=60)
    # Handshakes left open at one service. Small devices keep room for a few dozen.
    syn_flood: Threshold = Threshold(count=500, seconds=5)
    # Packets of no connection. A one-way capture that starts in mid-stream shows a few for each open one.
    tcp_flood: Threshold = Threshold(count=4000, seconds=5)
    # Unanswered datagrams. A video stream stays well below this once its large packets are discounted.
    udp_flood: Threshold = Threshold(count=5000, seconds=5)
    # Echoes to one host. Monitoring sends a few a second.
    icmp_flood: Threshold = Threshold(count=500, seconds=5)
    # Outside servers that answer a host which asked none of them.
    reflection: Threshold = Threshold(count=200, seconds=5)
    # Idle connections from one client to one service. Browsers open six, and pools a few dozen.
    connection_exhaustion: Threshold = Threshold(count=100, seconds=60)
    # From one client. A client that reconnects in a loop waits about a second each time.
    mqtt_connect_flood: Threshold = Threshold(count=100, seconds=10)
    # From one client. A waveform sent sample by sample is at most 500 a second.
    mqtt_publish_flood: Threshold = Threshold(count=6000, seconds=10)
    # Failed logins. More than a person who mistypes, or a script that retries each minute.
    password_guessing: Threshold = Threshold(count=12, seconds=300)
    # Segments seen in two versions. TCP never changes what it has sent, so one is enough.
    rewritten_packets: Threshold = Threshold(count=1, seconds=300)
    # Readings that a relay changed. One from an HL7 message with a time counts as three, as it is paired for sure.
    altered_readings: Threshold = Threshold(count=3, seconds=600)
    # Messages with impossible vital signs. One counts as two after a change of MAC or TTL, and as one after a delay.
    impossible_readings: Threshold = Threshold(count=2, seconds=300)
    # Messages sent again after three newer ones. A lost acknowledgement repeats only the newest.
    replayed_messages: Threshold = Threshold(count=3, seconds=600)
    # Uses of another's name. They count only if the owner goes on using it, so one is enough.
    impostor: Threshold = Threshold(count=1, seconds=600)
    # Different refused pairs of AE titles. An installer tries two or three.
    title_guessing: Threshold = Threshold(count=8, seconds=600)
    # Studies fetched after a wildcard query. A reader opens a study and its priors every few minutes.
    bulk_retrieval: Threshold = Threshold(count=20, seconds=600)
    # Subscriptions to every topic. One gives away everything.
    wildcard_subscription: Threshold = Threshold(count=1, seconds=60)
    # Different encoded names under one domain. Content networks use a few such names again and again.
    dns_tunnel: Threshold = Threshold(count=20, seconds=600)
    # Echoes with different content. A ping program sends the same filler each time.
    icmp_tunnel: Threshold = Threshold(count=30, seconds=600)
    # Contacts with a listed address or domain, and alerts of one Suricata rule. Others have set those thresholds.
    bad_list: Threshold = Threshold(count=1, seconds=1)
    suricata_alerts: Threshold = Threshold(count=1, seconds=1)
    stepping_stone: ChainThreshold = ChainThreshold()
