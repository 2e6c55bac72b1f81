"""`sennit im2rec`, as a script."""

import sys

from mxnet import cli

if __name__ == "__main__":
    sys.argv.insert(1, "im2rec")
    cli.main()
