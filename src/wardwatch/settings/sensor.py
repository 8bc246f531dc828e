"""How the live sensor runs."""

from wardwatch.settings.section import Section


class Sensor(Section):
    pass
