"""The poster's fourth experiment: expressions across people, and across halves of one face."""

import numpy as np
from _common import keep

from maniport import ManifoldAligner, datasets, metrics, plot

# Yale: the answers say that an image is closer to the same condition than to another.
faces = [datasets.fetch_yale(person)[0] for person in (1, 2, 3)]
conditions = [np.eye(11)] * 3
triplets = np.unique(datasets.make_triplets(conditions, 5000, random_state=0), axis=0)
train, test = np.split(np.random.default_rng(0).permutation(triplets), [200])
model = ManifoldAligner(10).fit(
    {f"person {i}": own.reshape(11, -1) for i, own in enumerate(faces, 1)}, triplets=train
)
print(f"Yale, from 200 comparisons: {model.score(test):.0%} of the others hold")
keep(plot.matched_images(model, faces, rows=range(11)), "yale_matches")

# Frey: 100 frames tie the eyes to the mouth, and the others are matched.
frames = np.random.default_rng(0).permutation(datasets.load_frey())
halves = {"upper half": frames[:, :14], "lower half": frames[:, 14:]}
sets = {name: own.reshape(len(own), -1) for name, own in halves.items()}
model = ManifoldAligner().fit(sets, pairs={tuple(sets): [[i, i] for i in range(100)]})
foscttm = metrics.foscttm(*(own[100:] for own in model.embeddings_))
print(f"Frey, from 100 pairs: FOSCTTM {foscttm:.3f}")
rows = np.arange(100, 112)
strips = {
    "upper half": halves["upper half"][rows],
    "its match": halves["lower half"][model.match().indices[rows, 0]],
    "true lower half": halves["lower half"][rows],
}
keep(plot.image_strips(strips), "frey_matches")
