"""gsyrk-import gives one result however a log is saved, or names the line that is at fault."""

import gzip
import io
import os
import resource
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import gsyrk
import h5py
import numpy as np
import pytest
from scipy.sparse import csr_matrix

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

from gsyrk._importer import command, matrix, parquet, text  # noqa: E402
from gsyrk._importer.messages import Refusal  # noqa: E402

HEADER, BODY = "user,item,rating\n", "007,Amélie,4.5\n7,NA,3\n12,Heat,0\n007,Heat,-1\n"
LOG = HEADER + BODY
RATINGS = {("007", "Amélie"): 4.5, ("7", "NA"): 3, ("12", "Heat"): 0, ("007", "Heat"): -1}
ONES = dict.fromkeys(RATINGS, 1)
PAIRS = "".join(f"{user},{item}\n" for user, item in RATINGS)
COLUMNS = [*map(list, zip(*RATINGS, strict=True)), list(RATINGS.values())]


def each_line(form, log=LOG):
    return "".join(form.format(*line.split(",")) + "\n" for line in log.splitlines())


def marks(*ratings):
    return "user;item;rating\n" + "".join(f"7;{at};{text}\n" for at, text in enumerate(ratings))


def as_parquet(**columns):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream, row_group_size=3)
    return stream.getvalue()


PARQUET = as_parquet(u=COLUMNS[0], i=pa.array(COLUMNS[1]).dictionary_encode(), r=COLUMNS[2])


def stored(path="out.h5"):
    with h5py.File(path) as file:
        group, users, items = (file[name] for name in ("ratings", "user_ids", "item_ids"))
        arrays = [group[name][:] for name in ("data", "indices", "indptr")]
        assert [array.dtype for array in arrays] == ["f4", "i4", "i8"]
        assert group.attrs["shape"].tolist() == [len(users), len(items)]
        ratings = csr_matrix(tuple(arrays), group.attrs["shape"])
        assert ratings.has_canonical_format
        ratings = ratings.tocoo()
        pairs = zip(users.asstr()[:][ratings.row], items.asstr()[:][ratings.col], strict=True)
        return dict(zip(pairs, ratings.data.tolist(), strict=True))


def imported(log, *options):
    Path("log").write_bytes(log.encode() if isinstance(log, str) else log)
    command.run(command.parse_arguments(["log", "-o", "out.h5", *options]))
    return stored()


@pytest.fixture(params=["whole", "in small blocks"])
def blocks(request, monkeypatch):
    if request.param != "whole":
        for module, name, size in (text, "BLOCK", 90), (parquet, "BLOCK", 2), (matrix, "BLOCK", 3):
            monkeypatch.setattr(module, name, size)
        monkeypatch.setattr(text, "HEAD", 80)


SAME = {
    "plain": LOG,
    "no header": BODY,
    "other names": "who,what,stars\n" + BODY,
    "no last newline": LOG[:-1],
    "tabs": LOG.replace(",", "\t"),
    "bars": LOG.replace(",", "|"),
    "spaces": LOG.replace(",", " "),
    "MovieLens": each_line("{}::{}::{}::978300760", BODY),
    "semicolons and decimal commas": BODY.replace(",", ";").replace(".", ","),
    "Unicode's minus": LOG.replace("-", "−"),
    "a title": "Ratings of 2024\n\n" + LOG,
    "a title with commas": "Ratings, all\nby Ann, Bo, Cy, and Di\n" + LOG,
    "a title as wide as the table": "Ratings, March 3, 2024\n" + LOG,
    "a title from a spreadsheet": "Ratings,,\n,,\n" + LOG + ",,\n",
    "a title and no header": "Ratings\n" + BODY,
    "Excel's hint": "sep=;\n" + LOG.replace(",", ";"),
    "a byte-order mark": BODY.encode("utf-8-sig"),
    "UTF-16": LOG.replace(",", "\t").encode("utf-16"),
    "blank lines": "\n" + LOG.replace("\n", "\n\n  \n"),
    "CRLF, and DOS's end": LOG.replace("\n", "\r\n") + "\x1a",
    "mixed line ends": LOG.replace("\n", "\r", 2),
    "quotes": each_line('"{}","{}","{}"'),
    "spaces after commas": each_line('{} , "{}", {}'),
    "a last separator": each_line("{},{},{},"),
    "pandas' row numbers": "," + HEADER + each_line("5,{},{},{}", BODY),
    "pandas' column numbers": "0,1,2\n" + BODY,
    "both of pandas' numbers": ",0,1,2\n" + each_line("5,{},{},{}", BODY),
    "a year for a name": "user,item,2024\n" + BODY,
    "two files joined": LOG.replace("12,", "\ufeff" + HEADER + "12,"),
    "reviews of several lines": each_line('{},{},{},"So, ""fine""\n\n1,2,3,4\n"'),
    "other bytes in a column that is not read": each_line("{},{},{},#")
    .encode()
    .replace(b"#", b"\xe9"),
    "gzip": gzip.compress(LOG.encode()[:30]) + gzip.compress(LOG.encode()[30:]),
    "Parquet": PARQUET,
    "Parquet in gzip": gzip.compress(PARQUET),
    "Parquet of text": as_parquet(u=COLUMNS[0], i=COLUMNS[1], r=list(map(str, COLUMNS[2]))),
}


