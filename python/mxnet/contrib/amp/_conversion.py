"""Mixed precision for models that are already trained."""

from collections.abc import Mapping
from typing import Any

from ...base import DTYPES
from ...context import Context, gpu
from ...gluon import HybridBlock, SymbolBlock
from ...gluon.block._symbolic import _block_with_values
from ...module import BucketingModule
from ...ndarray import NDArray
from ...symbol import Symbol
from ._policy import Conditions, Names, make_policy

Arrays = dict[str, NDArray]
_FIRST_GPU = gpu(0)


def convert_symbol(
    sym: Symbol,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    data_names: Names = None,
    cast_optional_params: bool = False,
) -> Symbol:
    """A copy of `sym` with casts, whose outputs keep their types.

    The three lists of operators replace the defaults. The nodes in `excluded_sym_names` compute as
    before. With `cast_optional_params`, an input that is only needed in `target_dtype` gets that
    type, unless it is among `data_names`. To keep the casts, save with `remove_amp_cast=False`.
    """
    if not isinstance(sym, Symbol):
        raise AssertionError(f"sym must be a Symbol, not {type(sym).__name__}")
    policy = make_policy(target_dtype, target_dtype_ops, conditional_fp32_ops, fp32_ops)
    excluded, data = set(excluded_sym_names or ()), set(data_names or ())
    return Symbol(policy.convert(sym.handle, excluded, bool(cast_optional_params), data))


def _in_stated_types(sym: Symbol, params: Mapping[str, NDArray]) -> Arrays:
    stated = sym.attr_dict()
    return {
        name: array.astype(DTYPES[int(flag)], copy=False)
        if (flag := stated.get(name, {}).get("__dtype__", "-1")) != "-1"
        else array
        for name, array in params.items()
    }


def convert_model(
    sym: Symbol,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> tuple[Symbol, Arrays, Arrays]:
    """`convert_symbol`, and the parameters in the types that the new symbol needs."""
    data_names = set(sym.list_inputs()) - arg_params.keys() - aux_params.keys()
    lists = (target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names)
    converted = convert_symbol(sym, target_dtype, *lists, data_names, cast_optional_params)
    return (
        converted,
        _in_stated_types(converted, arg_params),
        _in_stated_types(converted, aux_params),
    )


def convert_hybrid_block(
    block: HybridBlock,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    ctx: Context = _FIRST_GPU,
    cast_optional_params: bool = False,
) -> SymbolBlock:
    """`convert_model` for a hybridized block that has run. The new block has copies on `ctx`."""
    if not isinstance(block, HybridBlock) or not block._cached_graph:
        raise AssertionError("the block needs a graph: call hybridize() and run one batch first")
    lists = (target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names)
    args, states = block._graph_values()
    converted, args, states = convert_model(
        block._cached_graph[1], args, states, target_dtype, *lists, cast_optional_params
    )
    return _block_with_values(block, converted, args | states, ctx)


def convert_bucketing_module(
    bucketing_mod: BucketingModule,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Conditions = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> BucketingModule:
    """`convert_model` for every bucket, also for those still to come. The result is unbound."""
    old = bucketing_mod
    if not isinstance(old, BucketingModule) or not old.params_initialized:
        raise ValueError("convert_bucketing_module needs a BucketingModule that has parameters")
    arg_params, aux_params = old.get_params()
    lists = [
        None if each is None else list(each)
        for each in (target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names)
    ]

    def convert(sym: Symbol) -> tuple[Symbol, Arrays, Arrays]:
        options: list[Any] = [target_dtype, *lists, cast_optional_params]
        return convert_model(sym, arg_params, aux_params, *options)

    def generate(key: Any) -> tuple[Any, ...]:
        sym, *names = old._sym_gen(key)
        return convert(sym)[0], *names

    return BucketingModule.load_dict(
        {key: convert(module.symbol)[0] for key, module in old._buckets.items()},
        generate,
        old._default_bucket_key,
        *convert(old._default_module.symbol)[1:],
        logger=old.logger,
        context=old._context,
        work_load_list=old._work_load_list,
        fixed_param_names=old._fixed_param_names,
        state_names=old._state_names,
        group2ctxs=old._group2ctxs,
        compression_params=old._compression_params,
    )
