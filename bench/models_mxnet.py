"""The networks in plain Gluon. Sennit and MXNet 1.9.1 both run this file."""

from typing import Any

from mxnet import gluon
from mxnet.gluon import nn, rnn


def normalized(channels: int, kernel: int, stride: int = 1, relu: bool = True) -> list[gluon.Block]:
    layers = [nn.Conv2D(channels, kernel, stride, kernel // 2, use_bias=False), nn.BatchNorm()]
    return [*layers, nn.Activation("relu")] if relu else layers


class Residual(gluon.HybridBlock):
    def __init__(self, channels_in: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.channels = 4 * width if bottleneck else width
        self.body, self.shortcut = nn.HybridSequential(), nn.HybridSequential()
        if bottleneck:
            self.body.add(*normalized(width, 1))
        self.body.add(*normalized(width, 3, stride))
        self.body.add(*normalized(self.channels, 1 if bottleneck else 3, relu=False))
        if channels_in != self.channels:
            self.shortcut.add(*normalized(self.channels, 1, stride, relu=False))

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Activation(self.body(x) + self.shortcut(x), act_type="relu")


def resnet(depth: int, classes: int = 1000, thumbnail: bool = False) -> gluon.HybridBlock:
    """With the stride on the 3x3 convolution, as in PyTorch's."""
    net = nn.HybridSequential()
    net.add(*(normalized(64, 3) if thumbnail else [*normalized(64, 7, 2), nn.MaxPool2D(3, 2, 1)]))
    channels = 64
    for stage, blocks in enumerate({18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}[depth]):
        for block in range(blocks):
            net.add(Residual(channels, 64 << stage, 2 if stage and not block else 1, depth == 50))
            channels = net[-1].channels
    net.add(nn.GlobalAvgPool2D(), nn.Dense(classes))
    return net


class BertLayer(gluon.HybridBlock):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        with self.name_scope():
            self.qkv = nn.Dense(3 * width, flatten=False, in_units=width)
            self.proj = nn.Dense(width, flatten=False, in_units=width)
            self.up = nn.Dense(4 * width, flatten=False, in_units=width)
            self.down = nn.Dense(width, flatten=False, in_units=4 * width)
            self.norm1 = nn.LayerNorm(in_channels=width)
            self.norm2 = nn.LayerNorm(in_channels=width)
            self.gelu, self.drop = nn.GELU(), nn.Dropout(dropout)

    def attend(self, F: Any, x: Any) -> Any:
        q, k, v = (
            part.reshape((0, 0, self.heads, -1)).transpose((0, 2, 1, 3)).reshape((-3, 0, 0))
            for part in F.split(self.qkv(x), 3, axis=-1)
        )
        weights = F.softmax(F.batch_dot(F.contrib.div_sqrt_dim(q), k, transpose_b=True))
        by_head = F.batch_dot(self.drop(weights), v).reshape((-4, -1, self.heads, 0, 0))
        return by_head.transpose((0, 2, 1, 3)).reshape((0, 0, -1))

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        x = self.norm1(x + self.drop(self.proj(self.attend(F, x))))
        return self.norm2(x + self.drop(self.down(self.gelu(self.up(x)))))


class Bert(gluon.HybridBlock):
    """From ids (batch, tokens) to two scores for each sample. It has no attention mask."""

    def __init__(self, layers: int = 12, tokens: int = 128, dropout: float = 0.1) -> None:
        super().__init__()
        width = 768
        with self.name_scope():
            self.position = self.params.get("position_weight", shape=(tokens, width))
            self.word = nn.Embedding(30522, width)
            self.norm = nn.LayerNorm(in_channels=width)
            self.layers = nn.HybridSequential()
            self.layers.add(*(BertLayer(width, 12, dropout) for _ in range(layers)))
            self.head = nn.Dense(2, in_units=width)

    def hybrid_forward(self, F: Any, ids: Any, position: Any) -> Any:
        x = self.layers(self.norm(F.broadcast_add(self.word(ids), position.expand_dims(0))))
        return self.head(F.slice_axis(x, axis=1, begin=0, end=1))


class WordLM(gluon.HybridBlock):
    """From ids (steps, batch) to scores (steps * batch, 10000), through two LSTM layers of 650."""

    def __init__(self, dropout: float = 0.5) -> None:
        super().__init__()
        words, width = 10000, 650
        with self.name_scope():
            self.embed, self.drop = nn.Embedding(words, width), nn.Dropout(dropout)
            self.lstm = rnn.LSTM(width, 2, dropout=dropout, input_size=width)
            self.decode = nn.Dense(words, flatten=False, in_units=width)

    def hybrid_forward(self, F: Any, ids: Any) -> Any:
        return self.decode(self.drop(self.lstm(self.drop(self.embed(ids))))).reshape((-3, 0))
