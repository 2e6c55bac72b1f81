"""Shows how a hybridized training step grows with ten times the batch, and ten times the graph."""

import json
import subprocess
import sys

import inputs
from measure import peak_resident_bytes, resident_bytes, seconds, seconds_by_round

BATCH, BLOCKS = 16, 8


def measure(batch: int, blocks: int) -> list[float]:
    """The seconds of the first step, which compiles, and of a later one; then the peak bytes."""
    from models_mxnet import Residual
    from mxnet import autograd, gluon, nd

    net = gluon.nn.HybridSequential()
    net.add(*(Residual(32, 32, 1, bottleneck=False) for _ in range(blocks)))
    net.initialize()
    net(nd.zeros((1, 32, 1, 1))).wait_to_read()
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1e-9})
    x = nd.array(inputs.uniform(batch, 32, 32, 32))
    bytes_at_start = resident_bytes()

    def step() -> None:
        with autograd.record():
            y = net(x)
        y.backward()
        trainer.step(batch)
        nd.waitall()

    first, later = seconds(step), min(seconds_by_round(step, warm_ups=0))
    return [first, later, peak_resident_bytes() - bytes_at_start]


def in_new_process(batch: int, blocks: int) -> list[float]:
    return json.loads(subprocess.check_output([sys.executable, __file__, str(batch), str(blocks)]))


if __name__ == "__main__" and len(sys.argv) == 3:
    print(json.dumps(measure(int(sys.argv[1]), int(sys.argv[2]))))
elif __name__ == "__main__":
    base = in_new_process(BATCH, BLOCKS)
    print("| Ten times the | First step | Later steps | Peak memory |\n|---|---|---|---|")
    for title, sizes in (("batch", (10 * BATCH, BLOCKS)), ("graph", (BATCH, 10 * BLOCKS))):
        factors = (large / small for large, small in zip(in_new_process(*sizes), base, strict=True))
        print(f"| {title} | {' | '.join(f'{factor:.1f}×' for factor in factors)} |")
