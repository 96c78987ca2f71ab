"""A vector of floats as a Numba type, with the few operations that the CPU kernels need.

Given plain loops, LLVM does not keep six rows in registers. Given this type it does, and compiles it for any CPU.
Memory is addressed in bytes, and nothing is checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from polysim.kernels.jit import inlined

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

# If a vector were wider than the CPU's registers, the twelve that the kernel uses at once would spill to memory.
LANES = 16 if "+avx512f" in _FEATURES else 8
VECTOR_BYTES = 4 * LANES

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_CONTRACT = ("contract",)  # lets LLVM fuse a multiplication and an addition


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_vector = _VectorType("polysim.vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _operation(result: Any, argument: Any, *more: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)`, which writes LLVM instructions, callable from kernels."""
    signature = result(argument, *more)

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if result is types.void else value

        # Numba counts the typing function's parameters.
        typers: list[Callable[..., Any]] = [
            lambda context, a: (signature, generate),
            lambda context, a, b: (signature, generate),
            lambda context, a, b, c: (signature, generate),
        ]
        return intrinsic(typers[len(more)])

    return decorate


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def _broadcast(builder: Any, number: Any) -> Any:
    first_lane = builder.insert_element(ir.Constant(_VECTOR, None), number, _INT(0))
    return _shuffle(builder, first_lane, first_lane, [0] * LANES)


@_operation(_vector, types.int64)
def load(builder: Any, at: Any) -> Any:
    return builder.load(builder.inttoptr(at, _VECTOR.as_pointer()), align=4, typ=_VECTOR)


@_operation(types.void, types.int64, _vector)
def store(builder: Any, at: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(at, _VECTOR.as_pointer()), align=4)


@_operation(_vector, types.float32)
def splat(builder: Any, number: Any) -> Any:
    """Make a vector with the same number in every lane."""
    return _broadcast(builder, number)


@_operation(_vector, types.int64)
def load_splat(builder: Any, at: Any) -> Any:
    """Load one float into every lane."""
    pointer = builder.inttoptr(at, ir.FloatType().as_pointer())
    return _broadcast(builder, builder.load(pointer, align=4, typ=ir.FloatType()))


@_operation(_vector, types.int64, types.int64)
def load_few(builder: Any, at: Any, count: Any) -> Any:
    """Load `count` floats, followed by zeros, into each block of eight lanes. Nothing past them is read."""
    eight, places = ir.VectorType(ir.FloatType(), 8), ir.VectorType(_INT, 8)
    counts = builder.insert_element(places(None), builder.trunc(count, _INT), _INT(0))
    wanted = builder.icmp_signed("<", places(list(range(8))), _shuffle(builder, counts, counts, [0] * 8))
    arguments = [builder.inttoptr(at, eight.as_pointer()), _INT(4), wanted, eight(None)]
    kind = ir.FunctionType(eight, [argument.type for argument in arguments])
    loaded = builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.masked.load.v8f32.p0"), arguments)
    return _shuffle(builder, loaded, loaded, list(range(8)) * (LANES // 8))


@_operation(types.UniTuple(_vector, 2), types.int64)
def load_nibbles(builder: Any, at: Any) -> Any:
    """Load `LANES` bytes as two vectors of floats: their high four bits, and their low four bits."""
    bytes_, integers = ir.VectorType(ir.IntType(8), LANES), ir.VectorType(_INT, LANES)
    codes = builder.zext(builder.load(builder.inttoptr(at, bytes_.as_pointer()), align=1, typ=bytes_), integers)
    halves = builder.lshr(codes, integers([4] * LANES)), builder.and_(codes, integers([15] * LANES))
    return cgutils.pack_array(builder, [builder.sitofp(half, _VECTOR) for half in halves])


@_operation(types.uint64, types.int64)
def load_eight_bytes(builder: Any, at: Any) -> Any:
    whole = ir.IntType(64)
    return builder.load(builder.inttoptr(at, whole.as_pointer()), align=1, typ=whole)


@_operation(_vector, _vector, _vector, _vector)
def clamp(builder: Any, value: Any, low: Any, high: Any) -> Any:
    value = builder.select(builder.fcmp_ordered("<", value, low), low, value)
    return builder.select(builder.fcmp_ordered(">", value, high), high, value)


def _fold(builder: Any, x: Any, y: Any, size: int) -> Any:
    """Add the two halves of each block of `size` lanes. Each block of the result has x's sums, and then y's."""
    half = size // 2
    firsts = [source + block + lane for block in range(0, LANES, size) for source in (0, LANES) for lane in range(half)]
    return builder.fadd(_shuffle(builder, x, y, firsts), _shuffle(builder, x, y, [lane + half for lane in firsts]))


def _sum_eights(builder: Any, vectors: list[Any]) -> Any:
    """Sum each block of eight lanes of six vectors. That block of the result starts with the six sums."""

    def add_neighbours(x: Any, y: Any) -> Any:  # within groups of four lanes, as the CPU's own instruction does
        evens = [group + lane for group in range(0, LANES, 4) for lane in (0, 2, LANES, LANES + 2)]
        return builder.fadd(_shuffle(builder, x, y, evens), _shuffle(builder, x, y, [i + 1 for i in evens]))

    ab, cd, ef = map(add_neighbours, vectors[::2], vectors[1::2])
    return _fold(builder, add_neighbours(ab, cd), add_neighbours(ef, ef), 8)


@_operation(types.void, types.int64, types.UniTuple(_vector, 6), types.UniTuple(_vector, 6))
def store_sums(builder: Any, at: Any, first: Any, second: Any) -> None:
    """Sum the lanes of each of twelve vectors, and store the sums as two groups of six, each padded to eight."""
    sixes = [cgutils.unpack_tuple(builder, six) for six in (first, second)]
    if LANES == 16:
        sixes = [[_fold(builder, x, y, 16) for x, y in zip(*sixes, strict=True)]]
    for place, six in enumerate(sixes):
        pointer = builder.inttoptr(builder.add(at, at.type(place * VECTOR_BYTES)), _VECTOR.as_pointer())
        builder.store(_sum_eights(builder, six), pointer, align=4)


@_operation(types.void, types.int64)
def prefetch(builder: Any, at: Any) -> None:
    """Start fetching a cache line, ready to be written."""
    pointer = builder.inttoptr(at, ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, _INT(1), _INT(3), _INT(1)])


@inlined
def address(array: Any) -> int:
    """Return the address of an array's first byte."""
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


def _overload_arithmetic(python_operator: Callable[..., Any], instruction: str) -> None:
    apply = _operation(_vector, _vector, _vector)(
        lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_CONTRACT)
    )

    def implement(a, b):  # type: ignore[no-untyped-def]  # Numba compares the two signatures, annotations too
        return (lambda a, b: apply(a, b)) if a == b == _vector else None

    overload(python_operator, jit_options={"forceinline": True})(implement)


_overload_arithmetic(operator.add, "fadd")
_overload_arithmetic(operator.sub, "fsub")
_overload_arithmetic(operator.mul, "fmul")
_overload_arithmetic(operator.truediv, "fdiv")
