"""Collects runs and turns them into a Markdown table or JSON."""

from __future__ import annotations

import statistics
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass
class Outcome:
    """All runs of one scenario by one agent."""

    samples: dict[str, list[float]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    skipped: str | None = None

    def median(self, figure: str) -> float | None:
        """None if any run failed: a median of only the good runs would flatter the agent."""
        return None if self.errors or figure not in self.samples else statistics.median(self.samples[figure])


Results = dict[str, dict[str, Outcome]]  # by scenario, then by agent label


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def _cell(outcome: Outcome, figure: str, best_peer: float) -> str:
    value = outcome.median(figure)
    if value is None:
        return "skipped" if outcome.skipped else "FAILED"
    return _number(value) + (f" ({_number(value / best_peer)}x)" if best_peer > 0 else "")


def table(results: Results, labels: list[str], peers: list[str]) -> str:
    rows, notes = [["scenario", "median (ratio to best peer)", *labels]], []
    for scenario, outcomes in results.items():
        for figure in dict.fromkeys(name for outcome in outcomes.values() for name in outcome.samples) or ["-"]:
            best = min((value for peer in peers if (value := outcomes[peer].median(figure)) is not None), default=0.0)
            rows.append([scenario, figure, *(_cell(outcomes[label], figure, best) for label in labels)])
        notes += [f"- {scenario}, {label}: {error}" for label in labels for error in outcomes[label].errors]
    widths = [max(map(len, column)) for column in zip(*rows, strict=False)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    return "\n".join(lines + ([""] + notes if notes else []))


def as_json(results: Results) -> dict[str, Any]:
    return {
        scenario: {
            label: {"medians": {figure: outcome.median(figure) for figure in outcome.samples}, **asdict(outcome)}
            for label, outcome in outcomes.items()
        }
        for scenario, outcomes in results.items()
    }
