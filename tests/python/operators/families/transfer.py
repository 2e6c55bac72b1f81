"""The copies in saved graphs."""

import numpy as np

from ..inputs import NUMBERS, signed
from ..record import Error, Record, call

RECORDS = [
    Record(
        "_CrossDeviceCopy",
        np.copy,
        [call(signed(2, 3))],
        dtypes=NUMBERS,
        error=Error.NONE,
        departs="it runs only in graphs",
    )
]
