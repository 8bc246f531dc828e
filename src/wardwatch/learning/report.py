"""One self-contained HTML page of notes, tables and plots."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wardwatch.files import replacing
from wardwatch.learning.summaries import Section

Plot = Callable[[Axes], Any]

# Names come from users' tables, so a dollar sign in one is not mathematics.
STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
}


def _image(plot: Plot) -> str:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser supplies the font
        figure, drawing = Figure(figsize=(5, 3.8), layout="constrained"), io.BytesIO()
        plot(figure.subplots())
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    return base64.b64encode(drawing.getvalue()).decode()


def _worded_columns(section: Section) -> list[int]:
    columns = enumerate(zip(*section.rows[1:], strict=False))
    return [number for number, cells in columns if all(str(cell)[:1].isalpha() for cell in cells)]


def write_report(
    path: Path, title: str, notes: Iterable[str], sections: Iterable[Section], plots: Mapping[str, Plot]
) -> None:
    source = files("wardwatch.learning").joinpath("report.html").read_text(encoding="utf-8")
    images = {caption: _image(plot) for caption, plot in plots.items()}
    page = jinja2.Template(source, autoescape=True).render(
        title=title, notes=notes, sections=sections, images=images, worded_columns=_worded_columns
    )
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")
