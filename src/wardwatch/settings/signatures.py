"""Known bad addresses and domains."""

from wardwatch.settings.section import Section


class Signatures(Section):
    pass
