import pytest
from PIL import Image

from maniport import read
from maniport.io._comparisons import RowIndex, read_pairs, read_triplets


@pytest.fixture
def index(tmp_path):
    (tmp_path / "rna.csv").write_text("id,x\n007,1\nboth,2\n'=a,3\n")
    (tmp_path / "atac.csv").write_text("id,x\nboth,1\n7,2\nNA,3\n")
    return RowIndex({name: read(tmp_path / f"{name}.csv") for name in ("rna", "atac")})


@pytest.mark.parametrize(
    "content",
    [
        "anchor,closer,farther\n007,7,NA\n'=a,atac:both,rna:both\n",
        "Survey\n\nwho;Farther;ANCHOR;closer\nme;NA;007;7\n;;;\nme;rna:both;=a;atac:both\n",
        "head,left,right,winner,loser\n007,1,2,7,NA\nrna:=a,1,2,atac:both,rna:both\n",
    ],
)
def test_triplets(content, index, tmp_path):
    (tmp_path / "t.csv").write_text(content)
    assert read_triplets(tmp_path / "t.csv", index).triplets.tolist() == [[0, 4, 5], [2, 3, 1]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("007,7,8", "no row has the ID '8'"),
        ("007,7,both", "the ID 'both' is ambiguous. Write one of 'rna:both', 'atac:both'"),
        ("007,7,atac:7", "a comparison needs three different rows"),
        ("007,7,", "an ID is missing"),
    ],
)
def test_bad_triplets_are_refused_with_their_line(row, message, index, tmp_path):
    (tmp_path / "t.csv").write_text(f"anchor,closer,farther\n007,7,NA\n\n{row}\n")
    with pytest.raises(ValueError, match=f"t.csv, line 4: {message}"):
        read_triplets(tmp_path / "t.csv", index)


def test_pairs(index, tmp_path):
    (tmp_path / "p.csv").write_text("ATAC,rna\nboth,both\n7,007\n")
    assert read_pairs(tmp_path / "p.csv", index).tolist() == [[1, 3], [0, 4]]
    (tmp_path / "p.csv").write_text("a,b\nboth,both\n")
    with pytest.raises(ValueError, match="header with at least two of the columns 'rna', 'atac'"):
        read_pairs(tmp_path / "p.csv", index)


@pytest.fixture
def pictures(tmp_path):
    (tmp_path / "items/sub").mkdir(parents=True)
    for name in ("1.png", "10.png", "2.png", "sub/5.jpg"):
        Image.new("L", (4, 4)).save(tmp_path / "items" / name)
    return RowIndex({"items": read(tmp_path / "items")})


@pytest.mark.parametrize(
    ("content", "triplets"),
    [
        ("anchor,closer,farther\n5,10,2\n1.png,stimuli/2.png,5.jpg\n", [[3, 1, 2], [0, 2, 3]]),
        (
            "head,left,right,winner,loser,left_filename,right_filename,head_filename,"
            "winner_filename\n1,2,5,5,2,1.png,10.png,2.png,10.png\n",
            [[2, 1, 0]],
        ),
        ("image1,image2,image3,rt,odd\n1,2,5,0.4,2\n", [[0, 3, 2], [3, 0, 2]]),
        ("x,y,z,Odd one out\n1,2,5,5\n", [[0, 2, 3], [2, 0, 3]]),
    ],
)
def test_answers_from_other_tools(content, triplets, pictures, saved):
    answers = read_triplets(saved(content), pictures)
    assert answers.triplets.tolist() == triplets
    assert answers.lines[0] == 2


def test_answers_that_name_no_one_picture(pictures, saved, tmp_path):
    with pytest.raises(ValueError, match="line 2: the odd one, '10', must be one of"):
        read_triplets(saved("a,b,c,odd\n1,2,5,10\n"), pictures)
    Image.new("L", (4, 4)).save(tmp_path / "items/5.png")
    with pytest.raises(ValueError, match=r"'5' is ambiguous. Write one of '5.png', 'sub/5.jpg'"):
        read_triplets(
            saved("anchor,closer,farther\n5,1,2\n"), RowIndex({"items": read(tmp_path / "items")})
        )
