"""The CSV splitter and the group-by on files as people save them."""

import csv
import io
import json
import random
from pathlib import Path

import numpy as np
import pytest

import csv_fields
from bench.apps import load

TEXTS = [
    "",
    "\n",
    "a,b\n1,2\n",
    "a,b\r\n1,2\r\n",
    "a,b\r1,2",
    '\ufeff"a",b\n',
    '"two\nlines","and\r\nmore",","\n',
    '"say ""hi""","""",""',
    '""\n,\n\n\n,,x,',
    '5" disk,6" disk\n"a"b"c,d\n',
    "größe,€\n",
]


def by_the_csv_module(text):
    return [row for row in csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline="")) if row]


def test_rows_agree_with_the_csv_module(retarget, monkeypatch):
    monkeypatch.setattr(csv_fields, "find_ends", retarget(csv_fields.find_ends))
    rng = random.Random(0)
    # The last quote closes any that the noise leaves open, and cannot open one.
    noise = ["".join(rng.choices('ab,""\r\n', k=size)) + 'x"' for size in range(0, 600, 30)]
    for text in TEXTS + noise:
        rows = list(csv_fields.read_rows(text.encode(), ord(",")))
        assert rows == by_the_csv_module(text)


def test_splitter_command(command):
    Path("t.csv").write_bytes('\ufeffa;"b;\r\n""c"""\r\n1,5;'.encode())
    lines = command("csv_fields", "t.csv", "--delimiter=;").splitlines()
    assert list(map(json.loads, lines)) == [["a", 'b;\r\n"c"'], ["1,5", ""]]


def test_splitter_in_mlir(acc_run):
    case = load("csv_fields", small=True)
    case.check(acc_run("csv_fields", *case.inputs, results=2))
    text = np.frombuffer(b'5" disk,"a""",b\r\n"open,', np.uint8)
    ends, is_open = acc_run("csv_fields", text, ord(","), results=2)
    assert (ends.tolist(), is_open) == ([7, 13, 15, 16], True)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            '\ufeffk,v\r\n"a,b",2\r\nc,-1\r\n\r\n"a,b",5\r\n"a,b",5',
            ['"a,b",3,12.0,2.0,2', "c,1,-1.0,-1.0,1"],
        ),
        ("k,v\n", []),
    ],
)
def test_group_by_command(command, text, wanted):
    Path("t.csv").write_bytes(text.encode())
    assert command("group_by", "t.csv", "k", "v").splitlines() == [
        "k,count,sum,min,argmax",
        *wanted,
    ]


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("csv_fields absent.csv", b"", "No such file"),
        ("csv_fields t.csv", b'a\r\nb,"c\nd', "quote on line 2 is not closed"),
        ("csv_fields t.csv", "a,b".encode("utf-16"), "utf-8"),
        ("group_by absent.csv k v", b"", "No such file"),
        ("group_by t.csv k v", b"", "needs k and v"),
        ("group_by t.csv k v", b"k;v\na;1\n", "--delimiter.*k;v"),
        ("group_by t.csv k v", b"k,v\na,1\nb,n/a\n", "t.csv:3: .*n/a"),
        ("group_by t.csv k v", b"k,v\na,nan\n", "t.csv:2: v is not a number"),
        ("group_by t.csv k v", b"k,v\na,1,5\n", "t.csv:2: .*2 fields"),
        ("group_by t.csv k v", b"k,v\na\n", "t.csv:2: .*2 fields"),
        ("group_by t.csv k v", "k,v\né,1".encode("latin-1"), "UTF-8"),
    ],
    ids=range(11),
)
def test_refusals(command, line, content, message):
    Path("t.csv").write_bytes(content)
    with pytest.raises(SystemExit, match=message):
        command(*line.split())
