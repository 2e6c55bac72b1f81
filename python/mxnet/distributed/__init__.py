"""Training in several processes, with the API of `horovod.mxnet`. `sennit launch` starts them.

Collectives are matched by `name`, in whatever order the ranks make them; calls with the same name,
or with none, in their order. They only queue work, unless they say that they wait. If the ranks'
shapes, dtypes or settings differ, every rank gets an error when it reads the result.

>>> import mxnet as mx
>>> import mxnet.distributed as hvd
>>> hvd.init()
>>> hvd.allreduce(mx.nd.array([hvd.rank() + 1])).asscalar() == (hvd.size() + 1) / 2
True
"""

from . import _training
from ._collectives import (
    Adasum,
    Average,
    Max,
    Min,
    Product,
    Sum,
    allgather,
    allgather_object,
    allreduce,
    allreduce_,
    alltoall,
    broadcast,
    broadcast_,
    broadcast_object,
    grouped_allgather,
    grouped_allreduce,
    grouped_allreduce_,
    grouped_reducescatter,
    reducescatter,
)
from ._features import (
    ccl_built,
    cuda_built,
    ddl_built,
    gloo_built,
    gloo_enabled,
    mpi_built,
    mpi_enabled,
    mpi_threads_supported,
    nccl_built,
    rocm_built,
    start_timeline,
    stop_timeline,
)
from ._ranks import (
    ProcessSet,
    add_process_set,
    cross_rank,
    cross_size,
    global_process_set,
    init,
    is_homogeneous,
    is_initialized,
    local_rank,
    local_size,
    rank,
    remove_process_set,
    shutdown,
    size,
)
from ._training import (
    Compression,
    DistributedOptimizer,
    DistributedTrainer,
    SyncBatchNorm,
    broadcast_parameters,
)
