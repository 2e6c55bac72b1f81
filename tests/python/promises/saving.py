"""Saves a file in each format, in stored/VERSION. `make fixtures` runs it once for a release."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

import mxnet as mx
from mxnet import gluon, nd
from mxnet.contrib import amp, quantization

from . import samples

STORED = Path(__file__).with_name("stored")


def sennit(*arguments):
    subprocess.run(
        [sys.executable, "-c", "from mxnet.cli import main; main()", *arguments], check=True
    )


def save_arrays():
    named = {dtype: nd.array(samples.counting(dtype), dtype=dtype) for dtype in samples.DTYPES}
    named["bfloat16"] = nd.amp_cast(named["float32"], dtype="bfloat16")
    sparse = [nd.array(samples.MATRIX).tostype(stype) for stype in ("csr", "row_sparse")]
    nd.save("named.params", named)
    nd.save("named.safetensors", named)
    nd.save("list.params", [nd.array(samples.MATRIX), *sparse])
    with mx.np_shape():
        shaped = [mx.np.array(samples.wave(*shape)) for shape in samples.NUMPY_SHAPES]
        mx.npx.save("numpy-shapes.params", shaped)
        Path("numpy-arrays.pickle").write_bytes(pickle.dumps(shaped, 4))
    Path("arrays.pickle").write_bytes(pickle.dumps([named, sparse, mx.cpu(1)], 4))


def save_models():
    import onnx.parser  # The tests import this file without needing it.

    images = samples.images()
    results = {}

    def export(name, net):
        net.hybridize()
        results[name] = net(images).astype("float32").asnumpy()
        net.export(name, remove_amp_cast=False)

    net = samples.filled(samples.convolutional(), images)
    Path("block.pickle").write_bytes(pickle.dumps(net, 4))
    export("convolutional", net)
    net.save_parameters("block.params")
    net.save_parameters("block.safetensors")
    net.collect_params().save("by-name.params", strip_prefix="net_")
    net.save("block")
    Path("symbol.pickle").write_bytes(pickle.dumps(mx.sym.load("convolutional-symbol.json"), 4))
    model = "convolutional-symbol.json", "convolutional-0000.params"
    mx.onnx.export_model(*model, [images.shape], onnx_file_path="convolutional.onnx")
    export("recurrent", samples.filled(samples.Recurrent(), images))
    export("branching", samples.Branching(prefix="net_"))
    graph, weights, _ = mx.onnx.import_model(onnx.parser.parse_model(samples.DYNAMIC_ONNX))
    mx.model.save_checkpoint("imported", 0, graph, weights, {})
    results["imported"] = graph.eval(data=images, **weights)[0].asnumpy()
    graph, weights, states = mx.model.load_checkpoint("convolutional", 0)
    mx.model.save_checkpoint("regions", 0, graph.optimize_for("ONNXRuntime"), weights, states)
    results["regions"] = results["convolutional"]
    export("bfloat16", amp.convert_hybrid_block(net, "bfloat16", ctx=mx.cpu()))
    calibration = gluon.data.DataLoader(images, batch_size=2)
    for granularity in "tensor-wise", "channel-wise":
        settings = {"calib_mode": "naive", "quantize_granularity": granularity}
        export(
            f"int8-{granularity}",
            quantization.quantize_net_v2(net, calib_data=calibration, **settings),
        )
    np.savez("expected.npz", **results)
    np.save("images.npy", images.asnumpy())
    sennit("run", model[0], "data=images.npy", "--output", "run.npz")
    os.remove("images.npy")


def save_training():
    weights = {}
    for optimizer in samples.OPTIMIZERS:
        net = samples.layer()
        samples.train(net, trainer := samples.trainer_for(net, optimizer), 2)
        trainer.save_states(f"{optimizer}.states")
        weights[optimizer] = net.weight.data()
    for kind in "float16", "row_sparse":
        updater, weights[kind] = samples.updates(kind, 2)
        Path(f"{kind}.states").write_bytes(updater.get_states(dump_optimizer=True))
    nd.save("trained.params", weights)
    module = samples.fit(mx.mod.Module(samples.regression()[0]), 2)
    module.save_checkpoint("module", 2, save_optimizer_states=True)
    samples.fit(mx.mod.BucketingModule(samples.regression, 7), 2).save_checkpoint("buckets", 2)
    samples.store_after([1, -2]).save_optimizer_states("kvstore.states", dump_optimizer=True)


def save_objects():
    Path("metrics.pickle").write_bytes(pickle.dumps(samples.metrics(), 4))
    Path("loaders.pickle").write_bytes(pickle.dumps(samples.loaders(), 4))


def save_records():
    with mx.recordio.MXIndexedRecordIO("bytes.idx", "bytes.rec", "w") as writer:
        for number, record in enumerate(samples.RECORDS):
            writer.write_idx(10 * number, record)
    pixels = samples.PIXELS.astype(np.uint8)
    with mx.recordio.MXIndexedRecordIO("images.idx", "images.rec", "w") as writer:
        writer.write_idx(0, mx.recordio.pack_img((0, [1, 2], 5, 6), pixels, 3, ".png"))
        writer.write_idx(1, mx.recordio.pack_img((0, [3, 4], 7, 8), pixels))


if __name__ == "__main__":
    folder = STORED / mx.__sennit_version__
    if folder.exists():
        sys.exit(f"{folder} exists, and the files of a release are never saved again")
    folder.mkdir(parents=True)
    os.chdir(folder)
    save_arrays()
    save_models()
    save_training()
    save_objects()
    save_records()
