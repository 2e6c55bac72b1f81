"""Copying and filling."""

import numpy as np

from ..inputs import NUMBERS, signed
from ..record import Error, Record, call
from .create import SOURCE

RECORDS = [
    *(
        Record(name, np.copy, [call(signed(2, 3))], dtypes=NUMBERS, error=Error.NONE, departs=why)
        for name, why in [
            ("_copyto", "it needs out="),
            ("_CrossDeviceCopy", "it runs only between the devices of a graph"),
        ]
    ),
    Record(
        "_set_value",
        lambda src, shape, dtype=None: np.full(shape, src),
        [call(src=2.5, shape=(2, 3)), call(src=-3, shape=(2,), dtype="int32")],
        error=Error.NONE,
        departs="it needs out=",
        **SOURCE,
    ),
]
