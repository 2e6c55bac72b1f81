"""Changes to an ONNX model that leave it a protocol buffer, and mostly close to a sound model."""

import contextlib
import math

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

WILD_INTEGERS = [33, 100, 4096, 10**6, 2**31 - 1, -(2**31), 2**40, 2**62, 2**63 - 1, -(2**63)]
WILD_FLOATS = [0.0, 0.5, 2.0, -1.0, 1e-30, 1e9, 1e30, math.inf, -math.inf, math.nan]
WORDS = """SAME_UPPER SAME_LOWER VALID NOTSET constant edge reflect wrap linear nearest cubic none
    add mul max bidirectional reverse Relu Tanh align_corners tf_crop_and_resize ij,jk->ik ...i,i
    """.split()
SCHEMAS = sorted(onnx.defs.get_all_schemas(), key=lambda schema: (schema.domain, schema.name))


def integer(draw):
    return draw.choice(WILD_INTEGERS) if draw.random() < 0.25 else draw.randint(-3, 6)


def real(draw):
    return draw.choice(WILD_FLOATS)


def word(draw):
    return draw.choice([*WORDS, "", "\xff"]).encode("latin-1")


def change_list(draw, items, make):
    choice = draw.randrange(8)
    if not items or choice == 0:
        items.extend(make(draw) for _ in range(draw.choice([1, 1, 1, 2, 4, 40])))
    elif choice == 1:
        del items[draw.randrange(len(items))]
    else:
        items[draw.randrange(len(items))] = make(draw)


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def names_in(graph):
    names = [each.name for each in (*graph.input, *graph.initializer)]
    names += [name for node in graph.node for name in node.output]
    return [name for name in names if isinstance(name, str)] + [""]


def change_tensor(draw, tensor):
    choice = draw.randrange(10)
    if choice == 0:
        change_list(draw, tensor.dims, integer)
    elif choice == 1:
        tensor.data_type = draw.randrange(27)
    elif choice == 2:
        tensor.data_location = draw.choice([0, 0, 0, 1])
    elif tensor.data_location == 0:
        array = numpy_helper.to_array(tensor)
        values = array.ravel().tolist()
        change_list(draw, values, real if array.dtype.kind == "f" else integer)
        changed = np.array(values).astype(array.dtype)
        changed = changed.reshape(array.shape) if changed.size == array.size else changed
        tensor.CopyFrom(numpy_helper.from_array(changed, tensor.name))


def change_attribute(draw, attribute):
    if draw.random() < 0.05:
        attribute.type = draw.choice(AttributeProto.AttributeType.values())
    match attribute.type:
        case AttributeProto.INT:
            attribute.i = integer(draw)
        case AttributeProto.FLOAT:
            attribute.f = real(draw)
        case AttributeProto.STRING:
            attribute.s = word(draw)
        case AttributeProto.INTS:
            change_list(draw, attribute.ints, integer)
        case AttributeProto.FLOATS:
            change_list(draw, attribute.floats, real)
        case AttributeProto.STRINGS:
            change_list(draw, attribute.strings, word)
        case AttributeProto.TENSOR:
            change_tensor(draw, attribute.t)


def change_setting(draw, _model, graph):
    change_attribute(draw, draw.choice(draw.choice(graph.node).attribute))


def add_or_drop_setting(draw, _model, graph):
    node = draw.choice(graph.node)
    if node.attribute and draw.random() < 0.3:
        del node.attribute[draw.randrange(len(node.attribute))]
        return
    name, formal = draw.choice(sorted(onnx.defs.get_schema(node.op_type).attributes.items()))
    change_attribute(draw, node.attribute.add(name=name, type=int(formal.type)))


def change_constant(draw, _model, graph):
    change_tensor(draw, draw.choice(graph.initializer))


def change_input(draw, _model, graph):
    described = draw.choice(graph.input).type.tensor_type
    sizes, choice = described.shape.dim, draw.randrange(8)
    if choice == 0:
        described.elem_type = draw.randrange(18)
    elif choice == 1:
        sizes.add(dim_value=draw.randint(0, 3))
    elif choice == 2:
        del sizes[draw.randrange(len(sizes))]
    elif choice < 5:
        draw.choice(sizes).dim_param = "n"
    else:
        draw.choice(sizes).dim_value = integer(draw)


def fix_or_free_input(draw, _model, graph):
    """Constants take other paths than inputs: they are computed at import."""
    if graph.initializer and draw.random() < 0.3:
        del graph.initializer[draw.randrange(len(graph.initializer))]
        return
    info = draw.choice(graph.input)
    shape = [min(size.dim_value, 8) for size in info.type.tensor_type.shape.dim[:4]]
    dtype = helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
    value = numpy_helper.from_array(np.ones(shape, dtype), info.name)
    choice = draw.randrange(3)
    if choice == 0:
        graph.initializer.append(value)
    else:
        constant = helper.make_node("Constant", [], [info.name], value=value)
        sizes = helper.make_node("Shape", [draw.choice(graph.input).name], [info.name])
        graph.node.insert(0, constant if choice == 1 else sizes)


def rewire(draw, _model, graph):
    node, names = draw.choice(graph.node), names_in(graph)
    change_list(draw, draw.choice([node.input, node.input, node.output]), lambda d: d.choice(names))


def change_structure(draw, model, graph):
    node, choice = draw.choice(graph.node), draw.randrange(6)
    if choice == 0:
        node.op_type = draw.choice(SCHEMAS).name
    elif choice == 1:
        draw.choice(graph.output).name = draw.choice(names_in(graph))
    elif choice == 2:  # The node becomes the body of a function that it calls.
        name = f"function{len(model.functions)}"
        model.functions.add(
            domain="local", name=name, input=node.input, output=node.output, node=[node]
        )
        node.domain, node.op_type = "local", name
    else:
        draw.choice(model.opset_import).version = draw.choice([*range(28), integer(draw)])


CHANGES = {
    change_setting: 4,
    add_or_drop_setting: 3,
    change_constant: 4,
    change_input: 4,
    fix_or_free_input: 2,
    rewire: 1,
    change_structure: 2,
}


def change(draw, model):
    """Tries until it finds a change for which the model has the parts."""
    graphs = list(graphs_in(model.graph))
    for attempt in draw.choices(list(CHANGES), list(CHANGES.values()), k=8):
        with contextlib.suppress(Exception):
            return attempt(draw, model, draw.choice(graphs))


def join(draw, first, second):
    """An output of `first` replaces an input of `second`."""
    prefix = f"{draw.randrange(100)}_"
    with contextlib.suppress(Exception):
        added = onnx.compose.add_prefix_graph(second.graph, prefix)
        replaced = added.input.pop(draw.randrange(len(added.input)))
        link = helper.make_node("Identity", [first.graph.output[0].name], [replaced.name])
        first.graph.node.append(link)
        del first.graph.output[:]
        first.graph.MergeFrom(added)
    return first
