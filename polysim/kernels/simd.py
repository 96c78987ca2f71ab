"""A vector of floats as a Numba type, with the few operations that the CPU kernels need.

Left to itself LLVM does not keep six rows in registers. It lowers this type for any CPU.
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

from polysim.kernels.compiling import inlined

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

# Wider than the CPU's registers, and the kernel's twelve live vectors would spill to memory.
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
    """A number in every lane."""
    return _broadcast(builder, number)


@_operation(_vector, types.int64)
def load_splat(builder: Any, at: Any) -> Any:
    pointer = builder.inttoptr(at, ir.FloatType().as_pointer())
    return _broadcast(builder, builder.load(pointer, align=4, typ=ir.FloatType()))


@_operation(types.UniTuple(_vector, 2), types.int64)
def load_nibbles(builder: Any, at: Any) -> Any:
    """The high halves of `LANES` bytes, and their low halves."""
    bytes_, integers = ir.VectorType(ir.IntType(8), LANES), ir.VectorType(_INT, LANES)
    codes = builder.zext(builder.load(builder.inttoptr(at, bytes_.as_pointer()), align=1, typ=bytes_), integers)
    halves = builder.lshr(codes, integers([4] * LANES)), builder.and_(codes, integers([15] * LANES))
    return cgutils.pack_array(builder, [builder.sitofp(half, _VECTOR) for half in halves])


@_operation(_vector, _vector, _vector, _vector)
def clamp(builder: Any, value: Any, low: Any, high: Any) -> Any:
    value = builder.select(builder.fcmp_ordered("<", value, low), low, value)
    return builder.select(builder.fcmp_ordered(">", value, high), high, value)


@_operation(_vector, types.UniTuple(_vector, 6))
def six_sums(builder: Any, vectors: Any) -> Any:
    """The sum of each of six vectors, in the first six lanes."""

    def add_neighbours(x: Any, y: Any) -> Any:  # within groups of four lanes, as the CPU's own instruction does
        evens = [group + lane for group in range(0, LANES, 4) for lane in (0, 2, LANES, LANES + 2)]
        return builder.fadd(_shuffle(builder, x, y, evens), _shuffle(builder, x, y, [i + 1 for i in evens]))

    a, b, c, d, e, f = cgutils.unpack_tuple(builder, vectors)
    ef = add_neighbours(e, f)
    abcd, efef = add_neighbours(add_neighbours(a, b), add_neighbours(c, d)), add_neighbours(ef, ef)
    first_groups = [0, 1, 2, 3, *range(LANES, LANES + 4)] * (LANES // 8)
    total = _shuffle(builder, abcd, efef, first_groups)
    for group in range(4, LANES, 4):
        total = builder.fadd(total, _shuffle(builder, abcd, efef, [lane + group for lane in first_groups]))
    return total


@_operation(types.void, types.int64)
def prefetch(builder: Any, at: Any) -> None:
    """Start fetching a cache line, ready to be written."""
    pointer = builder.inttoptr(at, ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, _INT(1), _INT(3), _INT(1)])


@inlined
def address(array: Any) -> int:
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
