import functools
import hashlib
import http.server
import threading
import zipfile
from collections import Counter

import pytest

import mxnet as mx
from helpers import assert_equal
from mxnet import nd

text = mx.contrib.text
Vocabulary = text.vocab.Vocabulary
VECTORS = "sun 1 2\nMöön 3 4\n"


@pytest.fixture
def load(tmp_path):
    def run(contents=VECTORS, **settings):
        path = tmp_path / "words.vec"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return text.embedding.CustomEmbedding(path, **settings)

    return run


def test_counting():
    counter = Counter(b=1)
    assert text.utils.count_tokens_from_str("A,b;;a", ",", ";", True, counter) is counter
    assert counter == {"a": 2, "b": 2}


def test_a_vocabulary_orders_by_frequency_and_then_by_token():
    words = Vocabulary(Counter("eddccbbbaaaa"), 2, min_freq=2, reserved_tokens=["a"])
    assert words.idx_to_token == ["<unk>", "a", "b", "c"]
    assert words.to_indices(["c", "e"]) == [3, 0]
    assert words.to_tokens(2) == "b"
    for index in (4, -5, 1.0):
        with pytest.raises(ValueError, match="4 tokens"):
            words.to_tokens(index)
    with pytest.raises(AssertionError, match="differ"):
        Vocabulary(reserved_tokens=["<unk>"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("contents", "settings"),
    [
        (VECTORS, {}),
        ("\ufeff2 2\r\nsun 1 2 \r\n\r\nMöön 3e0 4.0", {}),
        ("sun,1,2,\n,,,\nMöön,3,4,\n", {"elem_delim": ","}),
        (VECTORS.encode("utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_files_as_people_save_them(load, contents, settings):
    embedding = load(contents, **settings)
    assert embedding.idx_to_token == ["<unk>", "sun", "Möön"]
    assert_equal(embedding.idx_to_vec, [[0, 0], [1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("contents", "error", "cause"),
    [
        ("a 1 2\nb 1 2 3", AssertionError, "line 2: 'b' has 3 numbers"),
        ("a\t1\t2", AssertionError, "line 1: .*elem_delim"),
        ("word x y\na 1 2", ValueError, "line 1: .*'x'"),
        (VECTORS.encode("latin-1"), ValueError, "encoding"),
        ("\n", ValueError, "no vectors"),
    ],
)
def test_bad_files(load, contents, error, cause):
    with pytest.raises(error, match=rf"words\.vec.*{cause}"):
        load(contents)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [("a 1 2\na 3 4", "line 2.*repeated"), ("a 1 2\nb 3", "line 2"), ("9 2\na 1 2", "announces 9")],
)
def test_nothing_is_skipped_silently(load, contents, cause):
    with pytest.warns(UserWarning, match=cause):
        assert_equal(load(contents).idx_to_vec, [[0, 0], [1, 2]])


def test_reserved_tokens_have_rows(load):
    embedding = load(reserved_tokens=["<pad>", "Möön"], init_unknown_vec=nd.ones)
    assert_equal(embedding.get_vecs_by_tokens(["<pad>", "sun", "Möön"]), [[1, 1], [1, 2], [3, 4]])


def test_looking_up_and_updating(load):
    embedding = load(VECTORS + "<unk> 7 7")
    assert_equal(embedding.get_vecs_by_tokens("SUN"), [7, 7])
    assert_equal(embedding.get_vecs_by_tokens(["SUN", "Möön"], True), [[1, 2], [3, 4]])
    embedding.update_token_vectors("sun", nd.array([5, 6]))
    assert_equal(embedding.idx_to_vec, [[7, 7], [5, 6], [3, 4]])
    with pytest.raises(ValueError, match="star"):
        embedding.update_token_vectors("star", nd.ones(2))
    with pytest.raises(AssertionError, match="shape"):
        embedding.update_token_vectors(["sun", "Möön"], nd.ones(2))


def test_embeddings_follow_a_vocabulary(load):
    words = Vocabulary(Counter(["star", "sun"]), unknown_token="?")
    assert_equal(load(vocabulary=words).idx_to_vec, [[0, 0], [0, 0], [1, 2]])
    both = text.embedding.CompositeEmbedding(words, [load(), load("star 8 9\n<unk> 7 7")])
    assert (both.vec_len, both.unknown_token) == (4, "?")
    assert_equal(both.idx_to_vec, [[0, 0, 7, 7], [0, 0, 8, 9], [1, 2, 7, 7]])


def test_the_published_files():
    published = text.embedding.get_pretrained_file_names()
    assert (len(published["glove"]), len(published["fasttext"])) == (10, 327)
    for kind in (text.embedding.GloVe, text.embedding.FastText):
        archives = set(map(kind._get_download_file_name, kind.pretrained_file_name_sha1))
        assert archives == set(kind.pretrained_archive_name_sha1)
    with pytest.raises(KeyError, match=r"glove\.6B\.50d\.txt"):
        text.embedding.create("GloVe", pretrained_file_name="glove.txt")


def test_a_download_is_checked_and_kept(tmp_path, monkeypatch):
    kind, name = text.embedding.GloVe, "glove.6B.50d.txt"
    archive = tmp_path / "site/gluon/embeddings/glove/glove.6B.zip"
    archive.parent.mkdir(parents=True)
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr(name, VECTORS)
    digest = hashlib.sha1(archive.read_bytes()).hexdigest()
    monkeypatch.setitem(kind.pretrained_archive_name_sha1, archive.name, digest)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("MXNET_GLUON_REPO", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(ValueError, match="SHA-1"):
            kind(name, tmp_path)
    assert [each.name for each in (tmp_path / "glove").iterdir()] == [archive.name]
    digest = hashlib.sha1(VECTORS.encode()).hexdigest()
    monkeypatch.setitem(kind.pretrained_file_name_sha1, name, digest)
    assert_equal(kind(name, tmp_path).get_vecs_by_tokens("sun"), [1, 2])
    (tmp_path / "glove" / archive.name).unlink()
    assert len(kind(name, tmp_path)) == 3
