"""Pretrained weights and their downloads, from a server on loopback."""

import base64
import hashlib
import http.server
import io
import json
import sys
import threading
import zipfile
from pathlib import Path

import pytest

import mxnet as mx
from helpers import assert_equal, in_threads, run_alone, sample
from mxnet import gluon, nd
from mxnet.gluon.model_zoo import hub, model_store, vision

NAME = "mobilenet0.25"


class Handler(http.server.BaseHTTPRequestHandler):
    """Serves `server.files`, after playing out the faults in `server.faults`."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        self.server.login = self.headers["Authorization"]
        fault = self.server.faults.pop(0) if self.server.faults else None
        body = self.server.files.get(self.path)
        self.send_response(503 if fault == "busy" else 404 if body is None else 200)
        self.send_header("X-Repo-Commit", "0" * 40)
        if body is None:
            self.send_header("X-Error-Code", "EntryNotFound")
        body = body or b""
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return {"cut": body[:-1], "garbled": body[::-1]}.get(fault, body)

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.files, running.faults, running.requests = {}, [], []
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        for variable in ("MXNET_GLUON_REPO", "HF_ENDPOINT"):
            monkeypatch.setenv(variable, running.url)
        monkeypatch.setenv("MXNET_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(gluon._download, "_FIRST_PAUSE_SECONDS", 0)
        yield running
        running.shutdown()


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def initialized(net):
    net.infer_shape(nd.ones((1, 3, 32, 32)))
    net.initialize()
    return net


def assert_same_weights(net, wanted):
    theirs = wanted._collect_params_with_prefix()
    for path, parameter in net._collect_params_with_prefix().items():
        assert_equal(parameter.data(), theirs[path].data())


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    net, path = initialized(vision.get_model(NAME)), tmp_path_factory.mktemp("zoo") / "weights"
    net.save_parameters(path)
    return net, path.read_bytes()


@pytest.fixture
def published(server, weights, monkeypatch):
    """The name of the weights' file, and the path of its archive on the server."""
    monkeypatch.setitem(model_store._model_sha1, NAME, hashlib.sha1(weights[1]).hexdigest())
    stem = f"{NAME}-{model_store.short_hash(NAME)}"
    server.files[f"/gluon/models/{stem}.zip"] = zipped(f"{stem}.params", weights[1])
    return f"{stem}.params", f"/gluon/models/{stem}.zip"


def test_a_download_outlasts_faults_and_shows_progress(server, tmp_path, capsys, monkeypatch):
    server.files["/file"], server.faults = b"content", ["busy", "cut", "garbled"]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    checksum = hashlib.sha1(b"content").hexdigest()
    gluon.utils.download(f"{server.url}/file", tmp_path, sha1_hash=checksum, retries=3)
    assert [(each.name, each.read_bytes()) for each in tmp_path.iterdir()] == [("file", b"content")]
    assert "#] 100%" in capsys.readouterr().err


def test_a_download_that_stays_short_leaves_nothing(server, tmp_path):
    server.files["/file"], server.faults = b"content", ["cut"] * 3
    with pytest.raises(OSError, match="6 of 7 bytes"):
        gluon.utils.download(f"{server.url}/file", tmp_path, retries=2)
    assert (len(server.requests), list(tmp_path.iterdir())) == (3, [])


def test_a_url_may_hold_spaces_accents_and_a_login(server, tmp_path, capsys):
    server.files["/a%20b/%C3%A9%20c"] = b"content"
    mirror = server.url.replace("//", "//me:hush%21@")
    gluon.utils.download(f"{mirror}/a b/é%20c", tmp_path / "file", retries=0)
    assert (tmp_path / "file").read_bytes() == b"content"
    assert server.login == f"Basic {base64.b64encode(b'me:hush!').decode()}"
    with pytest.raises(RuntimeError, match="404") as caught:
        gluon.utils.download(f"{mirror}/absent", tmp_path, retries=1)
    assert "hush" not in str(caught.value) + capsys.readouterr().out


def test_pretrained_weights_are_fetched_once(server, weights, published, tmp_path):
    net = vision.get_model(NAME, pretrained=True, ctx=mx.gpu(1))
    assert_same_weights(net, weights[0])
    assert net.output.weight.list_ctx() == [mx.gpu(1)]
    found = model_store.get_model_file(NAME, tmp_path / "another root")
    assert (found, len(server.requests)) == (str(tmp_path / "home/models" / published[0]), 1)


def test_a_damaged_copy_is_replaced_by_several_at_once(weights, published, tmp_path):
    target = tmp_path / published[0]
    target.write_bytes(b"damaged")
    assert in_threads(lambda _: model_store.get_model_file(NAME, tmp_path)) == [str(target)] * 4
    assert (list(tmp_path.iterdir()), target.read_bytes()) == ([target], weights[1])
    (tmp_path / "notes").touch()
    model_store.purge(tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / "notes"]


def test_wrong_archives_leave_nothing(server, published, tmp_path):
    name, path = published
    for content, error, fault in [
        (zipped(name, b"other weights"), ValueError, "SHA-1"),
        (zipped(f"../{name}", b""), ValueError, "not an archive of"),
        (b"<html>", ValueError, "not an archive of"),
        (None, RuntimeError, "404.*MXNET_GLUON_REPO"),
    ]:
        server.files[path] = content
        with pytest.raises(error, match=fault):
            model_store.get_model_file(NAME, tmp_path / "root")
        assert list(tmp_path.rglob("*")) == [tmp_path / "root"]


