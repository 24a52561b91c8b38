"""SIMD vectors for kernels, as portable LLVM vector types.

A vector fills one register: `LANES` float64 or int64 values, or twice as many 32-bit ones. Vectors take Python's
arithmetic, comparison and bit operators, with scalars broadcast, and `vector[lane]` reads one lane. Comparisons give
masks. A product may fuse with the sum that follows it; there is no other fast-math, so NaN and inf propagate.

`vectors(array)` views contiguous memory as a row of vectors, to be read and written by index:

    gates = vectors(gate_array)  # gate_array has shape (edges, LANES)
    gates[edge] += rate * moves[edge]
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

Vector: TypeAlias = Any
Mask: TypeAlias = Any
Vectors: TypeAlias = Any
Scalars: TypeAlias = Any

_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 8 if "+avx512f" in _FEATURES else 4
_REGISTER_BYTES = 8 * LANES


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that start on a register boundary, so that no vector straddles two cache lines."""
    size = int(math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _REGISTER_BYTES, np.uint8)
    start = -memory.ctypes.data % _REGISTER_BYTES
    return memory[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array: NDArray[Any]) -> NDArray[Any]:
    """A contiguous copy that starts on a register boundary."""
    copy = aligned_zeros(array.shape, array.dtype)
    copy[...] = array
    return copy


class VectorType(types.Type):
    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype = dtype
        self.count = count or 8 * _REGISTER_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.count})")


class VectorsType(types.Type):
    """A bare pointer: to vectors, or with `whole` unset to single values."""

    def __init__(self, dtype: Any, whole: bool = True) -> None:
        self.item = VectorType(dtype) if whole else dtype
        super().__init__(f"{'Vectors' if whole else 'Scalars'}({dtype})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


@register_model(VectorsType)
class _VectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorsType) -> None:
        super().__init__(manager, kind, manager.lookup(kind.item).get_value_type().as_pointer())


def _first_vector(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, target: Any) -> Any:
    if kind == target or not isinstance(target, VectorType):
        return context.cast(builder, value, kind, target)
    empty = ir.Constant(context.get_value_type(target), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, target.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), target.count), None))


def _operands(context: Any, builder: Any, values: Any, kinds: Any) -> list[Any]:
    target = _first_vector(*kinds)
    return [_broadcast(context, builder, value, kind, target) for value, kind in zip(values, kinds, strict=True)]


def _call_llvm(builder: Any, name: str, result: Any, arguments: list[Any], **flags: Any) -> Any:
    vector = arguments[-1].type
    element = {"double": "f64", "float": "f32"}.get(str(vector.element), str(vector.element))
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{vector.count}{element}")
    return builder.call(function, arguments, **flags)


