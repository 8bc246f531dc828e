"""What the detectors of tampering have in common."""

from wardwatch.detectors.finding import Technique
from wardwatch.detectors.phrases import CHECK_WITH_STAFF

MANIPULATION = Technique("T1565.002", "Data Manipulation: Transmitted Data Manipulation")
TELL_THE_WARD = (
    "Tell the ward now to trust the device's own display over the central station and the record, and to "
    "check what was charted in this period."
)


def advice(next_step: str) -> str:
    return f"{TELL_THE_WARD} {next_step} {CHECK_WITH_STAFF}"
