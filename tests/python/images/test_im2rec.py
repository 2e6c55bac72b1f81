"""`sennit im2rec`, and the reading of `.lst` files."""

import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from helpers import assert_equal
from images.samples import pixels, png
from mxnet import cli, recordio
from mxnet.gluon.data import vision
from mxnet.image._lists import read_list

CLEAN = "0\t1.5\t2\ta b/é.png\n7\t3\t4\tc.png\n"


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(10):
        path = Path("photos", ["cat é", "dog"][number // 5], f"{number}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png(pixels(number)))


def im2rec(arguments):
    with (
        mock.patch.object(sys, "argv", ["sennit", "im2rec", *arguments.split()]),
        mock.patch.object(cli.signal, "signal"),  # This process is not the command's.
    ):
        cli.main()


def entries(name):
    return [entry for _, entry in read_list(name)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.rstrip(),
        "\n \n" + CLEAN.replace("\n", "\t\t\n\t\t\n"),
        CLEAN.replace("\t", " \t ").replace("c.png", '"c.png"').replace("7", "7.0"),
    ],
)
def test_lists_as_people_save_them(text):
    Path("a.lst").write_bytes(text.encode())
    assert entries("a.lst") == [(0, [1.5, 2], "a b/é.png"), (7, [3, 4], "c.png")]


def test_unusual_indices_and_paths():
    Path("a.lst").write_bytes(b'-1\t0\t"a ""b"".png"\n18446744073709551615\t0\t\xe9""c\n')
    assert entries("a.lst") == [(-1, [0], 'a "b".png'), (2**64 - 1, [0], '\udce9""c')]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"index\tlabel\tpath\n", "line 1.*header row"),
        (b"\n0,1,a.png\n", "line 2.*commas"),
        (b"0 1 a.png\n", "spaces"),
        (b"0\ta.png\n", "only"),
        (b"0\t1,5\ta.png\n", "decimal mark"),
        (b"0\t\t1\ta.png\n", "label ''"),
        (b"0.5\t1\ta.png\n", "whole number"),
        (b"3\t1\ta.png\n3\t1\tb.png\n", "line 2.*also that of line 1"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
    ],
)
def test_a_bad_line_is_named(content, words):
    Path("a.lst").write_bytes(content)
    with pytest.raises(ValueError, match=rf"a\.lst.*{words}"):
        entries("a.lst")


@pytest.mark.parametrize("how", ["--pass-through", "--encoding .png --num-thread 2"])
def test_from_a_folder_to_a_data_set(capsys, how):
    im2rec("photos photos --list --recursive")
    assert capsys.readouterr().out == "cat é 0\ndog 1\n"
    im2rec(f"photos photos {how}")
    keys = [entry.key for entry in entries("photos.lst")]
    assert keys != sorted(keys) == list(range(10))
    for key, (picture, label) in zip(keys, vision.ImageRecordDataset("photos.rec"), strict=True):
        assert_equal(picture, pixels(key))
        assert label == key // 5


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("--train-ratio .5 --test-ratio .2", {"_test": "01", "_train": "23456", "_val": "789"}),
        ("--train-ratio .75 --test-ratio .25", {"_test": "01", "_train": "23456789"}),
        ("--test-ratio .3", {"_test": "012", "_train": "3456789"}),
        ("--chunks 3", {"_0": "0123", "_1": "4567", "_2": "89"}),
    ],
)
def test_every_image_is_in_one_list(options, wanted):
    im2rec(f"x photos --list --recursive --no-shuffle {options}")
    lists = {path.stem[1:]: entries(path) for path in Path().glob("*.lst")}
    assert {name: "".join(str(each.key) for each in lists[name]) for name in lists} == wanted


@pytest.mark.parametrize(
    ("options", "shape", "label"),
    [
        ("--resize 12 --pack-label", (12, 16, 3), [1, 2]),
        ("--resize 4 --center-crop --color 0 --quality 50", (4, 4), 1),
    ],
)
def test_packing_options(options, shape, label):
    Path("x.lst").write_text("5\t1\t2\tdog/5.png\n")
    im2rec(f"x photos {options}")
    record = recordio.MXIndexedRecordIO("x.idx", "x.rec", "r").read_idx(5)
    header, picture = recordio.unpack_img(record)
    assert (picture.shape, header.id) == (shape, 5)
    assert recordio.unpack(record)[1].startswith(b"\xff\xd8")
    assert_equal(header.label, label)


@pytest.mark.parametrize("name", ["broken.png", "absent.png"])
def test_a_bad_image_stops_it_and_keeps_the_old_files(name):
    Path("photos/broken.png").write_bytes(b"no image")
    Path("x.lst").write_text(f"0\t0\tdog/5.png\n1\t0\t{name}\n")
    Path("x.rec").write_bytes(b"old")
    with pytest.raises(SystemExit, match=rf"'x\.lst', line 2, '{name}'"):
        im2rec("x photos")
    assert sorted(os.listdir()) == ["photos", "x.lst", "x.rec"]
    assert Path("x.rec").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("x photos --list", "--recursive"),
        ("x photos --list --recursive --exts .gif", "no images"),
        ("x photos --list --train-ratio .9 --test-ratio .2", "sum to 1"),
        ("x photos", "--list makes one"),
        ("x absent --list", "not a folder"),
        ("x photos --pass-through --resize 9", "excludes"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(SystemExit, match=words):
        im2rec(arguments)
