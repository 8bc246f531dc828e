"""Which quantities are vital signs, and which values no body can have. The values go no further than here."""

import numpy as np

from wardwatch.kernels import Bytes, Int, inline, subroutine
from wardwatch.protocols.statements import DATED, IMPOSSIBLE, NUMBERS, PERSONAL, VITAL_SIGNS
from wardwatch.protocols.words import UNKNOWN, decimal, is_digit, is_letter, meaning, vocabulary
from wardwatch.wire import mix, u8

HEART_RATE, _SATURATION, _BREATHING, _PRESSURE, _TEMPERATURE, _PERSON, _LABEL, _VALUE = range(8)
# Codes of IEEE 11073-10101 and LOINC, and the names that JSON payloads commonly use.
SIGNS = vocabulary(
    {
        "147842 149530 149546 8867-4 hr heart_rate pulse pulse_rate bpm": HEART_RATE,
        "150456 2708-6 59408-5 spo2 oxygen_saturation": _SATURATION,
        "151562 151570 151578 9279-1 resp resp_rate respiratory_rate respiration_rate": _BREATHING,
        "150017 150018 150021 150022 150023 150033 150034 150037 150038 8480-6 8462-4": _PRESSURE,
        "systolic diastolic sbp dbp": _PRESSURE,
        "150364 188424 8310-5 body_temp body_temperature": _TEMPERATURE,
    }
)
_OTHER_KEYS = vocabulary(
    {
        "patient patient_id patient_name mrn birth_date dob": _PERSON,
        "id device device_id sensor sensor_id serial bed room unit channel node": _LABEL,
        "value val v": _VALUE,
    }
)
# Only upper limits: a failing heart and a loose sensor both give values down to zero.
_HIGHEST = 1000 * np.array([350, 100, 200, 400, 115])  # the last is in degrees Fahrenheit
_HOTTEST_CELSIUS, _COLDEST_FAHRENHEIT = 47_000, 55_000
_NO_READING_FROM = 9_999_000
_COLON, _EQUALS, _MINUS, _UNDERSCORE = b":=-_"
_EARLIEST_TIME = 10**12  # in thousandths of a second since 1970


@subroutine
def marks_of(sign: Int, thousandths: Int) -> Int:
    """The marks that a value of this sign earns."""
    whole = thousandths // 1000
    # Devices say "no reading" with a field full of ones or of nines.
    no_reading = whole & (whole + 1) == 0 or whole == 999 or thousandths >= _NO_READING_FROM
    beyond = thousandths > _HIGHEST[sign] or (
        sign == _TEMPERATURE and _HOTTEST_CELSIUS < thousandths < _COLDEST_FAHRENHEIT
    )
    return VITAL_SIGNS | (IMPOSSIBLE if beyond and not no_reading else 0)


@subroutine
def read_payload(payload: Bytes, named_sign: Int) -> tuple[Int, Int]:
    """The marks of JSON or `key=value` text, and a digest of its form: all of it but the measurements.

    A number under no key, or under `value`, is of the sign that the topic names.
    """
    marks, form, key, word, at = 0, 1, _VALUE, UNKNOWN, 0
    while at < len(payload):
        byte, start = u8(payload, at), at
        at += 1
        if is_digit(byte):
            number, _, at = decimal(payload, start)
            sign = named_sign if key == _VALUE else key
            marks |= NUMBERS | (DATED if number >= _EARLIEST_TIME or _is_hour(payload, start) else 0)
            if HEART_RATE <= sign <= _TEMPERATURE and not (start and u8(payload, start - 1) == _MINUS):
                marks |= marks_of(sign, number)
            if key in (_LABEL, _PERSON):
                form = mix(form, number)
            word = key = UNKNOWN
        elif is_letter(byte):
            while at < len(payload) and _is_in_word(u8(payload, at)) and not _is_hour(payload, at):
                at += 1
            word = max(meaning(payload[start:at], SIGNS), meaning(payload[start:at], _OTHER_KEYS))
            for place in range(start, at):
                form = mix(form, u8(payload, place))
        elif byte in (_COLON, _EQUALS):
            key, word = word, UNKNOWN
            marks |= PERSONAL if key == _PERSON else 0
    return marks, form


@inline
def _is_in_word(byte: Int) -> bool:
    return is_letter(byte) or is_digit(byte) or byte in (_MINUS, _UNDERSCORE)


@inline
def _is_hour(payload: Bytes, at: Int) -> bool:
    """Whether a time of day such as 09:30:00 starts here."""
    return (
        at + 5 < len(payload)
        and u8(payload, at + 2) == _COLON
        and u8(payload, at + 5) == _COLON
        and is_digit(u8(payload, at))
    )
