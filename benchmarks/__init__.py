"""Measurements that the docs quote."""

import os
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"