@pytest.mark.parametrize("name", SAME)
def test_a_log_as_people_save_it(blocks, name):
    assert imported(SAME[name]) == RATINGS


SHUFFLED = each_line("{2},x,{1},{0}")
CHOSEN = [
    (SHUFFLED, "--user user --item item --rating rating", RATINGS),
    (SHUFFLED, "--user 3 --item 2 --rating 0", RATINGS),
    (SHUFFLED, "--user user --item 2 --rating none", ONES),
    (PARQUET, "--user u --item 1 --rating none", ONES),
    (as_parquet(u=COLUMNS[0], i=COLUMNS[1], __index_level_0__=[5, 6, 7, 8]), "", ONES),
    (
        as_parquet(u=[2**60, -1], i=[1e10, 7.0], r=[True, False]),
        "",
        {(str(2**60), "10000000000"): 1, ("-1", "7"): 0},
    ),
    (LOG.encode("cp1252"), "--encoding cp1252", RATINGS),
    (LOG.replace(",", "§"), "--separator §", RATINGS),
    ("0,1,2\n1,1,3\n", "", {("0", "1"): 2, ("1", "1"): 3}),
    ("0,1,2\n0,1,2\n", "--header yes", {("0", "1"): 2}),
    ("a1,b1,product\na2,b1,product\n", "--rating none", {("a1", "b1"): 1, ("a2", "b1"): 1}),
    (PAIRS, "", ONES),
    ("who,what\n" + PAIRS, "", ONES),
    ("Who bought, and what\nuser_id,item_id\n" + PAIRS, "", ONES),
    ("u1,i1\nu2,i2\n", "", {("u1", "i1"): 1, ("u2", "i2"): 1}),
    ("userA,itemB\nuserA,itemC\n", "", {("userA", "itemB"): 1, ("userA", "itemC"): 1}),
    ("ann,tea\nbo,jam\n", "--header no", {("ann", "tea"): 1, ("bo", "jam"): 1}),
    ('1\t"Al" Y\t2\n2\t"x\t3\n', "--no-quotes", {("1", '"Al" Y'): 2, ("2", '"x'): 3}),
    ('1::"a::b"::2\n1::c:d::3\n', "", {("1", "a::b"): 2, ("1", "c:d"): 3}),
]


@pytest.mark.parametrize(("log", "options", "expected"), CHOSEN, ids=range(len(CHOSEN)))
def test_columns_and_options(log, options, expected):
    assert imported(log, *options.split()) == expected


