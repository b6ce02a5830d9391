"""The poster's third experiment: head poses of three people in Pointing'04."""

import numpy as np
from _common import keep

from maniport import ManifoldAligner, datasets, plot

faces, poses = zip(*map(datasets.load_pointing04, (1, 2, 3)), strict=True)
train, test = (datasets.make_triplets(poses, n, random_state=n) for n in (400, 5000))
sets = {f"person {i}": own.reshape(93, -1) for i, own in enumerate(faces, 1)}

model = ManifoldAligner(metric="correlation").fit(sets, triplets=train)
error = np.abs(model.transfer(poses[0]) - poses[1]).mean()
print(title := f"Head poses from 400 comparisons: {model.score(test):.0%} of new ones hold")
print(f"Pan and tilt, carried from person 1 to person 2, are off by {error:.0f} degrees")
keep(plot.embeddings(model, [own[:, 0] for own in poses], title=title), "head_poses")
keep(plot.matched_images(model, faces, rows=12), "head_poses_matches")
