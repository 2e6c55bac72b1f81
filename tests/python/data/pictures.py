"""Image files of many kinds, written by Pillow, and data sets of them."""

import io
import struct

import numpy as np
from PIL import Image

from mxnet import recordio


def photo(height=37, width=53, seed=0):
    """Smooth, so that JPEG keeps it well."""
    coarse = np.random.RandomState(seed).randint(0, 256, (6, 8, 3), dtype=np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((width, height), Image.BICUBIC))


def encoded(pixels, kind="PNG", mode=None, **options):
    image, file = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(file, kind, **options)
    return file.getvalue()


def oriented(pixels, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return encoded(pixels, "JPEG", exif=exif)


def files(pixels):
    return {
        **{f"jpeg {n}": encoded(pixels, "JPEG", subsampling=n) for n in range(3)},
        "jpeg progressive": encoded(pixels, "JPEG", progressive=True),
        "jpeg restarts": encoded(pixels, "JPEG", restart_marker_blocks=3),
        "jpeg turned": oriented(pixels, 6),
        **{f"jpeg {mode}": encoded(pixels, "JPEG", mode) for mode in ("L", "CMYK")},
        **{f"png {m}": encoded(pixels, "PNG", m) for m in ("RGB", "RGBA", "L", "LA", "P", "1")},
        "png transparent": encoded(pixels, "PNG", "P", transparency=3),
        "png deep": encoded(pixels[..., 0].astype(np.uint16) * 257),
        **{f"bmp {mode}": encoded(pixels, "BMP", mode) for mode in ("RGB", "RGBA", "L", "P", "1")},
    }


def ramp(number, height=40, width=60):
    """Red tells the row, green the column and blue the image."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([4 * y, 4 * x, np.full_like(x, 10 * number)]).astype(np.uint8)


def pack_files(stem, contents, labels=None):
    """Writes STEM.rec and STEM.idx. By default, record n has the label n; its id is 100 + n."""
    with recordio.MXIndexedRecordIO(f"{stem}.idx", f"{stem}.rec", "w") as writer:
        for n, file in enumerate(contents):
            writer.write_idx(n, recordio.pack((0, labels[n] if labels else n, 100 + n, 0), file))
    return f"{stem}.rec"


def mnist_files(folder, count=7):
    (folder / "images").write_bytes(struct.pack(">4i", 2051, count, 2, 3) + bytes(range(6 * count)))
    (folder / "labels").write_bytes(struct.pack(">2i", 2049, count) + bytes(range(count)))
    return {"image": str(folder / "images"), "label": str(folder / "labels")}
