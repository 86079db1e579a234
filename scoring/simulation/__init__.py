"""A fictional population and five years of its health records, for the demo and the benchmarks."""
