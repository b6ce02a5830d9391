"""Scores against a count, printed as table rows and drawn into docs/images."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.timing import print_row


class Curves:
    def __init__(self, name, x_label, y_label):
        self.name, self.labels, self.panels = name, {"xlabel": x_label, "ylabel": y_label}, {}

    def add(self, panel, method, counts, scores):
        self.panels.setdefault(panel, []).append((method, counts, scores))
        print_row(
            panel, method, *(f"{n}: {score:.3f}" for n, score in zip(counts, scores, strict=True))
        )

    def finish(self):
        n_rows, n_columns = -(-len(self.panels) // 3), min(3, len(self.panels))
        figure = Figure((3.4 * n_columns, 2.9 * n_rows), layout="constrained")
        axes = figure.subplots(n_rows, n_columns, squeeze=False).ravel()
        for ax, (title, lines) in zip(axes, self.panels.items(), strict=True):
            for method, counts, scores in lines:
                ax.plot(counts, scores, "o-", label=method)
            ax.set(title=title, xscale="log", **self.labels)
            ax.set_xticks(counts, map(str, counts))
            ax.minorticks_off()
            ax.grid(alpha=0.3)
        figure.legend(
            *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
        )
        figure.savefig(Path(__file__).parents[1] / "docs" / "images" / f"{self.name}.png", dpi=100)
