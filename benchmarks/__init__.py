"""Timings against peers. Run them all with `python -m benchmarks`."""
