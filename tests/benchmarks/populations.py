"""Simulated tables and scored workspaces of any size, shared between the benchmarks."""

from datetime import date

from scoring.simulation.simulate import simulate
from tests.benchmarks.measure import kept, measure_module

END = date(2026, 12, 31)


def tables(people, only=None):
    return kept(f"tables-{people}", lambda folder: simulate(folder, people, end=END, seed=7, tables=only))


def scored(people):
    """A workspace with every model. Copy it before changing it."""

    def score(folder):
        took = measure_module("riskboard", "score", tables(people), "--workspace", folder)
        print(f"  Scored {people:,} people with every model: {took.seconds:.0f} s, {took.megabytes:,.0f} MB")
        print("".join(f"    {line}\n" for line in took.answer.splitlines() if line.endswith(" s)")), end="")

    return kept(f"workspace-{people}", score)
