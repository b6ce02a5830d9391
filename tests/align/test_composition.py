"""Data sets that hold different mixes of rows, or have none in common."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks.alignment_tasks import first_rows
from benchmarks.correspondence import batches, transfer_classes
from maniport import InputError, ManifoldAligner, find_pairs
from maniport.align._transfer import carry


def test_labels_cross_between_opposite_mixes(rng):
    a, b = (
        np.r_[np.arange(15) % 3, np.repeat(order, [300, 50, 10])]
        for order in ([0, 1, 2], [2, 1, 0])
    )
    sets = [2 * rng.normal(size=(3, 10))[y] + rng.normal(size=(len(y), 10)) for y in (a, b)]
    assert np.mean(ManifoldAligner().fit(sets, pairs=first_rows(15)).transfer(a) == b) > 0.97


def test_a_vote_allows_for_the_takers_mix_and_only_then(rng):
    a, b = np.repeat([0, 1], [900, 100]), np.repeat([0, 1], [100, 900])
    A, B, alike = (2.0 * y[:, None] + rng.normal(size=(1000, 1)) for y in (a, b, a))
    assert np.mean(carry(a, A, B, 5, B) == b) > np.mean(carry(a, A, B, 5) == b) + 0.2
    assert np.mean(carry(a, A, alike, 5, alike) == carry(a, A, alike, 5)) > 0.99
    names = np.arange(1000)
    assert np.mean(carry(names, A, alike, 5, alike) == carry(names, A, alike, 5)) > 0.99


def test_unequal_cell_lines(real_data):
    assert np.mean([transfer_classes("snareseq", seed)[0] for seed in range(5)]) >= 0.95


def test_sets_with_nothing_in_common_get_no_pairs(rng):
    sets = [
        rng.normal(size=(300, 8)) @ rng.normal(size=(8, 8)) + 9 * rng.normal(size=8) for _ in "ab"
    ]
    with pytest.warns(UserWarning, match="No pairs were found"):
        found = find_pairs(sets)
    assert found[0, 1].shape == (0, 2)
    with pytest.raises(InputError, match=r"ties the data set 1.*guess_pairs"):
        ManifoldAligner().fit(sets, pairs=found)


def test_a_large_offset_is_undone_if_the_shapes_agree(rng):
    mixing = rng.normal(size=(8, 8))
    A, B = rng.normal(size=(2, 300, 8)) @ mixing
    first, second = find_pairs([A, B + 100])[0, 1].T
    assert len(first) > 100
    assert np.square(A[first] - B[second]).mean() < 0.2 * A.var()


def test_clusters_that_one_set_lacks_stay_unpaired(rng):
    centres, a, b = 3 * rng.normal(size=(3, 10)), np.arange(400) % 2, 1 + np.arange(400) % 2
    A, B = (centres[y] + rng.normal(size=(400, 10)) for y in (a, b))
    first, second = find_pairs([A, B + 0.3])[0, 1].T
    assert len(first) > 50
    assert (a[first] == b[second]).all()


def test_two_cell_lines_join_only_through_their_mixture(real_data):
    sets, lines = batches("jurkat_293t")
    found = find_pairs(sets)
    assert not len(found["jurkat", "t293"])
    model = ManifoldAligner().fit(sets, pairs=found)
    for pure, other in ("jurkat", "t293"), ("t293", "jurkat"):
        matches = model.match(pure, "half")
        assert np.mean(lines["half"][matches.indices[:, 0]] == pure) > 0.97
        assert matches.unmatched.mean() < 0.2
        assert model.match(pure, other).unmatched.mean() > 0.9


def test_pairs_are_found_through_blanks_and_categories(rng):
    size, kind = rng.normal(size=200), rng.choice(["x", "y", "z"], 200)
    a = pd.DataFrame({"kind": kind, "size": np.where(np.arange(200) % 10, size, np.nan)})
    b = pd.DataFrame({"size": 25 * size, "kind": np.where(np.arange(200) < 9, "a new one", kind)})
    first, second = find_pairs([a, b])[0, 1].T
    assert len(first) > 100
    assert np.mean(kind[first] == kind[second]) > 0.97
    assert_allclose(np.corrcoef(size[first], size[second])[0, 1], 1, atol=0.1)
    with pytest.raises(InputError, match="'kind' holds numbers in one"):
        find_pairs([a, b.assign(kind=size)])
