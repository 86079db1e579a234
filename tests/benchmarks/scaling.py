"""How `score` grows with ten times the people, every model being fitted and scored."""

from itertools import pairwise

from tests.benchmarks.populations import score, tables


def main():
    for fewer, more in pairwise(score(tables(people)) for people in (13_000, 130_000, 1_300_000)):
        print(f"  Ten times the people took {more / fewer:.1f} times as long")
