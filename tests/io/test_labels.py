"""A file of labels is joined by a column that both files have."""

import numpy as np
import pandas as pd
import pytest

from maniport import InputError, read


@pytest.fixture
def data(rng):
    frame = pd.DataFrame(rng.normal(size=(40, 2)).round(3), columns=["a", "b"])
    return frame.assign(kind=rng.choice(list("xyz"), 40), code=rng.permutation(9000)[:40] + 1000)


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


@pytest.mark.parametrize("theirs", ["code", "Code ", "animal"])
@pytest.mark.parametrize("label", ["kind", None])
@pytest.mark.parametrize("index", [False, True])
def test_a_key_of_any_name_joins_and_is_no_feature(theirs, label, index, data, saved):
    labels = shuffled(data[["kind", "code"]]).rename(columns={"code": theirs})
    path = saved(data.drop(columns="kind").to_csv(index=index))
    table = read(path, labels=saved(labels, "labels.csv"), label=label)
    assert table.labels.tolist() == data["kind"].tolist()
    assert table.schema.feature_names == ["a", "b"]
    assert index or table.ids.tolist() == list(map(str, data["code"]))


def test_keys_of_groups_and_of_two_columns(data, saved):
    data = data.assign(tray=np.arange(40) // 8, slot=np.arange(40) % 8 * 3)
    path = saved(data[["a", "b", "tray", "slot"]])
    table = read(path, labels=saved(shuffled(data[["tray", "slot", "kind"]]), "labels.csv"))
    assert (table.labels.tolist(), table.X.shape) == (data["kind"].tolist(), (40, 2))
    table = read(path, labels=saved("tray,kind\n4,e\n3,d\n2,c\n1,b\n0,a\n", "labels.csv"))
    assert "".join(table.labels[::8]) == "abcde"
    assert table.ignored == ["tray (it joins the labels; --keep keeps it)"]
    assert read(path, labels=path.with_name("labels.csv"), keep="tray").X.shape == (40, 4)


def test_a_shared_feature_stays_a_feature(data, saved):
    data = data.assign(age=[30, 41] * 20)
    path = saved(data.drop(columns="kind"))
    table = read(path, labels=saved(shuffled(data), "labels.csv"), label="kind")
    assert table.labels.tolist() == data["kind"].tolist()
    assert table.schema.feature_names == ["a", "b", "age"]
    in_order = saved(data[["age", "kind"]], "labels.csv")
    assert read(path, labels=in_order, label="kind").labels.tolist() == data["kind"].tolist()


def test_unclear_joins_are_refused(data, saved):
    data = data.assign(tag=[f"t{i}" for i in range(40)], age=[30, 41] * 20)
    path = saved(data.drop(columns="kind"))
    for labels, message in [
        (data[["code", "tag", "kind"]].assign(tag=data["tag"].to_numpy()[::-1]), "the labels"),
        (data[["code", "kind"]].assign(code=data["code"] + 1), "no label for the row"),
        (shuffled(data[["age", "kind"]]), "when joined by 'age'"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path, labels=saved(labels, "labels.csv"), label="kind")
    for column in ("code", "tag"):
        with pytest.raises(InputError, match="IDs but no labels"):
            read(path, labels=saved(shuffled(data[[column]]), "labels.csv"))


def test_measured_labels_are_no_ids(data, saved):
    labels = saved(pd.DataFrame({"sugar": np.linspace(1.01, 3, 40)}), "labels.csv")
    assert read(saved(data[["a", "b"]]), labels=labels).labels[0] == "1.01"
