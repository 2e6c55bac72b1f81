"""What the benchmark measures, and on whom.

To add a row, write a function of the same name in each workload module and list it in ROWS.
To add a peer, write its workload module and list it in SIDES; run.py gives it an option.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Side:
    """A framework under measurement. `name` is also the option that gives its interpreter."""

    name: str
    title: str
    package: str
    workloads: str


@dataclass(frozen=True)
class Row:
    """One line of the table.

    `function(**arguments)` runs on every side in `sides`. A side listed in `variants` runs once
    with each set of further arguments, and its fastest median counts.
    """

    name: str
    title: str
    function: str
    unit: str
    arguments: dict[str, object] = field(default_factory=dict)
    sides: tuple[str, ...] = ("sennit", "mxnet", "torch")
    variants: dict[str, dict[str, dict[str, object]]] = field(default_factory=dict)


SUBJECT = "sennit"

SIDES = {
    side.name: side
    for side in (
        Side("sennit", "Sennit", "mxnet", "workloads_mxnet"),
        Side("mxnet", "MXNet 1.9.1", "mxnet", "workloads_mxnet"),
        Side("torch", "PyTorch", "torch", "workloads_torch"),
    )
}

# The worker answers this row itself, before any workload module has been loaded.
IMPORT = "import"

ROWS = {
    row.name: row
    for row in (
        Row("add", "a + b on 16 floats", "add", "us", {"recorded": False}),
        Row("add-recorded", "a + b on 16 floats, recorded", "add", "us", {"recorded": True}),
        Row("import", "import", IMPORT, "ms"),
        Row(
            "lenet",
            "LeNet epoch, hybridized",
            "lenet_epoch",
            "s",
            variants={
                "torch": {
                    "plain": {"channels_last": False},
                    "channels-last": {"channels_last": True},
                }
            },
        ),
        Row("resnet50-b1", "ResNet-50 inference, eager, batch 1", "resnet50", "ms", {"batch": 1}),
        Row(
            "resnet50-b16", "ResNet-50 inference, eager, batch 16", "resnet50", "ms", {"batch": 16}
        ),
        *(
            Row(
                f"jpeg-{use}",
                f"1,000 JPEG records, {use}",
                "jpeg_pipeline",
                "ms",
                {"training": use == "training"},
                variants={"mxnet": {f"ctx={ctx}": {"ctx": ctx} for ctx in ("gpu", "cpu")}},
            )
            for use in ("training", "evaluation")
        ),
        Row(
            "jpeg-memory",
            "memory growth from 1,000 to 16,000 JPEG records",
            "pipeline_memory_growth",
            "MiB",
            sides=(SUBJECT,),
        ),
        Row(
            "memory",
            "memory growth in 10,000 steps, eager",
            "memory_growth",
            "MiB",
            {"hybridize": False},
            sides=(SUBJECT,),
        ),
        Row(
            "memory-hybridized",
            "memory growth in 10,000 steps, hybridized",
            "memory_growth",
            "MiB",
            {"hybridize": True},
            sides=(SUBJECT,),
        ),
    )
}

# Workloads report seconds or bytes; the table divides by these.
UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "MiB": 2.0**20}
