"""The v1b ResNets give PyTorch's logits from timm's weights, which this fetches.

Run: SENNIT_TORCH=<a Python that has torchvision> pytest tests/conformance/test_timm_weights.py
"""

import os
import subprocess

import numpy as np
import pytest

from helpers import assert_close, sample
from mxnet import nd
from mxnet.gluon.model_zoo import vision

# Of the largest value: float32 sums in another order, through up to fifty layers.
TOLERANCE = 1e-4

# Reads the file by itself, so that nothing of Sennit's is on this side.
TORCHVISION = """
import json, sys
import numpy as np, torch, torchvision

architecture, weights, images, logits = sys.argv[1:]
with open(weights, "rb") as file:
    table = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    values = bytearray(file.read())
table.pop("__metadata__", None)
types = {"F32": torch.float32, "I64": torch.int64}
net = torchvision.models.get_model(architecture).eval()
net.load_state_dict({
    name: torch.frombuffer(values[slice(*entry["data_offsets"])], dtype=types[entry["dtype"]])
    .reshape(entry["shape"])
    for name, entry in table.items()
})
with torch.no_grad():
    np.save(logits, net(torch.from_numpy(np.load(images))).numpy())
"""


@pytest.mark.parametrize("architecture", ["resnet18", "resnet50"])
def test_logits(architecture, tmp_path):
    if not os.environ.get("SENNIT_TORCH"):
        pytest.skip("SENNIT_TORCH must name a Python that has torchvision")
    import huggingface_hub.errors

    repository = f"timm/{architecture}.a1_in1k"
    try:
        weights = huggingface_hub.hf_hub_download(repository, "model.safetensors")
    except huggingface_hub.errors.LocalEntryNotFoundError:
        pytest.skip(f"the hub cannot be reached, and {repository} is not in its cache")
    net = vision.get_model(f"{architecture}_v1b", pretrained=repository)
    # Noise, and patches of color.
    patches = 2 * sample(3, 8, 8, seed=1).repeat(28, 1).repeat(28, 2)
    images = np.stack([sample(3, 224, 224), patches])
    np.save(tmp_path / "images.npy", images)
    arguments = [architecture, weights, tmp_path / "images.npy", tmp_path / "logits.npy"]
    subprocess.run([os.environ["SENNIT_TORCH"], "-c", TORCHVISION, *arguments], check=True)
    wanted = np.load(tmp_path / "logits.npy")
    for hybridized in (False, True):
        net.hybridize(hybridized)
        logits = net(nd.array(images)).asnumpy()
        print(f"greatest difference {np.abs(logits - wanted).max():.1e}")
        assert_close(logits, wanted, TOLERANCE)
