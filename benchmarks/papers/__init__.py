"""The four papers' experiments. `python -m benchmarks.papers` prints the tables of docs/papers.md."""
