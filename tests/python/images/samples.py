"""Small image files, lists and records."""

import numpy as np

from mxnet import recordio


def pixels(number, height=6, width=8):
    """An RGB picture whose first value is `number`."""
    values = np.random.RandomState(number).randint(256, size=(height, width, 3))
    values[0, 0, 0] = number
    return values.astype(np.uint8)


def png(rgb):
    return recordio.unpack(recordio.pack_img((0, 0, 0, 0), rgb[..., ::-1], 1, ".png"))[1]


def write_collection(folder, count, boxes=False):
    """Pictures, and all.lst, all.rec and all.idx. Picture n has the key 10 n and the class n."""
    with (
        recordio.MXIndexedRecordIO(folder / "all.idx", folder / "all.rec", "w") as writer,
        open(folder / "all.lst", "w") as listing,
    ):
        for number in range(count):
            content, key = png(pixels(number)), 10 * number
            objects = [number, 0.25, 0.5, 0.75, 1] * (1 + number % 3)
            labels = [2, 5, *objects] if boxes else [number]
            (folder / f"{number}.png").write_bytes(content)
            writer.write_idx(key, recordio.pack((0, labels if boxes else number, key, 0), content))
            print(key, *labels, f"{number}.png", sep="\t", file=listing)
