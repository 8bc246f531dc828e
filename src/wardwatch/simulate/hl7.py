"""HL7 version 2 messages as the IHE PCD-01 profile shapes them, framed for MLLP."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from wardwatch.simulate.recording import MIDNIGHT, Connection

PORT = 2575
MONITOR, PUMP, VENTILATOR = (
    "69965^MDC_DEV_MON_PHYSIO_MULTI_PARAM_MDS^MDC",
    "69985^MDC_DEV_PUMP_INFUS_MDS^MDC",
    "70001^MDC_DEV_SYS_PT_VENT_MDS^MDC",
)
HEART_RATE, SATURATION = "147842^MDC_ECG_HEART_RATE^MDC", "150456^MDC_PULS_OXIM_SAT_O2^MDC"


def framed(*segments: str) -> bytes:
    return b"\x0b" + "".join(f"{segment}\r" for segment in segments).encode() + b"\x1c\r"


def header(application: str, kind: str, number: int, at: float) -> str:
    time = datetime.fromtimestamp(MIDNIGHT + at, UTC).strftime("%Y%m%d%H%M%S")
    return f"MSH|^~\\&|{application}|WARD|||{time}||{kind}|{number}|P|2.6"


@dataclass(frozen=True)
class Sender:
    """A device as its messages describe it."""

    application: str
    patient: str = "TEST0000"
    equipment: str = ""
    device_type: str = MONITOR
    maker: str = "Example Medical"
    model: str = "Bedside 1"

    def result(self, number: int, at: float, readings: Mapping[str, object]) -> bytes:
        return framed(
            header(self.application, "ORU^R01^ORU_R01", number, at),
            f"PID|||{self.patient}^^^WARD^MR||PLACEHOLDER^PATIENT",
            "OBR|1",
            f"OBX|1||{self.device_type}|1.0.0.0|||||||X|||||||{self.equipment}",
            f"OBX|2|ST|67880^MDC_ATTR_ID_MODEL^MDC|1.0.0.1|manufacturer={self.maker} model={self.model}||||||R",
            *(
                f"OBX|{row}|NM|{code}|1.1.1.{row}|{value}||||||R"
                for row, (code, value) in enumerate(readings.items(), 3)
            ),
        )


def deliver(connection: Connection, message: bytes, receiver: str = "ENGINE") -> Connection:
    """Send a message, and have it acknowledged."""
    number = message.split(b"|")[9].decode()
    return connection.send(message).answer(
        framed(header(receiver, "ACK", 1, connection.at), f"MSA|AA|{number}")
    )
