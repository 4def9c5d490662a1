"""`make bench` runs these benchmarks. docs/performance.md has the method and the figures."""
