"""What the recorded stacks are told to say. Each private value is a marker that no output may hold."""

FAMILY_NAME, GIVEN_NAME, RECORD_NUMBER, BIRTH_DATE = (
    "Zzmarkerfamily",
    "Zzmarkergiven",
    "ZZMRN48151",
    "19010203",
)
USER, PASSWORD = "zzmarkeruser", "zzmarkerpassword"
HEART_RATE, STUDY = "73.8642", "2.25.4815162342"
BED = "zzmarkerbed"
PRIVATE = (FAMILY_NAME, GIVEN_NAME, RECORD_NUMBER, BIRTH_DATE, USER, PASSWORD, HEART_RATE, STUDY, BED)

MAKER, MODEL, SERIAL_NUMBER = "Example Medical", "Model Nine", "SN-0009"
APPLICATION, ENGINE, EUI_64 = "BEDSIDE", "ENGINE", "0277000000000001"
MODALITY_TITLE, VIEWER_TITLE, ARCHIVE_TITLE = "CT_ONE", "VIEWER", "ARCHIVE"
ENDPOINT = "00000000-0000-4000-8000-000000000009"
MESSAGES = 5
