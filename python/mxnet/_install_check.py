"""Notices when Apache's distribution shares this package's folder."""

import warnings
from pathlib import Path


def warn_about_apache_mxnet() -> None:
    site = Path(__file__).parent.parent
    patterns = (
        "mxnet-*.dist-info",
        "mxnet_cu*.dist-info",
        "mxnet_mkl*.dist-info",
        "mxnet_native*.dist-info",
    )
    for record in (path for pattern in patterns for path in site.glob(pattern)):
        rival = record.name.partition("-")[0]
        warnings.warn(
            f"Apache's {rival} and Sennit are both installed in {site}, and overwrite each other's "
            f"files. Run `pip uninstall {rival} sennit`, then install Sennit again.",
            RuntimeWarning,
            stacklevel=3,
        )
