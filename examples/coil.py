"""The poster's second experiment: three turning objects from COIL-20."""

import numpy as np
from _common import keep

from maniport import ManifoldAligner, datasets, plot

views, angles = zip(*map(datasets.fetch_coil20, (1, 3, 6)), strict=True)
circles = [np.column_stack([np.cos(a), np.sin(a)]) for a in np.radians(angles)]
train, test = (datasets.make_triplets(circles, n, random_state=n) for n in (400, 5000))
names = ["duck", "first car", "second car"]
sets = {name: own.reshape(72, -1) for name, own in zip(names, views, strict=True)}

model = ManifoldAligner().fit(sets, triplets=train)
print(title := f"COIL-20 from 400 comparisons: {model.score(test):.0%} of new ones hold")
keep(plot.embeddings(model, angles, title=title), "coil")
keep(plot.matched_images(model, views, rows=range(0, 72, 6)), "coil_matches")
