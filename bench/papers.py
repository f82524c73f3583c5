"""Both papers' experiments on our data: tables on standard output, and plots beside the papers' own figures.

usage: python -m bench.papers READERS DATA [--out docs/images]
"""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib import pyplot
from matplotlib.axes import Axes

from bench import indexing_paper, mce_paper
from bench.accuracy import MODEL
from bench.readers import Trials, read_readers
from bench.running import read_set
from bench.tables import header, row
from edgeidx.config.settings import Voices

REFINEMENTS = ("none", "mce", "improved-mce")
# Lv and Li's identification rates from 5 s, for each of those.
QUOTED_RATES = {
    "map": (61.3, 64.2, 64.3),
    "mllr": (75.6, 80.1, 80.3),
    "mllr-map": (77.1, 80.5, 80.8),
    "eigenvoices": (85.2, 88.2, 90.2),
}


def show(
    axes: Axes, label: str, unit: str, along: Sequence[float], curves: Mapping[str, Sequence[float]], digits: int = 1
) -> None:
    header(f"{unit}, against {label}", map(str, along))
    for name, values in curves.items():
        row(name, (f"{value:.{digits}f}" for value in values))
        axes.plot(along, values, marker="o", markersize=4, label=name)
    axes.set(xlabel=label, ylabel=unit)
    axes.legend(fontsize=8)


def quote(axes: Axes, points: Sequence[tuple[float, float, int]]) -> None:
    """The paper's figures, as stars in the colour of the curve that each belongs to."""
    for x, y, curve in points:
        axes.plot(x, y, "*", markersize=12, color=f"C{curve}")


def indexing(data: Path, out: Path) -> None:
    recordings = read_set(data / "staged/table") + read_set(data / "real/ami")
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    show(left, "GLR threshold", "share", indexing_paper.THRESHOLDS, indexing_paper.precision_and_recall(recordings), 2)
    quote(left, [(0, 0.67, 0), (0, 0.69, 1), (-0.1, 0.55, 0), (-0.1, 0.78, 1), (-0.1, 0.74, 2)])
    show(
        right,
        "seconds in the first turn",
        "% named rightly",
        indexing_paper.FIRST_TURNS,
        indexing_paper.first_turn_accuracy(recordings),
    )
    figure.savefig(out / "indexing.png", dpi=90)
    header("errors within meetings", ["as learnt", "after improved MCE", "seconds"])
    row("voice network", map(str, mce_paper.errors_within_meetings(recordings)))


def identification(trials: Trials, out: Path) -> None:
    def rates(adaptation: str, refinement: str) -> list[float]:
        settings = Voices(adaptation=adaptation, refinement=refinement)
        return [mce_paper.identified(trials, seconds, 20, settings) for seconds in mce_paper.LENGTHS]

    figure, panels = pyplot.subplots(2, 3, figsize=(10, 6), layout="constrained", sharey=True)
    for axes, method in zip(panels.flat, [*QUOTED_RATES, "rc-mes"], strict=False):
        curves = {f"{method}, {refinement}": rates(method, refinement) for refinement in REFINEMENTS}
        show(axes, "seconds enrolled", "% identified", mce_paper.LENGTHS, curves)
        quote(axes, [(5, rate, curve) for curve, rate in enumerate(QUOTED_RATES.get(method, ()))])
    baselines = {"GMM-UBM": rates("map", "none"), "plain GMM": rates("gmm", "none")}
    show(panels[1, 2], "seconds enrolled", "% identified", mce_paper.LENGTHS, baselines)
    quote(panels[1, 2], [(30, 94.1, 0), (30, 88.2, 1)])
    figure.savefig(out / "identification.png", dpi=90)
    header("60 speakers, 30 s each", REFINEMENTS)
    row(
        "% identified", (f"{mce_paper.identified(trials, 30, 60, Voices(refinement=each)):.1f}" for each in REFINEMENTS)
    )


def training_time(trials: Trials, out: Path) -> None:
    kinds, usual = {"MCE": None, "improved MCE": mce_paper.RIVALS}, len(MODEL.ubm.mixture.weights)
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.2), layout="constrained")
    for axes, label, along, sizes in (
        (left, "speakers", mce_paper.SPEAKERS, [(count, usual) for count in mce_paper.SPEAKERS]),
        (right, "Gaussians (20 speakers)", mce_paper.GAUSSIANS, [(20, count) for count in mce_paper.GAUSSIANS]),
    ):
        curves = {
            name: [mce_paper.training_seconds(trials, *size, rivals) for size in sizes]
            for name, rivals in kinds.items()
        }
        show(axes, label, "CPU seconds", along, curves, 2)
    figure.savefig(out / "mce-time.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    indexing(arguments.data, arguments.out)
    trials = Trials(read_readers(arguments.readers), arguments.data / "rooms", MODEL)
    identification(trials, arguments.out)
    training_time(trials, arguments.out)


if __name__ == "__main__":
    main()
