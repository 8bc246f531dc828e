"""Patient data or passwords that cross the network unencrypted."""

from wardwatch.detectors.finding import Finding, Severity, Technique
from wardwatch.detectors.ledger import Case, Ledger
from wardwatch.detectors.phrases import all_of, hosts_filter
from wardwatch.flows.traffic import Traffic
from wardwatch.protocols.messages import App, Exposure, Kind
from wardwatch.settings import Settings

_ADVICE = (
    "Anyone who can see this traffic can read it. Ask the maker whether the devices support TLS, and until they "
    "do, keep them on a network segment of their own."
)


class Cleartext:
    name = "cleartext"

    def __init__(self, settings: Settings) -> None:
        self._ledger = Ledger(("code", "app"), (), ("src", "dst"))

    @property
    def evicted(self) -> int:
        return self._ledger.evicted

    def advance(self, traffic: Traffic) -> None:
        rows = traffic.messages(Kind.IN_THE_CLEAR).select(
            "first", "last", "src", "dst", "code", "app", noticed="tick"
        )
        self._ledger.add(rows.collect(engine="in-memory"))

    def findings(self) -> list[Finding]:
        return [self._finding(case) for case in self._ledger.cases()]

    def forget(self, before: int) -> None:
        self._ledger.forget(before)

    def _finding(self, case: Case) -> Finding:
        app = App(case["app"])
        what = "patient data" if case["code"] == Exposure.PATIENT_DATA else "passwords"
        return Finding(
            kind="anomaly",
            subject=f"{what} in {app.label}",
            detector=self.name,
            severity=Severity.LOW,
            noticed=case["noticed"],
            first=case["first"],
            last=case["last"],
            sources=case.addresses("src"),
            targets=case.addresses("dst"),
            summary=f"{case.hosts('src', 'devices')} sent {what} unencrypted over {app.label}.",
            evidence={"protocol": app.name.lower(), "senders": case.values["src"].count},
            advice=_ADVICE,
            technique=Technique("T1040", "Network Sniffing"),
            packet_filter=all_of(hosts_filter(case, "src"), hosts_filter(case, "dst")) or "tcp || udp",
        )
