"""The rows in PyTorch, eager. Its thread count comes from OMP_NUM_THREADS."""

import os
import struct
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

import inputs
import photos
from measure import Result, median_seconds, require, seconds


def load_weights(net: nn.Module) -> None:
    state = {name: array for name, array in net.state_dict().items() if array.is_floating_point()}
    values = inputs.weights((name, tuple(array.shape)) for name, array in state.items())
    for array, value in zip(state.values(), values, strict=True):
        array.copy_(torch.from_numpy(value))


def add(recorded: bool) -> Result:
    a, b = (torch.tensor(inputs.uniform(16, seed=n), requires_grad=recorded) for n in (1, 2))

    def adds() -> None:
        for _ in range(inputs.ADDS_PER_SAMPLE):
            a + b

    elapsed = median_seconds(adds, budget=3)
    total = a + b
    require(total.requires_grad == recorded, "a + b was not recorded as asked")
    return Result(elapsed / inputs.ADDS_PER_SAMPLE, total.tolist())


def lenet_epoch(channels_last: bool) -> Result:
    images, labels = inputs.fashion_mnist("train")
    net = nn.Sequential(
        *(nn.Conv2d(1, 20, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(20, 50, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(800, 500), nn.ReLU(), nn.Linear(500, 10)),
    )
    load_weights(net)
    if channels_last:
        net = net.to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(
        net.parameters(), inputs.LENET_LEARNING_RATE, momentum=inputs.LENET_MOMENTUM
    )

    def epoch() -> None:
        for x, y in inputs.shuffled_batches(images, labels):
            optimizer.zero_grad()
            scores = net(torch.from_numpy(x))
            functional.cross_entropy(scores, torch.from_numpy(y).long()).backward()
            optimizer.step()

    elapsed = seconds(epoch)
    test_images, test_labels = inputs.fashion_mnist("t10k")
    with torch.inference_mode():
        scores = torch.cat([net(part) for part in torch.from_numpy(test_images).split(250)])
    return inputs.lenet_result(elapsed, scores.numpy(), test_labels)


def normalized_convolution(
    channels_in: int, channels: int, kernel: int, stride: int = 1, bias: bool = False
) -> list[nn.Module]:
    convolution = nn.Conv2d(channels_in, channels, kernel, stride, kernel // 2, bias=bias)
    return [convolution, nn.BatchNorm2d(channels)]


class Bottleneck(nn.Module):
    """As in Gluon's resnet50_v1: the first 1x1 convolution strides, and both 1x1 have a bias."""

    def __init__(self, channels_in: int, width: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *normalized_convolution(channels_in, width, 1, stride, bias=True),
            nn.ReLU(inplace=True),
            *normalized_convolution(width, width, 3),
            nn.ReLU(inplace=True),
            *normalized_convolution(width, 4 * width, 1, bias=True),
        )
        self.shortcut = nn.Sequential()
        if channels_in != 4 * width:
            self.shortcut.extend(normalized_convolution(channels_in, 4 * width, 1, stride))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.body(x)
        y += self.shortcut(x)
        return functional.relu(y, inplace=True)


def resnet50(batch: int) -> Result:
    layers = [*normalized_convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for width, blocks, stride in ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)):
        for block in range(blocks):
            layers.append(Bottleneck(channels, width, stride if block == 0 else 1))
            channels = 4 * width
    net = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))
    load_weights(net.eval())
    x = torch.from_numpy(inputs.uniform(batch, 3, 224, 224))
    with torch.inference_mode():
        return Result(median_seconds(lambda: net(x)), net(x).ravel().tolist())


class PhotoRecords(torch.utils.data.Dataset[tuple[torch.Tensor, float]]):
    """Resizes bytes and without antialiasing, as the other sides do."""

    def __init__(self, training: bool) -> None:
        from torchvision.io import decode_jpeg
        from torchvision.transforms import v2

        records, index = photos.record_files()
        self.file = os.open(records, os.O_RDONLY)
        self.offsets = [int(line.split()[1]) for line in Path(index).read_text().splitlines()]
        if training:
            crop = v2.RandomResizedCrop(photos.CROP, photos.AREAS, photos.ASPECTS, antialias=False)
            steps = [crop, v2.RandomHorizontalFlip()]
        else:
            steps = [v2.Resize(photos.SHORTER_SIDE, antialias=False), v2.CenterCrop(photos.CROP)]
        normalize = v2.Normalize(photos.MEANS, photos.DEVIATIONS, inplace=True)
        self.prepare = v2.Compose([*steps, v2.ToDtype(torch.float32), normalize])
        self.decode = decode_jpeg

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, n: int) -> tuple[torch.Tensor, float]:
        length, _, label = struct.unpack("<IIf", os.pread(self.file, 12, self.offsets[n] + 4))
        contents = bytearray(os.pread(self.file, length - 24, self.offsets[n] + 32))
        return self.prepare(self.decode(torch.frombuffer(contents, dtype=torch.uint8))), label


def jpeg_pipeline(training: bool) -> Result:
    loader = torch.utils.data.DataLoader(
        PhotoRecords(training),
        photos.BATCH,
        shuffle=training,
        num_workers=torch.get_num_threads(),
        persistent_workers=True,
    )
    return photos.epoch_result(lambda: loader, torch.Tensor.numpy)
