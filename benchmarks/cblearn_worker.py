"""Runs in cblearn's own environment: reads jobs from stdin, and answers on stdout, as JSON."""

import json
import sys
import time

import numpy as np
from cblearn.embedding import SOE, TSTE

for line in sys.stdin:
    job = json.loads(line)
    model = {"SOE": SOE, "TSTE": TSTE}[job["method"]](job["n_components"], random_state=0)
    start = time.perf_counter()
    model.fit(np.array(job["triplets"]), n_objects=job["n_rows"])
    print(json.dumps([time.perf_counter() - start, model.embedding_.tolist()]), flush=True)
