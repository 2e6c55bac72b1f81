"""Importing this gives back names that Python and NumPy have removed, for the whole process.

Libraries written for MXNet still use them. Import it before such a library, or leave the program
as it is and run `python -m mxnet.legacy script.py`. docs/migrating.md lists the names.

The package imports nothing else of `mxnet`, so the tests can lend it to MXNet 1.9.1.
"""

from . import _distutils, _libraries, _numpy, _numpy_calls, _python

_python.restore()
_distutils.restore()
_numpy.restore()
_numpy_calls.restore()
_libraries.restore()
