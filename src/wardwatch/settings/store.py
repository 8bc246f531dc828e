"""Where a site is stored, and for how long."""

from pydantic import Field

from wardwatch.settings.section import Section


class Store(Section):
    pass


class Retention(Section):
    days: int = Field(default=400, gt=0)  # over a year, for a yearly review
    megabytes: int = Field(default=2000, gt=0)