def test_each_model_asks_for_its_own_weights(monkeypatch):
    def refuse(name, root):
        raise LookupError(name)

    monkeypatch.setattr(model_store, "get_model_file", refuse)
    for name in vision._MODELS:
        with pytest.raises(LookupError) as asked:
            vision.get_model(name.upper(), pretrained=True)
        assert asked.value.args == (name,)
        assert name in model_store._model_sha1


def test_unknown_names():
    with pytest.raises(ValueError, match="resnet19.*resnet18_v1b"):
        vision.get_model("resnet19")
    with pytest.raises(ValueError, match="mobilenet0.3"):
        vision.get_mobilenet(0.3, pretrained=True)


def test_contradictory_arguments(tmp_path):
    with pytest.raises(ValueError, match="batch_norm"):
        vision.vgg11_bn(batch_norm=False)
    with pytest.raises(ValueError, match="root"):
        vision.alexnet(pretrained=tmp_path, root=tmp_path)
    with pytest.raises(ValueError, match="revision"):
        hub.load_weights(gluon.nn.Dense(1), tmp_path, revision="main")


def test_the_options_of_v1b():
    options = {"last_gamma": True, "use_global_stats": True, "norm_kwargs": {"epsilon": 0.5}}
    net = initialized(vision.ResNetV1b(vision.BottleneckV1b, [1] * 4, 3, **options))
    assert [net.layer2[0].bn2.gamma.data()[0], net.layer2[0].bn3.gamma.data()[0]] == [1, 0]
    nodes = json.loads(net(mx.sym.var("data")).tojson())["nodes"]
    norms = [node["attrs"] for node in nodes if node["op"] == "BatchNorm"]
    assert {(norm["eps"], norm["use_global_stats"]) for norm in norms} == {("0.5", "True")}


@pytest.fixture(scope="module")
def timm_folder(tmp_path_factory):
    """A ResNet-18, and a folder that holds it as timm would."""
    net, folder = initialized(vision.resnet18_v1b(classes=3)), tmp_path_factory.mktemp("timm")
    net.bn1.gamma.set_data(nd.array(sample(64)))
    arrays = {"bn1.num_batches_tracked": nd.ones(1, dtype="int64")}
    for path, parameter in net._collect_params_with_prefix().items():
        arrays[path.replace("gamma", "weight").replace("beta", "bias")] = parameter.data()
    nd.save(folder / "model.safetensors", arrays)
    (folder / "config.json").write_text('{"architecture": "resnet18"}')
    return net, folder


def test_weights_in_pytorchs_names(timm_folder):
    wanted, folder = timm_folder
    assert_same_weights(vision.resnet18_v1b(pretrained=folder, classes=3), wanted)
    net = vision.resnet18_v1b(classes=3)
    net.cast("float64")
    hub.load_weights(net, str(folder / "model.safetensors"))
    assert_same_weights(net, wanted)


@pytest.mark.parametrize(
    ("name", "classes", "fault"),
    [
        ("resnet18_v1b", 4, r"'fc.weight' has the shape \(3, 512\), not \(4, 512\)"),
        ("resnet34_v1b", 3, "architecture is 'resnet18', not 'resnet34'; it lacks 'layer1.2"),
        (NAME, 3, "lacks 'features.0.weight'.*the network has no 'conv1.weight'"),
    ],
)
def test_a_mismatch_is_named_and_changes_nothing(timm_folder, name, classes, fault):
    net = vision.get_model(name, classes=classes)
    with pytest.raises(ValueError, match=fault):
        hub.load_weights(net, timm_folder[1])
    assert all(parameter._data is None for parameter in net.collect_params().values())


def test_a_variant_with_the_same_shapes_is_refused(timm_folder, tmp_path):
    (tmp_path / "model.safetensors").symlink_to(timm_folder[1] / "model.safetensors")
    for config, fault in [('{"architecture": "resnetblur18"}', "resnetblur18"), ("[]", "JSON")]:
        (tmp_path / "config.json").write_text(config)
        with pytest.raises(ValueError, match=fault):
            vision.resnet18_v1b(pretrained=tmp_path, classes=3)


def test_sources_that_do_not_exist(tmp_path, monkeypatch):
    net = gluon.nn.Dense(1)
    for source in (tmp_path, tmp_path / "absent"):
        with pytest.raises(FileNotFoundError, match=tmp_path.name):
            hub.load_weights(net, source)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    for source in ("models/net.params", "models/net.safetensors", Path("owner/name")):
        with pytest.raises(FileNotFoundError, match="no file"):
            hub.load_weights(net, source)
    with pytest.raises(ImportError, match=r"sennit\[hub\]"):
        hub.load_weights(net, "owner/name")


def load_dense_from_the_hub():
    net = gluon.nn.Dense(2, use_bias=False)
    hub.load_weights(net, "owner/name", revision="tag")
    assert_equal(net.weight.data(), sample(2, 3))


def test_a_repository_is_fetched_and_cached(server, tmp_path):
    pytest.importorskip("huggingface_hub")  # It reads its variables once, hence new processes.
    nd.save(tmp_path / "a.safetensors", {"weight": nd.array(sample(2, 3))})
    content = (tmp_path / "a.safetensors").read_bytes()
    server.files["/owner/name/resolve/tag/model.safetensors"] = content
    cache = {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub")}
    run_alone(load_dense_from_the_hub, HF_HUB_OFFLINE="0", **cache)
    server.files.clear()
    run_alone(load_dense_from_the_hub, HF_HUB_OFFLINE="1", **cache)
