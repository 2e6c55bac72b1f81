"""Run a model on images or .npy files.

Images go to the first input, one at a time: RGB or gray, resized and cropped in the middle to
--shape (by default 224 by 224), divided by 255 and normalized. A .npy file is one whole input.

  sennit run resnet-symbol.json cat.jpg dog.jpg --labels synset.txt
  sennit run model.onnx input_ids=ids.npy attention_mask=mask.npy --output results.npz
"""

import argparse
import io
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from .. import image
from ..base import MXNetError, write_atomically
from ..onnx._common import UniqueNames
from ._models import Model, add_model_arguments, add_runtime_arguments, compiled
from ._text import add_json_option, positive, show

_IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_USUAL_SHAPE = 1, 3, 224, 224
_BILINEAR = 1


def _numbers(text: str) -> list[float]:
    numbers = list(map(float, text.split(",")))
    if not all(map(math.isfinite, numbers)):
        raise argparse.ArgumentTypeError(f"{text!r} is not finite")
    return numbers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="an image, or [NAME=]FILE.npy")
    add("--mean", type=_numbers, help="for each channel; by default ImageNet's, or 0 for gray")
    add("--std", type=_numbers, help="for each channel; by default ImageNet's, or 1 for gray")
    add("--top", type=positive, default=5, help="how many of each row's greatest scores to list")
    add("--labels", type=Path, help="a text file with the name of a class on each line")
    add("--output", type=Path, help="save the outputs in this .npz file")
    add_runtime_arguments(parser)
    add_json_option(parser)


def _picture(path: str, shape: tuple[int, ...], options: argparse.Namespace) -> np.ndarray:
    if len(shape) != 4 or shape[1] not in (1, 3):
        raise MXNetError(f"an image does not fit an input of the shape {shape}")
    _, channels, height, width = shape
    pixels = image.imread(path, flag=int(channels == 3))
    factor = max(height / pixels.shape[0], width / pixels.shape[1])
    pixels = image.imresize(
        pixels, *(round(size * factor) for size in pixels.shape[1::-1]), _BILINEAR
    )
    usual = _IMAGENET if channels == 3 else ([0.0], [1.0])
    mean, std = options.mean or usual[0], options.std or usual[1]
    if {len(mean), len(std)} - {1, channels} or 0 in std:
        raise MXNetError(f"--mean and --std need 1 or {channels} numbers, and --std no 0")
    cropped = image.center_crop(pixels, (width, height))[0].asnumpy()
    return ((cropped / 255 - mean) / std).transpose(2, 0, 1)[None].astype(np.float32)


def _described(name: str, values: np.ndarray, top: int, labels: list[str] | None) -> dict[str, Any]:
    report: dict[str, Any] = {"name": name, "shape": values.shape}
    if values.size:
        report |= {"min": float(values.min()), "max": float(values.max())}
    if values.ndim == 2 and values.dtype.kind == "f":
        labels = labels if labels and len(labels) == values.shape[1] else None
        report["top"] = [
            [
                {"class": int(i), "label": labels and labels[i], "score": float(row[i])}
                for i in np.argsort(-row, kind="stable")[:top]
            ]
            for row in values
        ]
    return report


def _lines(source: str, outputs: list[dict[str, Any]]) -> list[str]:
    lines = [source]
    for each in outputs:
        extent = f", from {each['min']:.6g} to {each['max']:.6g}" if "min" in each else ""
        lines.append(f"  {each['name']} {each['shape']}{extent}")
        for row in each.get("top", ()):
            lines.append(
                "    " + ", ".join(f"{x['label'] or x['class']}: {x['score']:.6g}" for x in row)
            )
    return lines


def _save(path: Path, names: list[str], runs: list[list[np.ndarray]]) -> None:
    """`np.savez` would take some names for its own arguments."""
    content, distinct = io.BytesIO(), UniqueNames()
    with zipfile.ZipFile(content, "w") as archive:
        for name, *parts in zip(names, *runs, strict=True):
            if len({part.shape[1:] for part in parts}) > 1:
                raise MXNetError(f"the results for {name} differ in shape, and cannot be joined")
            with archive.open(f"{distinct(name)}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.concatenate(parts))
    write_atomically(path, content.getvalue())


def run(options: argparse.Namespace) -> None:
    if options.output and options.output.suffix != ".npz":
        raise MXNetError(f"--output: {options.output} must end in .npz")
    model = Model.load(options.model, options.params)
    model.weights()  # Refuses a model without them, for which they would be made up.
    pictures = [each for each in options.inputs if not each.endswith(".npy")]
    files = [each for each in options.inputs if each.endswith(".npy")]
    if not model.inputs:
        raise MXNetError("the model has no inputs")
    first = model.inputs[0]
    named = model.by_input([f"{first}={each}" for each in pictures[:1]] + files, "the input")
    if missing := [name for name in model.inputs if name not in named]:
        raise MXNetError(f"nothing was given for {', '.join(missing)}")
    given = model.read_inputs(
        {n: path for n, path in named.items() if n != first or not pictures}, options
    )
    feeds: Any = [(" ".join(files), given)]
    if pictures:
        usual = model.fixed_sizes.get(first, _USUAL_SHAPE)
        if len(usual) == len(_USUAL_SHAPE):
            usual = tuple(fixed or size for fixed, size in zip(usual, _USUAL_SHAPE, strict=True))
        shape = model.shapes(model.given_shapes(options)).get(first, usual)
        feeds = ((path, given | {first: _picture(path, shape, options)}) for path in pictures)
    elif options.mean or options.std:
        raise MXNetError("--mean and --std are only for images")
    labels = options.labels and options.labels.read_text(errors="replace").splitlines()
    compute = compiled(model.symbol, options.backend, options.precision)
    names = model.symbol.list_outputs()
    runs, lines, kept = [], [], []
    for source, feed in feeds:
        results = [each.asnumpy() for each in compute(model.arrays(options, feed))]
        outputs = [
            _described(*pair, options.top, labels) for pair in zip(names, results, strict=True)
        ]
        if options.labels and all(x.shape[1:] != (len(labels),) for x in results):
            raise MXNetError(f"no output has a score for each of the {len(labels)} labels")
        runs.append({"input": source, "outputs": outputs})
        lines += _lines(source, outputs)
        kept += [results] if options.output else []
    if options.output:
        _save(options.output, names, kept)
    show(options, {"runs": runs}, lines)
