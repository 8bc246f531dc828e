"""Known bad addresses and domains, and Suricata's rules."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from wardwatch.settings.section import Section


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).absolute()


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


class Signatures(Section):
    lists: Annotated[
        tuple[Annotated[Path, AfterValidator(_beside_settings)], ...], BeforeValidator(_listed)
    ] = ()
    ignored_rules: Annotated[tuple[int, ...], BeforeValidator(_listed)] = ()  # Suricata's signature ids
