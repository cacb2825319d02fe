"""Judges how a cost grows with the input, as a row of a Markdown table."""

from __future__ import annotations

from dataclasses import dataclass

from trial import Case, Cost

SCALE = 10
# Linear work grows by SCALE and quadratic work by its square. Caches and noise account for a little more than SCALE.
MOST_GROWTH = 25
# Less than these cannot be told from noise, so growth is counted from them.
LEAST_CPU_MS, LEAST_MB = 25, 4

HEAD = (
    "| Case | Large input | Way | Wall ms | CPU ms | Peak MB | CPU growth | Memory growth | Result |\n"
    "|---|---|---|--:|--:|--:|--:|--:|---|"
)


@dataclass(frozen=True)
class Row:
    text: str
    passed: bool


def alone(case: Case, way: str, cost: Cost) -> Row:
    return _row(case, way, [*(f"{figure:,.0f}" for figure in cost), "", ""], "")


def judged(case: Case, way: str, empty: Cost, small: Cost, large: Cost) -> Row:
    growths = {
        "CPU": _growth(empty.cpu_ms, small.cpu_ms, large.cpu_ms, LEAST_CPU_MS),
        "memory": _growth(empty.peak_mb, small.peak_mb, large.peak_mb, LEAST_MB),
    }
    figures = [f"{before:,.0f} → {after:,.0f}" for before, after in zip(small, large, strict=True)]
    steep = " and ".join(name for name, growth in growths.items() if growth > MOST_GROWTH)
    return _row(case, way, figures + [f"{growth:.1f}" for growth in growths.values()], steep and f"{steep} too steep")


def failed(case: Case, way: str, error: Exception) -> Row:
    return _row(case, way, [""] * 5, " ".join(f"{type(error).__name__}: {error}".replace("|", "/").split()))


def _growth(empty: float, small: float, large: float, least: float) -> float:
    return max(large - empty, least) / max(small - empty, least)


def _row(case: Case, way: str, figures: list[str], fault: str) -> Row:
    cells = [
        f"`{case.name}`",
        case.about.format(f"{case.size:,}"),
        way,
        *figures,
        f"FAILED: {fault}" if fault else "ok",
    ]
    return Row(f"| {' | '.join(cells)} |", not fault)
