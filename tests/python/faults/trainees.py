"""One small classifier, trained through each of the interfaces."""

import numpy as np

import mxnet as mx
from helpers import sample
from mxnet import autograd, gluon, nd, sym
from mxnet.gluon import nn

IMAGES, LABELS = sample(4, 2, 5, 5), np.array([0, 1, 2, 0], np.float32)


def network():
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.Dropout(0.1))
        net.add(nn.Dense(3))
    return net


class Gluon:
    """Its parameters wait for the first step."""

    def __init__(self, hybridize=False, contexts=1):
        self.contexts = [mx.cpu(number) for number in range(contexts)]
        self.net, self.loss = network(), gluon.loss.SoftmaxCrossEntropyLoss()
        self.net.initialize(ctx=self.contexts)
        self.net.hybridize(hybridize)
        self.trainer = gluon.Trainer(self.net.collect_params(), "adam", {"learning_rate": 0.01})

    def step(self):
        with autograd.record():
            losses = [
                self.loss(self.net(nd.array(IMAGES, ctx)), nd.array(LABELS, ctx))
                for ctx in self.contexts
            ]
        autograd.backward(losses)
        self.trainer.step(len(IMAGES))
        return losses[0].asnumpy()

    def has_learnt(self):
        scores = self.net(nd.array(IMAGES, self.contexts[0])).asnumpy()
        return (scores.argmax(axis=1) == LABELS).all()

    def weights(self):
        return [each.list_data()[-1].asnumpy() for each in self.net.collect_params().values()]


class Module:
    def __init__(self):
        self.module = mx.mod.Module(sym.SoftmaxOutput(network()(sym.var("data")), name="softmax"))
        self.module.bind([("data", IMAGES.shape)], [("softmax_label", LABELS.shape)])
        self.module.init_params()
        self.module.init_optimizer(optimizer="adam", optimizer_params={"learning_rate": 0.01})

    def step(self):
        self.module.forward_backward(mx.io.DataBatch([nd.array(IMAGES)], [nd.array(LABELS)]))
        self.module.update()
        return self.module.get_outputs()[0].asnumpy()

    def has_learnt(self):
        return (self.step().argmax(axis=1) == LABELS).all()

    def weights(self):
        return [each.asnumpy() for group in self.module.get_params() for each in group.values()]


TRAINEES = {
    "eager": Gluon,
    "hybridized": lambda: Gluon(hybridize=True),
    "two contexts": lambda: Gluon(hybridize=True, contexts=2),
    "module": Module,
}
