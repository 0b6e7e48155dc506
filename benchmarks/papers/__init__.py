"""The four papers' experiments. `python -m benchmarks.papers` prints the tables of docs/papers.md."""

import os

# Before NumPy loads: the run times compare algorithms, so none may use a second core.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
