"""SNARE-seq: align chromatin with gene expression from 20 cells that were measured in both."""

import numpy as np
from _common import keep

from maniport import ManifoldAligner, datasets, metrics, plot

atac, rna, cell_lines = datasets.fetch_snareseq()
known, others = np.split(np.random.default_rng(0).permutation(len(rna)), [20])

model = ManifoldAligner(metric="cosine")
model.fit({"RNA": rna, "ATAC": atac}, pairs={("RNA", "ATAC"): np.column_stack([known, known])})
foscttm = metrics.foscttm(*(own[others] for own in model.embeddings_))
right = np.mean(model.transfer(cell_lines, "RNA", "ATAC") == cell_lines)
print(title := f"From 20 pairs: FOSCTTM {foscttm:.3f}, {right:.0%} of cell lines carried over")
lines = [f"cell line {line}" for line in cell_lines]
keep(plot.embeddings(model, [lines, lines], title=title), "single_cells")
