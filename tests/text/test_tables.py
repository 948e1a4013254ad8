import csv
import re

import arff
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io.arff import loadarff

from avatar.errors import AvatarError
from avatar.labels.opening import open_labels
from avatar_plugins.tables import TableReader

read = TableReader().open
CLEAN = "width,load,stuff,class\n1.5,1200.25,cast iron,good\n-2,,steel,bad\n0.125,7,steel,good\n"
COLUMNS = {
    "width": [1.5, -2, 0.125],
    "load": [1200.25, None, 7],
    "stuff": ["cast iron", "steel", "steel"],
    "class": ["good", "bad", "good"],
}


def columns(table):
    """As plain values: numbers, words, and None where missing."""
    return {
        name: [
            None if value != value else field.categories[int(value)] if field.categories else value
            for value in table.read(0, name).tolist()
        ]
        for name, field in table.fields.items()
    }


def rows(table):
    return [list(row) for row in zip(*columns(table).values(), strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200.25", '"$1,200.25"').replace("0.125", "12.5%").replace("-", "−"),
        CLEAN.replace("cast iron", ' "cast iron"').replace(",,", ", n/a ,"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("class\n", "class\nmm,kN,,\n"),
        CLEAN.replace("7,steel,good", "7,steel,GOOD"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("7,steel,good", "7,ｓｔｅｅｌ,good."),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1\u202f200"),
        "Parts tested in 2024\n\n" + CLEAN + "\n,,,\n",
        "Parts,,,\nExported,2024,,\n,,,\n" + CLEAN,
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(write, text):
    table = read(write("parts.csv", text))
    assert (columns(table), table.class_field) == (COLUMNS, "class")


@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False), st.text('ab,;"é \n', max_size=5), st.integers(0, 1)),
        min_size=1,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, cells, delimiter, quoting):
    expected = [[number, f"w{text}w", target] for number, text, target in cells]
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        writer.writerows([["size", "note", "kind"], *expected])
    assert rows(read(path)) == expected


@pytest.mark.parametrize(
    ("text", "features", "target"),
    [
        ("a,Label,b\n1,x,2\n", ["a", "Label", "b"], "Label"),
        (",a,b\n0,1.5,x\n1,2.5,y\n", ["a", "b"], "b"),
        ("a,b\n1,0.5\n2,0.7\n", ["a", "b"], None),
        ("5.1,x\n4.9,x\n3,y\n", ["column1", "column2"], "column2"),
        ("400,410,kind\n1,2,x\n3,4,y\n", ["400", "410", "kind"], "kind"),
        ("a,y\n1.5,0\n2.5,1\n", ["a", "y"], "y"),
        ("Node ID,x,y,a\n1,1.5,2,0\n2,2.5,3,1\n", ["a"], "a"),
        ("node,Z,a\n1,0.5,0\n2,0.7,1\n", ["Z", "a"], "a"),
        ("a,kind,Remarks\n1.5,x,seen\n2.5,y,new\n", ["a", "kind", "Remarks"], "kind"),
        ("id,a\n1,0\n2,1\n2b,1\n", ["a"], "a"),
        ("who,a\n" + "".join(f"Ann{n},{n % 2}\n" for n in range(30)), ["a"], "a"),
        ("doors,a\n" + "2,+\n3,-\n4,+\n5more,-\n" * 5, ["doors", "a"], "a"),
        ("colour,kind\nred,x\nblue,y\n", ["colour", "kind"], "kind"),
    ],
)
def test_features_and_the_class_are_recognised(write, text, features, target):
    table = read(write("a.csv", text))
    assert [name for name, field in table.fields.items() if field.is_feature] == features
    assert table.class_field == target


ARFF = "@relation r\n@attribute a numeric\n@attribute b {x,y}\n@data\n"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", CLEAN + "4,#DIV/0!,steel,bad\n", "line 5: '#DIV/0!' in load is not a number"),
        ("a.csv", "a;b\n1,250;x\n2,500;y\n", "line 2: '1,250' in a is ambiguous"),
        ("a.csv", "a;b\n980;x\n1.500;y\n", "line 3: '1.500' in a is ambiguous"),
        ("a.csv", "a;b\n1.5;x\n2,5;y\n", "line 3: '2,5' in a has another decimal mark"),
        ("a.csv", CLEAN + "4,5", "line 5: expected 4 values, but found 2"),
        ("a.csv", "a,a\n1,2\n", "several columns are called a"),
        ("a.csv", b"a,b\n1,caf\xe9\n", "line 2: not UTF-8"),
        ("a.arff", ARFF + "1,x\n\n2,z\n", "line 7: b is 'z', but must be x, y"),
        ("a.arff", ARFF + "% note\none,x\n", "line 6: 'one' in a is not a number"),
        ("a.arff", ARFF + "{2 x}\n", "line 5: .* no attribute 2"),
        ("a.arff", ARFF, "no rows"),
        ("a.arff", "@attribute a relational\n@data\n", "line 1: .*'relational'"),
        ("a.arff", "a,b\n1,2\n", "line 1: expected @attribute"),
        ("a.names", "x, y.\na: continuous.\n", "a.data, which is missing"),
    ],
)
def test_bad_tables_name_the_line_and_the_cause(write, name, text, message):
    with pytest.raises(AvatarError, match=message):
        read(write(name, text))


