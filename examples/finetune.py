"""Fine-tune a pretrained ResNet-18 on a folder of images that has a subfolder for each class.

It packs the images into record files, trains on most of them and reports accuracy on the rest.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import mxnet as mx
from mxnet import autograd, gluon
from mxnet.gluon.data.vision import ImageRecordDataset, transforms
from mxnet.gluon.model_zoo import vision

# The weights expect the statistics of ImageNet's red, green and blue.
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NEW_LAYER_BOOST = 10  # The new layer has the most to learn.


def im2rec(*arguments: object) -> None:
    """Runs `sennit im2rec`, which explains its own failures."""
    command = [sys.executable, "-c", "from mxnet.cli import main; main()", "im2rec"]
    if status := subprocess.run([*command, *map(str, arguments)], check=False).returncode:
        sys.exit(status)


def pack(images: Path, prefix: Path, size: int) -> list[str]:
    """Writes `prefix_train.rec` and `prefix_val.rec`, and returns the name of each class."""
    im2rec(prefix, images, "--list", "--recursive", "--train-ratio", 0.8)
    names = {}
    for part in ("train", "val"):
        lines = Path(f"{prefix}_{part}.lst").read_text().splitlines()
        if not lines:
            sys.exit(f"{images} has too few images to train on some and test on others.")
        for line in lines:
            _, label, path = line.split("\t", 2)
            names[float(label)] = str(Path(path).parent)
    if len(names) < 2:
        sys.exit(f"{images} needs a subfolder of images for each class, and at least two.")
    im2rec(prefix, images, "--resize", size * 8 // 7)
    return [names[label] for label in sorted(names)]


def batches(records: str, size: int, batch_size: int, training: bool) -> gluon.data.DataLoader:
    crop = [transforms.CenterCrop(size)]
    if training:
        crop = [transforms.RandomResizedCrop(size, (0.6, 1)), transforms.RandomFlipLeftRight()]
    steps = transforms.Compose(
        [*crop, transforms.ToTensor(), transforms.Normalize(MEAN, DEVIATION)]
    )
    dataset = ImageRecordDataset(records).transform_first(steps)
    # A short last batch would give BatchNorm poor statistics, so it opens the next epoch.
    last = "rollover" if training else "keep"
    return gluon.data.DataLoader(dataset, min(batch_size, len(dataset)), training, last_batch=last)


def pretrained_for(classes: int, weights: str) -> gluon.HybridBlock:
    net = vision.resnet18_v1b(pretrained=weights)
    with net.name_scope():
        net.fc = gluon.nn.Dense(classes)
    net.fc.initialize(mx.init.Normal(0.01))
    net.fc.collect_params().setattr("lr_mult", NEW_LAYER_BOOST)
    net.hybridize()
    return net


def accuracy(net: gluon.HybridBlock, data: gluon.data.DataLoader) -> float:
    metric = mx.metric.Accuracy()
    for images, labels in data:
        metric.update(labels, net(images))
    return metric.get()[1]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("images", type=Path, help="the folder of images")
    add("--output", type=Path, default="finetuned", help="a folder for the records and the model")
    add("--weights", default="timm/resnet18.a1_in1k", help="a Hugging Face repository or a folder")
    add("--size", type=positive, default=224, help="the side of the network's input")
    add("--epochs", type=positive, default=5)
    add("--batch-size", type=positive, default=32)
    add("--learning-rate", type=float, default=1e-3)
    options = parser.parse_args()

    options.output.mkdir(parents=True, exist_ok=True)
    prefix = options.output / "records"
    classes = pack(options.images, prefix, options.size)
    training = batches(f"{prefix}_train.rec", options.size, options.batch_size, training=True)
    held_out = batches(f"{prefix}_val.rec", options.size, options.batch_size, training=False)

    mx.random.seed(0)
    net = pretrained_for(len(classes), options.weights)
    steps = options.epochs * len(training)
    schedule = mx.lr_scheduler.CosineScheduler(steps, options.learning_rate)
    settings = {"learning_rate": options.learning_rate, "lr_scheduler": schedule}
    trainer = gluon.Trainer(net.collect_params(), "adam", settings)
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    for epoch in range(1, options.epochs + 1):
        mean_loss = mx.metric.Loss()
        for images, labels in training:
            with autograd.record():
                loss = cross_entropy(net(images), labels)
            loss.backward()
            trainer.step(len(images))
            mean_loss.update(None, loss)
        print(f"Epoch {epoch}: loss {mean_loss.get()[1]:.3f}", flush=True)
    print(f"Accuracy on the held-out images: {accuracy(net, held_out):.1%}")

    net.export(str(options.output / "model"))
    (options.output / "classes.txt").write_text("".join(f"{name}\n" for name in classes))
    print(f"The model and the names of its classes are in {options.output}")


if __name__ == "__main__":
    main()
