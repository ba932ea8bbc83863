"""Plots, as SVG. Users' labels are drawn as they were typed."""

import io
import logging
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from nea_disco.evaluation.bootstrap import Estimate
from nea_disco.progress import printable
from nea_disco.report.blocks import Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#999999")
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "nea-disco",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_LEGEND_BELOW: dict[str, Any] = {"loc": "outside lower center", "ncols": 2}
_LONGEST_LABEL = 38
_MOST_TICKS = 13

# Each line's points.
Lines = list[list[tuple[float, Estimate]]]


@contextmanager
def _drawing(into: io.StringIO, x_label: str, y_label: str, height: float = 3.1) -> Iterator["Axes"]:
    # On its first run, Matplotlib tells of its font cache.
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    from matplotlib import style
    from matplotlib.figure import Figure

    # It also warns of letters that its own font lacks, but the browser's fonts draw them.
    with style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(5.2, height), layout="constrained")
        yield figure.add_subplot(xlabel=x_label, ylabel=y_label)
        figure.savefig(into, format="svg", dpi=200, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))


def _label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def _numbers(estimates: Sequence[Estimate]) -> np.ndarray:
    """Values, lows and highs."""
    return np.array(estimates, float).reshape(-1, 3).T


def bars(caption: str, x_label: str, labels: Sequence[str], series: Mapping[str, Sequence[int]]) -> Plot:
    svg = io.StringIO()
    places = np.arange(len(labels))
    width = 0.8 / len(series)
    with _drawing(svg, x_label, "Essays") as axes:
        for number, (name, counts) in enumerate(series.items()):
            axes.bar(places - 0.4 + (number + 0.5) * width, counts, width, label=name, color=_COLOURS[number])
        every = -(-len(labels) // _MOST_TICKS)
        axes.set_xticks(places[::every], labels[::every], rotation=40 * (max(map(len, labels)) > 4))
        axes.locator_params(axis="y", integer=True)
        axes.figure.legend(loc="outside upper center", ncols=len(series))
    return Plot(caption, svg.getvalue())


def lines(
    caption: str, x_label: str, y_label: str, series: Mapping[str, Lines], log_x: bool = False, zero: bool = False
) -> Plot:
    """A series may have several lines, as a system has folds. An interval is a band, and `zero` a level line."""
    svg = io.StringIO()
    handles = {}
    with _drawing(svg, x_label, y_label, 3.1 + 0.22 * (-(-len(series) // 2))) as axes:
        for (name, runs), colour in zip(series.items(), cycle(_COLOURS)):
            for points in runs:
                x = [place for place, _ in points]
                y, low, high = _numbers([found for _, found in points])
                (handles[name],) = axes.plot(x, y, "o-", color=colour, markersize=3, alpha=1 if len(runs) < 2 else 0.6)
                axes.fill_between(x, low, high, color=colour, alpha=0.1, linewidth=0)
        if zero:
            axes.axhline(0, color=_COLOURS[-1], linewidth=1)
        if log_x:
            ticks = sorted({place for runs in series.values() for points in runs for place, _ in points})
            axes.set_xscale("log")
            axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
            axes.minorticks_off()
        else:
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.figure.legend(handles.values(), map(_label, handles), **_LEGEND_BELOW)
    return Plot(caption, svg.getvalue())


def over_time(
    caption: str, y_label: str, periods: Sequence[str], series: Mapping[str, Mapping[str, Estimate]], zero: bool = False
) -> Plot:
    """Each series has its figure for some of the `periods`. An interval is a bar, and `zero` a level line."""
    svg = io.StringIO()
    handles = []
    has_legend = len(series) > 1
    with _drawing(svg, "", y_label, 3.6 + 0.22 * (-(-len(series) // 2)) * has_legend) as axes:
        for number, (points, colour) in enumerate(zip(series.values(), cycle(_COLOURS))):
            # The bars of different series stand side by side.
            places = np.arange(len(periods)) + 0.05 * (number - (len(series) - 1) / 2)
            values, lows, highs = _numbers([points.get(period, Estimate(None)) for period in periods])
            axes.vlines(places, lows, highs, color=colour, alpha=0.45)
            handles += axes.plot(places, values, "o-", color=colour, markersize=4)
        if zero:
            axes.axhline(0, color=_COLOURS[-1], linewidth=1)
        every = -(-len(periods) // _MOST_TICKS)
        labels = list(map(_label, periods[::every]))
        axes.set_xticks(range(0, len(periods), every), labels, rotation=40, ha="right", rotation_mode="anchor")
        if has_legend:
            axes.figure.legend(handles, map(_label, series), **_LEGEND_BELOW)
    return Plot(caption, svg.getvalue())


def scatter(caption: str, places: np.ndarray, values: np.ndarray) -> Plot:
    """Points coloured by floats, or by their commonest labels. The rest are grey."""
    svg = io.StringIO()
    size = 9 if len(places) > 200 else 25
    with _drawing(svg, "First component", "Second component", 4.2 + (values.dtype.kind != "f")) as axes:
        draw: Callable[..., Any] = partial(axes.scatter, s=size, linewidths=0, rasterized=True)
        draw(*places.T, color="#d0d4d8")
        if values.dtype.kind == "f":
            axes.figure.colorbar(draw(*places.T, c=values, cmap="viridis"))
        else:
            labels = [label for label, _ in Counter(filter(None, values)).most_common(len(_COLOURS) - 2)]
            colours = zip(labels, _COLOURS, strict=False)
            handles = [draw(*places[values == label].T, color=colour) for label, colour in colours]
            axes.figure.legend(handles, map(_label, labels), fontsize=8, markerscale=2, **_LEGEND_BELOW)
    return Plot(caption, svg.getvalue())


def intervals(caption: str, x_label: str, rows: Sequence[tuple[str, Estimate]], allowed: float = 0) -> Plot:
    """A row for each label, beside a line at zero and a band of what is `allowed`."""
    svg = io.StringIO()
    places = np.arange(len(rows))
    values, lows, highs = _numbers([found for _, found in rows])
    with _drawing(svg, x_label, "", 1.1 + 0.3 * len(rows)) as axes:
        axes.axvspan(-allowed, allowed, color=_COLOURS[2], alpha=0.12, linewidth=0)
        axes.axvline(0, color=_COLOURS[-1], linewidth=1)
        axes.hlines(places, lows, highs, color=_COLOURS[0])
        axes.plot(values, places, "o", color=_COLOURS[0])
        axes.set_yticks(places, [_label(label) for label, _ in rows])
        axes.set_ylim(len(rows) - 0.5, -0.5)
    return Plot(caption, svg.getvalue())
