"""Where incidents are sent."""

from wardwatch.settings.section import Section


class Output(Section):
    pass
