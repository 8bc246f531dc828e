"""Statements: what clinical messages say, disguised so that two can be compared but neither can be read.

Every digest is keyed with a secret that is drawn afresh for each run and lives only in memory.
"""

from enum import IntEnum

from wardwatch.kernels import Int, Record, inline, record
from wardwatch.protocols.messages import FROM_PACKET, Outbox

STATEMENTS_PER_PACKET = 4096  # further ones are counted as lost


class Said(IntEnum):
    # One number of an HL7 message. `subject` stands for the message and the quantity. `content` is the number
    # in thousandths plus a secret that depends on the subject; `unit` is the worth of its last digit.
    READING = 0
    # A whole HL7 message, an MQTT publication or a DICOM association. `subject` stands for the sending
    # application, the topic or the AE title. `unit` stands for the equipment, or the form of an MQTT payload.
    REPORT = 1
    SUBSCRIPTION = 2  # to every MQTT topic


# Marks of a statement.
VITAL_SIGNS = 1
IMPOSSIBLE = 2  # one of them is beyond what a body can do
NUMBERS = 4
DATED = 8  # it holds a time, so its sender will not say just this again by chance
PERSONAL = 16  # it has a field for a patient's name or number
TO_SUBSCRIBER = 32
RETAINED = 64
STANDING = 128  # the subscriber logged in, and asked the broker to keep messages while it is away

STATEMENT = record(
    **FROM_PACKET, subject="i8", content="i8", unit="i8", patient="i8", said="u1", marks="u1", ttl="u1"
)


@inline
def state(outbox: Outbox, said: Said, subject: Int, content: Int, marks: Int) -> Record:
    cursor = outbox.cursor[0]
    if cursor.statements - cursor.packet_statements == STATEMENTS_PER_PACKET:
        cursor.statements -= 1
        cursor.lost += 1
    statement = outbox.statements[cursor.statements]
    cursor.statements += 1
    statement.said, statement.marks = said.value, marks
    statement.subject, statement.content = subject, content
    statement.unit = statement.patient = 0
    statement.to_client = False
    return statement
