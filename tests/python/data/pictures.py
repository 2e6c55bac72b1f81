"""Image files of many kinds, written by Pillow."""

import io

import numpy as np
from PIL import Image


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