def _define_binary(operation: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def typer(left: Any, right: Any) -> Any:
        vector = _first_vector(left, right)
        if vector and all(kind == vector or isinstance(kind, types.Number | types.Boolean) for kind in (left, right)):
            return VectorType(types.boolean, vector.count) if gives_mask else vector
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_float = isinstance(_first_vector(*signature.args).dtype, types.Float)
        return emit(builder, is_float, *_operands(context, builder, values, signature.args))

    type_callable(operation)(lambda context: typer)
    lower_builtin(operation, VectorType, VectorType)(lower)
    for scalar in (types.Number, types.Boolean):
        lower_builtin(operation, VectorType, scalar)(lower)
        lower_builtin(operation, scalar, VectorType)(lower)


def _define_arithmetic(name: str, on_floats: str, on_integers: str) -> None:
    def emit(builder: Any, is_float: bool, left: Any, right: Any) -> Any:
        if is_float:
            return getattr(builder, on_floats)(left, right, flags=["contract"])
        return getattr(builder, on_integers)(left, right)

    _define_binary(getattr(operator, f"__{name}__"), emit)
    _define_binary(getattr(operator, f"__i{name}__"), emit)


def _define_comparison(operation: Any, symbol: str) -> None:
    def emit(builder: Any, is_float: bool, left: Any, right: Any) -> Any:
        compare_floats = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        return (compare_floats if is_float else builder.icmp_signed)(symbol, left, right)

    _define_binary(operation, emit, gives_mask=True)


def _define_unary(operation: Any, emit: Callable[..., Any]) -> None:
    type_callable(operation)(lambda context: lambda value: _first_vector(value))
    lower_builtin(operation, VectorType)(lambda context, builder, signature, values: emit(builder, values[0]))


for _name in ("add", "sub", "mul"):
    _define_arithmetic(_name, f"f{_name}", _name)
_define_arithmetic("truediv", "fdiv", "")
# The right shift fills with zeros, as hashing and exponent extraction need.
for _name, _instruction in {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl", "rshift": "lshr"}.items():
    _define_arithmetic(_name, "", _instruction)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_comparison(getattr(operator, _name), _symbol)
_define_unary(operator.neg, lambda builder, value: builder.fneg(value))
_define_unary(operator.invert, lambda builder, value: builder.not_(value))
_define_unary(abs, lambda builder, value: _call_llvm(builder, "fabs", value.type, [value]))


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Any:
    def typer(container: Any, index: Any) -> Any:
        if isinstance(container, VectorsType):
            return container.item
        return container.dtype if isinstance(container, VectorType) else None

    return typer


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Any:
    return lambda container, index, value: types.none if isinstance(container, VectorsType) else None


@type_callable(operator.add)
def _type_advance(context: Any) -> Any:
    return lambda view, count: view if isinstance(view, VectorsType) else None


@lower_builtin(operator.add, VectorsType, types.Integer)
def _advance(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(values[0], [context.cast(builder, values[1], signature.args[1], types.intp)], inbounds=True)


@lower_builtin(operator.getitem, VectorsType, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_advance(context, builder, signature, values), align=4)


@lower_builtin(operator.setitem, VectorsType, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = _broadcast(context, builder, values[2], signature.args[2], signature.args[0].item)
    builder.store(value, _advance(context, builder, signature, values), align=4)
    return context.get_dummy_value()


@lower_builtin(operator.getitem, VectorType, types.Integer)
def _read_lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def _view(memory: Any, whole: bool) -> Any:
    is_view = isinstance(memory, VectorsType)
    if not is_view and memory.layout != "C":
        return None
    view = VectorsType(getattr(memory.item, "dtype", memory.item) if is_view else memory.dtype, whole)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = values[0] if is_view else context.make_array(memory)(context, builder, values[0]).data
        return builder.bitcast(data, context.get_value_type(view))

    return view(memory), emit


@intrinsic
def vectors(typing: Any, memory: Any) -> Any:
    """View a C-contiguous array, or a view, as vectors, without bounds checks. `view + n` starts n vectors later."""
    return _view(memory, whole=True)


@intrinsic
def scalars(typing: Any, memory: Any) -> Any:
    """The same for single values."""
    return _view(memory, whole=False)


@intrinsic
def transposed(typing: Any, rows: Any, present: Any) -> Any:
    """The columns of a square, as a tuple of vectors. Each set bit of `present` takes the next of `rows`; the other
    rows of the square are zero. Reads one vector past the last that it takes."""
    square = types.UniTuple(rows.item, count := rows.item.count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (pointer, bits), lines = values, list[Any]()
        for line in range(count):
            lines.append(builder.load(pointer, align=4))
            pointer = builder.gep(pointer, [builder.and_(builder.lshr(bits, bits.type(line)), bits.type(1))])
        for step in (1 << power for power in range(count.bit_length() - 1)):
            # Swap the off-diagonal blocks of each square of side 2·step.
            low = [lane + count - step if lane & step else lane for lane in range(count)]
            picks = [ir.VectorType(ir.IntType(32), count)([lane + shift for lane in low]) for shift in (0, step)]
            pairs = [(lines[line & ~step], lines[line | step], picks[bool(line & step)]) for line in range(count)]
            lines = [builder.shuffle_vector(*pair) for pair in pairs]
        mask = builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))
        return context.make_tuple(builder, square, [builder.select(mask, line, line.type(None)) for line in lines])

    return square(rows, types.int64), emit


@intrinsic
def prefetch(typing: Any, view: Any) -> Any:
    """Start to bring what `view` points at into the cache. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [builder.bitcast(values[0], cgutils.voidptr_t), *map(ir.IntType(32), (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)

    return types.void(view), emit


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """The integers 0, 1, 2 and so on, one in each lane."""
    vector = VectorType(types.int64)
    return vector(), lambda context, builder, _, values: context.get_value_type(vector)(list(range(LANES)))


@intrinsic
def splat(typing: Any, scalar: Any) -> Any:
    """A vector with `scalar` in every lane."""
    vector = VectorType(types.unliteral(scalar))
    return vector(scalar), lambda context, builder, _, values: _broadcast(context, builder, values[0], scalar, vector)


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes of `mask`, `other` in the rest. Two scalars give a float vector."""
    vector = _first_vector(chosen, other) or VectorType(types.float64 if mask.count == LANES else types.float32)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        options = [_broadcast(context, builder, values[i], signature.args[i], vector) for i in (1, 2)]
        return builder.select(values[0], *options)

    return vector(mask, chosen, other), emit


def _lanewise(name: str, *kinds: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, values, kinds)
        return _call_llvm(builder, name, operands[0].type, operands)

    return _first_vector(*kinds)(*kinds), emit


@intrinsic
def fma(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """left·right + addend, rounded the same way wherever it stands."""
    return _lanewise("fmuladd", left, right, addend)


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    return _lanewise("sqrt", value)


@intrinsic
def rint(typing: Any, value: Any) -> Any:
    return _lanewise("rint", value)


def _choose(symbol: str, value: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, second = _operands(context, builder, values, signature.args)
        return builder.select(builder.fcmp_ordered(symbol, second, first), second, first)

    return _first_vector(value, limit)(value, limit), emit


@intrinsic
def minimum(typing: Any, value: Any, limit: Any) -> Any:
    """The smaller in each lane. A NaN in `value` stays."""
    return _choose("<", value, limit)


@intrinsic
def maximum(typing: Any, value: Any, limit: Any) -> Any:
    """The larger in each lane. A NaN in `value` stays."""
    return _choose(">", value, limit)


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call_llvm(builder, "vector.reduce.or", ir.IntType(1), list(values))

    return types.boolean(mask), emit


@intrinsic
def lane_sum(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = values[0].type.element
        return _call_llvm(builder, "vector.reduce.fadd", element, [element(-0.0), *values], fastmath=["reassoc"])

    return value.dtype(value), emit


def _counterpart(value: VectorType) -> VectorType:
    family = "int" if isinstance(value.dtype, types.Float) else "float"
    return VectorType(getattr(types, f"{family}{value.dtype.bitwidth}"))


@intrinsic
def reinterpret(typing: Any, value: Any) -> Any:
    """The same bits, floats as integers or integers as floats."""
    other = _counterpart(value)
    return other(value), lambda context, builder, _, values: builder.bitcast(values[0], context.get_value_type(other))
