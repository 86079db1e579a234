"""Five million people and over 100 million events, with every model: does it fit in 8 GB?"""

from tests.benchmarks.populations import last_three_years, score


def main():
    score(last_three_years(5_000_000))
