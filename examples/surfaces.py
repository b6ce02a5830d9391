"""The poster's first experiment: embedding two surfaces alone, against aligning them."""

from _common import keep
from matplotlib.figure import Figure

from maniport import SDMA, LaplacianAligner, ManifoldAligner, datasets, metrics, plot

sets, places = datasets.make_surfaces(random_state=0)
train, test = (datasets.make_triplets(places, 1000, random_state=seed) for seed in (1, 2))
results = {
    "Each embedded alone": [LaplacianAligner(n_neighbors=6).fit(X).embeddings_[0] for X in sets],
    "SDMA": SDMA().fit(sets, triplets=train).embeddings_,
    "ManifoldAligner": ManifoldAligner().fit(sets, triplets=train).embeddings_,
}

figure = Figure((12, 3.6), layout="constrained")
for ax, (name, embeddings) in zip(figure.subplots(1, 3), results.items(), strict=True):
    print(title := f"{name}: {metrics.triplet_accuracy(embeddings, test):.0%} of new triplets")
    named = dict(zip(["S-curve", "Swiss roll"], embeddings, strict=True))
    plot.embeddings(named, [own[:, 0] for own in places], title=title, ax=ax)
    ax.get_legend().set_visible(name == "ManifoldAligner")
keep(figure, "surfaces")