LATER = each_line('{},{},{},"two\nlines"') + "\n"  # 11 lines
REFUSED = [
    (LOG + "\n1,2,nan\n", "", "line 7: the rating 'nan' is not a finite number$"),
    ("u,i,inf\n" + BODY, "", "line 1: the rating 'inf' is not a finite"),
    ("u,i,N/A\n" + BODY, "", "line 1: the rating 'N/A' is not a finite"),
    (HEADER + "u,i,good\n" + BODY, "", "line 2: the rating 'good' is not a finite"),
    (LATER + "1,2,1e39,\n", "", "line 12: the rating '1e39' is too large for f32"),
    (LOG + "1,2,\n", "", "line 6: the rating is missing"),
    (LOG + '1,2,"1,250"\n', "", "line 6: the rating '1,250' could be 1.250 or 1250"),
    (marks("1.250", *"12345678", "3,5"), "", "line 2: .* 1.250 or 1250, since line 11 has '3,5'"),
    (marks("1.250,5", *"12345678", "1.250"), "", "line 11: .*line 2 has '1.250,5'.*--decimal ,$"),
    (marks("-1.000", "1.250.000"), "", "line 2: the rating '-1.000' could be -1.000 or -1000"),
    (as_parquet(u=[1, 2, 3], i=[1, 2, 3], r=["1.250", "1", "0,5"]), "", "row 1: .*row 3 has"),
    (marks("1", "3.5"), "--decimal ,", "line 3: .* '3.5' is not a finite number with --decimal ,"),
    (marks("1", "12.50.000"), "", "line 3: the rating '12.50.000' is not a finite number"),
    (LOG + "Total,,6.5\n", "", "line 6: the item is missing"),
    (HEADER + "1,2,view\n", "", "line 2: .*--rating chooses another column, or none"),
    (LOG + "1,Good, Bad,5\n", "", "line 6: the log has 3 columns, but '1,Good, Bad,5' has 4"),
    (LATER + "1,2", "", "line 12: the log has 4 columns, but '1,2' has 2"),
    ("1,2\n" + BODY, "", "line 1: the log has 3 columns"),
    (HEADER + each_line("1,{},{},{}", BODY), "--user user", "line 1: the header has 3 names"),
    (LATER + '1,2,3,"x\n4,5,6,y\n7,8,9,5" z\n', "", "line 12: a value begins with a quote"),
    (LATER + '1,2,3,"x\n', "", "line 12: a value begins with a quote"),
    (LOG + '1,"Al" Y,2\n', "", "line 6: a value begins with a quote.*--no-quotes"),
    (LOG.encode("cp1252"), "", "line 2: the item 'Am.lie' is not valid text; see --encoding"),
    (LOG.encode("utf-16-le"), "", "line 1 is not utf-8 text"),
    ("ann,tea\nbo,jam\n", "", "line 1: 'ann' and 'tea' could be names or ids"),
    ("ann\nbo\n", "", "line 1: 'ann' has only one column"),
    ("", "", "holds no ratings"),
    (HEADER, "", "holds no ratings"),
    (LOG + "1,2,3e38\n" * 2, "", "user '1' and item '2' sum to 6e"),
    (gzip.compress(LOG.encode())[:-9], "", "gzip data is damaged or cut short"),
    (PARQUET[:-9], "", "Parquet data cannot be read"),
    (as_parquet(u=[1, 2, 3], i=[1, 2, 3], r=[1, 2, np.inf]), "", "row 3: the rating 'inf'"),
    (as_parquet(u=[1, 2, 3], i=[1, 2, 3], r=[1, 2, None]), "", "row 3: the rating is missing"),
    (as_parquet(u=[1, None], i=[1, 2]), "", "row 2: the user is missing"),
    (as_parquet(u=[1], i=[[1, 2]]), "", "column 'i' cannot be the item"),
    (LOG, "--item film", "--item is 'film', but the header has 'user', 'item', 'rating'"),
    (LOG, "--rating 3", "the rating is to be column 3, from 0, but there are only 3"),
    (LOG, "--user item", "column 'item' would be both the user and the item"),
    ("id,id,r\n" + BODY, "--item id", "several columns are named 'id'"),
    (LOG, "--encoding hex", "--encoding"),
    (LOG, "-o log --force", "is the log itself"),
    (LOG, "-o nowhere/out.h5", "its folder is missing"),
]


@pytest.mark.parametrize(("log", "options", "cause"), REFUSED, ids=[case[2] for case in REFUSED])
def test_a_refusal_names_its_cause_and_leaves_no_file(blocks, log, options, cause):
    with pytest.raises(Refusal, match=cause):
        imported(log, *options.split())
    assert [path.name for path in Path().iterdir()] == ["log"]


