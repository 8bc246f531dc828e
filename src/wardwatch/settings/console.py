"""How the web console listens."""

from wardwatch.settings.section import Section


class Console(Section):
    pass