def test_accents_are_one_however_they_are_stored(write):
    table = read(write("a.csv", "a,cafe\u0301\n1,cre\u0300me\n2,cr\u00e8me\n"))
    assert columns(table)["caf\u00e9"] == ["cr\u00e8me"] * 2


@pytest.mark.parametrize(
    "listed", ["red 'dark blue' green", "red\t'dark blue'\tgreen", "red,'dark blue',green"]
)
def test_arff_lists_may_be_separated_by_blanks(write, listed):
    text = (
        f"@attribute a real\n@attribute b real\n@attribute c {{{listed}}}\n@data\n1 2,'dark blue'\n"
    )
    table = read(write("a.arff", text))
    assert table.fields["c"].categories == ("red", "dark blue", "green")
    assert rows(table) == [[1, 2, "dark blue"]]


def test_the_corners_of_arff(write):
    text = """% a comment
        @RELATION 'odd one'
        @Attribute "a b" INTEGER [1,10] % another
        @attribute when date "dd/MM/yyyy'T'HH:mm"
        @attribute note string
        @attribute class{no, 'y,es'}
        @data
        1, 02/01/1970T00:01, 'it\\'s 5%', "y,es" % and here
        {2 'x, y', 3 'y,es'}, {2}
        3\t?\tz\tno
        {}"""
    assert columns(read(write("a.arff", text))) == {
        "a b": [1, 0, 3, 0],
        "when": [86460, None, None, None],
        "note": ["it's 5%", "x, y", "z", None],
        "class": ["y,es", "y,es", "no", "no"],
    }


@pytest.mark.parametrize(
    ("names", "end"),
    [
        (
            "| parts\ngood,\n bad.\nwidth: continuous.\nload: continuous\nstuff: steel, cast iron.",
            "",
        ),
        (
            "class.\nwidth: continuous.\nload: ignore.\nstuff: discrete 5.\nclass: bad, good.",
            ". | c",
        ),
        (
            "# parts\n1 width : continuous\n2 load : exclude\n"
            "3 stuff : discrete steel,cast iron\n4 class : class good,bad\n",
            "",
        ),
    ],
)
def test_the_dialects_of_c45_open_by_either_name(write, names, end):
    data = CLEAN.split("\n", 1)[1].replace(",,", ", ?, ").replace("\n", f"{end}\n")
    for path in write("a.names", names), write("a.data", data):
        table = read(path)
        assert (columns(table), table.class_field, len(table.files)) == (COLUMNS, "class", 2)


@pytest.mark.parametrize(
    "name", ["Corel5k-test-sparse", "credit-g", "hypothyroid", "labor", "soybean", "vote"]
)
def test_real_arff_equals_liac(shared, name):
    path = shared / "tables" / f"{name}.arff"
    assert rows(read(path)) == arff.loads(path.read_text())["data"]


def test_real_arff_that_liac_refuses(shared):
    folder = shared / "tables"
    cancer = loadarff(folder / "breast-w.arff")[0].tolist()
    expected = [[v if v == v else None for v in row[:-1]] + [row[-1].decode()] for row in cancer]
    table = read(folder / "breast-w.arff")
    assert rows(table) == expected
    assert open_labels(table).levels.names == ("benign", "malignant")
    dates = loadarff(folder / "airline.arff")[0]["Date"].astype("datetime64[s]").astype(float)
    assert columns(read(folder / "airline.arff"))["Date"] == dates.tolist()
    assert rows(read(folder / "InstancesTest.arff"))[-2] == ["wall", "r", 4.3, None, "d", 0]


@pytest.mark.parametrize("name", ["allhypo", "spambase"])
def test_real_c45_equals_a_plain_split(shared, name):
    path = shared / "tables" / f"{name}.data"
    table = read(path.with_suffix(".names"))
    kinds = [str if field.categories else float for field in table.fields.values()]
    lines = [re.sub(r"\.\|\d+$", "", line).split(",") for line in path.read_text().splitlines()]
    assert rows(table) == [
        [None if cell == "?" else kind(cell) for kind, cell in zip(kinds, line, strict=True)]
        for line in lines
    ]


def test_a_table_of_words_may_lack_its_header(tmp_path):
    rows = "red,tall\nred,short\nblue,tall\n"
    (path := tmp_path / "a.csv").write_text(rows)
    assert columns(read(path))["column1"] == ["red", "red", "blue"]
    path.write_text(f"colour,size\n{rows}" * 2)
    assert list(read(path).fields) == ["colour", "size"]


def test_weights_of_rows_are_not_dropped_in_silence(tmp_path):
    (path := tmp_path / "a.arff").write_text("@attribute a real\n@data\n1,{5}\n2\n")
    assert "weights" in read(path).notes[0]


@pytest.mark.parametrize("negative", ["(0.5)", "0.5-"])
def test_a_ledgers_negatives_do_not_turn_numbers_into_categories(tmp_path, negative):
    path = tmp_path / "parts.csv"
    path.write_text("heat,state\n" + f"0.25,ok\n{negative},cracked\n1,ok\n" * 5)
    with pytest.raises(AvatarError, match=r"line 3.*minus sign in front"):
        TableReader().open(path).read(0, "heat")
