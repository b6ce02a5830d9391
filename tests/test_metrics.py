import numpy as np
import pytest
from scipy.spatial.distance import cdist

from maniport.metrics import foscttm, label_transfer_accuracy, triplet_accuracy


@pytest.mark.parametrize("n_rows", [2, 50, 1500, 5000])
@pytest.mark.parametrize("digits", [0, 8])
def test_foscttm_matches_its_definition(n_rows, digits, rng):
    first = rng.normal(size=(n_rows, 2)).round(digits)
    second = (first + rng.normal(size=first.shape)).round(digits)
    D = cdist(first, second)
    closer = [
        (np.sum(true > D) + (np.sum(true == D) - n_rows) / 2)
        for true in (D.diagonal(), D.diagonal()[:, None])
    ]
    assert foscttm(first, second) == pytest.approx(np.mean(closer) / n_rows / (n_rows - 1))


def test_a_collapsed_embedding_scores_chance():
    assert foscttm(np.ones((40, 2)), np.ones((40, 2))) == 0.5
    assert triplet_accuracy([np.ones((2, 2))] * 2, [[0, 2, 3]]) == 0.5


def test_triplet_accuracy():
    points = [np.array([[0.0], [1.0]]), np.array([[3.0], [-1.0]])]
    assert triplet_accuracy(points, [[0, 1, 2], [0, 2, 1], [0, 1, 3]], weights=[2, 1, 1]) == 2.5 / 4
    with pytest.raises(ValueError, match="row 0: 4 is not"):
        triplet_accuracy(points, [[0, 1, 4]])


def test_label_transfer_skips_unknown_labels():
    source, target = [[0], [1], [5], [6]], [[0.9], [5.2], [9], [2]]
    assert (
        label_transfer_accuracy(source, ["a", None, "b", "b"], target, ["a", "a", np.nan, "a"], 1)
        == 2 / 3
    )
