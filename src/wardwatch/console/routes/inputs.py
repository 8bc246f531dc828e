"""What callers may ask and send. Pages take these as forms, and the API as JSON."""

from typing import Annotated, Any, Literal

from fastapi import Path
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from wardwatch.detectors.finding import KINDS, Severity
from wardwatch.devices.device import Asset
from wardwatch.site.review import MAX_DAYS, MAX_NOTE
from wardwatch.store.incident_queries import IncidentFilter
from wardwatch.store.suppressions import Scope

MAX_TEXT, MAX_OFFSET, MAX_LIMIT = 200, 10_000_000, 500

SeverityName = Literal["info", "low", "medium", "high", "critical"]
Status = Literal["open", "confirmed", "dismissed", "suppressed"]
Criticality = Literal["low", "medium", "high", "critical"]
Kind = Literal[KINDS]  # type: ignore[valid-type]


def _given(value: Any) -> Any:
    """A form sends a field that was left blank as an empty text."""
    if isinstance(value, list):
        return [one for one in value if one != ""]
    return value.strip() or None if isinstance(value, str) else value


def _separate(value: Any) -> Any:
    """A form has one field for several networks."""
    return (
        [part for one in value for part in str(one).replace(",", " ").split()]
        if type(value) is list
        else value
    )


Blank = BeforeValidator(_given)
Text = Annotated[Annotated[str, Field(max_length=MAX_TEXT)] | None, Blank]
Note = Annotated[Annotated[str, Field(max_length=MAX_NOTE)] | None, Blank]
Networks = Annotated[list[str], BeforeValidator(_separate), Field(description="Addresses or networks.")]
Number = Annotated[int, Path(ge=1, lt=1 << 31)]
Numbered = Annotated[int | None, Field(ge=1, lt=1 << 31)]


class Paging(BaseModel):
    offset: int = Field(default=0, ge=0, le=MAX_OFFSET, description="How many to skip.")
    limit: int = Field(default=50, ge=1, le=MAX_LIMIT, description="How many to give.")


class IncidentSearch(Paging):
    q: Text = Field(default=None, description="Text in its summary, addresses, id or devices' names.")
    status: Annotated[list[Status], Blank] = Field(default=[], description="By default, any.")
    severity: Annotated[list[SeverityName], Blank] = Field(default=[], description="By default, any.")
    kind: Annotated[list[Kind], Blank] = Field(default=[], description="By default, any.")
    device: Text = Field(default=None, description="The id of a device that has a part in it.")
    sort: Literal["severity", "latest", "oldest"] = "severity"

    def filter(self) -> IncidentFilter:
        return IncidentFilter(
            statuses=tuple(self.status),
            severities=tuple(Severity[name.upper()] for name in self.severity),
            kinds=tuple(self.kind),
            text=self.q or "",
            device=self.device,
        )


class DeviceSearch(Paging):
    q: Text = Field(default=None, description="Text in its names, addresses, MAC, maker, model or location.")
    role: Text = Field(default=None, description="Such as pump or pacs, or unidentified.")
    criticality: Annotated[Criticality | None, Blank] = None
    sort: Literal["address", "name", "role", "location", "criticality", "last_seen"] = "address"

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude={"q"}) | {"text": self.q or ""}


class Change(BaseModel):
    """A misspelt field is refused: to ignore it could widen a suppression or clear a name."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_csrf(cls, fields: Any) -> Any:
        return (
            {name: one for name, one in fields.items() if name != "csrf"} if type(fields) is dict else fields
        )


class Confirmation(Change):
    note: Note = None


class Dismissal(Change):
    reason: Literal["false-alarm", "authorised", "duplicate"] = Field(
        description="Only a false alarm changes what counts as normal."
    )
    note: Note = None


class Comment(Change):
    text: str = Field(min_length=1, max_length=MAX_NOTE)


class Suppression(Change):
    """Of incidents similar to one."""

    reason: str = Field(min_length=1, max_length=MAX_NOTE)
    days: float = Field(default=30, gt=0, le=MAX_DAYS, description="When it expires.")


class ScopedSuppression(Suppression):
    """An incident is hidden if it meets every part that is given."""

    kind: Annotated[Kind | None, Blank] = None
    detector: Text = None
    sources: Networks = []
    targets: Networks = []

    def scope(self) -> Scope:
        return Scope(self.kind, self.detector, tuple(self.sources), tuple(self.targets))


class DeviceEdit(Change):
    """A field that is left out falls back to the hospital's asset list."""

    name: Text = None
    location: Text = None
    criticality: Annotated[Criticality | None, Blank] = None

    def asset(self) -> Asset:
        return Asset(self.name, self.location, self.criticality)
