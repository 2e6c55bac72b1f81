"""Running scores of a model's outputs.

A metric takes in batches with `update(labels, preds)`, tells its score with `get`, and starts again
with `reset`. `create` makes one by name, such as "acc".
"""

from .. import ndarray as ndarray  # Clients reach it as `mxnet.metric.ndarray`.
from ._base import (
    Caffe,
    CompositeEvalMetric,
    CustomMetric,
    EvalMetric,
    Loss,
    Torch,
    alias,
    check_label_shapes,
    create,
    np,
    register,
)
from ._classification import F1, MCC, PCC, Accuracy, TopKAccuracy
from ._classification import _BinaryClassificationMetrics as _BinaryClassificationMetrics
from ._likelihood import CrossEntropy, NegativeLogLikelihood, Perplexity
from ._regression import MAE, MSE, RMSE, PearsonCorrelation

__all__ = [
    "F1",
    "MAE",
    "MCC",
    "MSE",
    "PCC",
    "RMSE",
    "Accuracy",
    "Caffe",
    "CompositeEvalMetric",
    "CrossEntropy",
    "CustomMetric",
    "EvalMetric",
    "Loss",
    "NegativeLogLikelihood",
    "PearsonCorrelation",
    "Perplexity",
    "TopKAccuracy",
    "Torch",
    "alias",
    "check_label_shapes",
    "create",
    "np",
    "register",
]
