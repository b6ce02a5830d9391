"""Figure 4 of the parallel transport paper: USPS digits 1, 2 and 3 on their way to typed ones."""

import numpy as np
from _common import keep

from maniport import ParallelTransportEncoder, SampledGeodesicFlow, datasets, plot

usps, labels = datasets.fetch_usps()
typed, digits = datasets.make_typed_digits(size=16)
kept = np.isin(labels, [1, 2, 3])
usps, labels, typed = usps[kept], labels[kept], typed[np.isin(digits, [1, 2, 3])]
samples = np.array([usps[labels == digit][1] for digit in (1, 2, 3)])

flow = SampledGeodesicFlow(10, n_subspaces=10).fit_domains(usps, labels, typed).subspaces_
mean = usps.mean(axis=0)
single = ((samples - mean) @ flow @ flow.mT).swapaxes(0, 1) + mean
encoder = ParallelTransportEncoder(10, n_nonzero=10, n_neighbors=54, step_size=0.15)
union = encoder.fit_domains(usps, labels, typed).reconstruct(samples)

strips = {}
for name, rebuilt in [("one subspace", single), ("union", union)]:
    print(f"{name}: mean error {np.linalg.norm(rebuilt - samples[:, None], axis=2).mean():.2f}")
    for digit, steps in enumerate(rebuilt, 1):
        strips[f"{name}, {digit}"] = -steps.clip(0, 1).reshape(-1, 16, 16)
keep(plot.image_strips(strips, title="From handwritten (left) to typed (right)"), "typed_digits")
