"""acc's benchmarks. Run `python -m bench --help`, and see docs/performance.md."""