@pytest.mark.parametrize(
    ("options", "ratings"),
    [
        ("", {"1.250": 1.25, "3.5": 3.5, "1,250.5": 1250.5, "1,250,000": 1250000}),
        ("", {"1.250,5": 1250.5, "−1.250.000": -1250000, "0,250": 0.25, "0.250": 0.25}),
        ("--decimal ,", {"1.250": 1250, "1,250": 1.25, "1.250,5": 1250.5, "2,5e1": 25, "7": 7}),
        ("--decimal .", {"1.250": 1.25, "1,250": 1250, "1,250.5": 1250.5, ".5": 0.5}),
    ],
)
def test_decimal_marks_and_thousands(blocks, options, ratings):
    assert list(imported(marks(*ratings), *options.split()).values()) == list(ratings.values())


@pytest.mark.parametrize(
    ("repeats", "merge"), [("sum", sum), ("mean", np.mean), ("last", lambda values: values[-1])]
)
def test_repeats_across_blocks_and_buckets(monkeypatch, capsys, repeats, merge):
    """One user has more rows than several buckets hold."""
    monkeypatch.setattr(matrix, "BLOCK", 100)
    rows, pairs = np.random.default_rng(0).integers(1, [90, 30, 6], (2000, 3)), defaultdict(list)
    rows[::4, 0] = 40
    for user, item, rating in rows:
        pairs[str(user), str(item)].append(rating)
    got = imported("".join("{},{},{}\n".format(*row) for row in rows), "--repeats", repeats)
    assert got == {pair: np.float32(merge(values)) for pair, values in pairs.items()}
    assert f"note: {2000 - len(pairs)} of 2000 rows repeat" in capsys.readouterr().err
    with h5py.File("out.h5") as file:
        assert file["ratings"].attrs["summed_repeats"] == (2000 - len(pairs)) * (repeats == "sum")
        assert file["item_ids"].asstr()[:].tolist() == [str(item) for item in range(1, 30)]


def test_notes_say_what_was_assumed_and_hold_no_control_codes(capsys):
    imported("\x1b[2JAll\nmovieId,userId,timestamp\n1,2,3\n")
    notes = capsys.readouterr().err
    assert r"line 1 is left out as a title: '\x1b[2JAll'" in notes
    assert "the user is column 'movieId', the item is 'userId'" in notes
    assert notes.count("only by its place") == 3
    imported(LOG, "--force", "--quiet")
    assert not capsys.readouterr().err


def python(*words, **options):
    environment = os.environ | {"PYTHONPATH": str(Path(gsyrk.__file__).parents[1])}
    line = [sys.executable, "-B", *words]
    return subprocess.run(line, env=environment, capture_output=True, text=True, **options)


def test_the_command_reads_a_pipe_and_replaces_a_file_only_when_forced_and_whole():
    name = "it's [1]*\x1b.h5"
    line = "-m", "gsyrk._importer", "/dev/stdin", "-o", name
    assert python(*line, input=LOG).returncode == 0
    refused = python(*line, input=PAIRS)
    assert refused.returncode == 2
    assert refused.stderr == "gsyrk-import: it's [1]*\\x1b.h5 exists; --force replaces it\n"

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    failed = python(*line, "--force", "--quiet", input=PAIRS, preexec_fn=limit_files)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "File too large" in failed.stderr
    assert [path.name for path in Path().iterdir()] == [name]
    assert stored(name) == RATINGS
    assert Path(name).stat().st_size < 50_000


def test_a_signal_during_the_write_leaves_no_file():
    script = (
        "import signal; from gsyrk._importer import command, output;"
        "output._write_ids = lambda *_: signal.raise_signal(signal.SIGTERM); command.main()"
    )
    assert python("-c", script, "/dev/stdin", "-o", "out.h5", input=LOG).returncode == -15
    assert not list(Path().iterdir())


def test_importing_the_package_loads_none_of_it():
    names = python("-c", "import gsyrk, sys; print(*sys.modules)").stdout.split()
    assert "gsyrk._gram" in names
    assert not {"pyarrow", "h5py", "gsyrk._importer"} & set(names)
