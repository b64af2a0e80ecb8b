"""Explicit SIMD. All LLVM-level code is here, so that the kernels above it read as arithmetic.

A `Lanes` value holds LANES float64 numbers, and has + - * / and `>`. A function written on such
values can be compiled twice: by numba, as loops, or by `unrolled`, as straight-line code.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from functools import partialmethod
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fastsel.kernels.jit import Floats, kernel

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANE_BITS = 3 if "+avx512f" in _FEATURES else 2
LANES = 1 << LANE_BITS
ALL_LANES = (1 << LANES) - 1
_WORTH_ALIGNING = 2000
_BIASED = 2.0**52 + 1023  # adding this to n leaves the exponent bits of 2^n in the lowest places

Lanes: TypeAlias = Any
Vectors: TypeAlias = Any  # memory seen as a sequence of Lanes

_DOUBLE, _INDEX, _WORD = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_VECTOR, _WORDS = ir.VectorType(_DOUBLE, LANES), ir.VectorType(_WORD, LANES)
_FUSABLE = ("contract",)  # lets a product and a sum become one FMA, and allows nothing else
_ARITHMETIC = {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}


@kernel
def vector_count(length: int) -> int:
    """How many vectors hold `length` numbers."""
    return (length + LANES - 1) >> LANE_BITS


@kernel
def first_lanes(count: int) -> int:
    """A bit for each of the first `count` lanes, or for all if there are fewer."""
    return (1 << min(count, LANES)) - 1


@kernel
def copy(target: Vectors, source: Vectors, length: int) -> None:
    for v in range(length):
        target[v] = source[v]


def vector_zeros(*shape: int) -> Floats:
    """An array whose rows are padded to whole vectors. In a large one, each is one cache line."""
    shape = (*shape[:-1], vector_count(shape[-1]) * LANES)
    size = math.prod(shape)
    if size < _WORTH_ALIGNING:
        return np.zeros(shape)
    memory = np.zeros(size + LANES)
    return np.ndarray(shape, float, memory, -memory.ctypes.data % (8 * LANES))


class _LanesType(types.Type):  # type: ignore[misc]
    pass


class _VectorsType(types.Type):  # type: ignore[misc]
    pass


_lanes, _vectors = _LanesType("fastsel.Lanes"), _VectorsType("fastsel.Vectors")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
register_model(_VectorsType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR.as_pointer())
)


def _spread(builder: Any, number: Any) -> Any:
    empty = ir.VectorType(number.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, number, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, LANES)([0] * LANES))


def _load(builder: Any, memory: Any, index: Any) -> Any:
    return builder.load(builder.gep(memory, [index], inbounds=True), align=8)


def _store(builder: Any, memory: Any, index: Any, value: Any) -> None:
    builder.store(value, builder.gep(memory, [index], inbounds=True), align=8)


def _as_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), _WORD)


def _operator(symbol: Any, result: Any, operands: tuple[Any, ...], emit: Any) -> None:
    def typer(*given: Any) -> Any:
        matches = all(map(isinstance, given, operands))
        return result if matches else None

    # numba reads the typer's parameter list, so each arity needs its own.
    by_arity = {
        1: lambda a: typer(a),
        2: lambda a, b: typer(a, b),
        3: lambda a, b, c: typer(a, b, c),
    }
    type_callable(symbol)(lambda context: by_arity[len(operands)])
    lower_builtin(symbol, *operands)(lambda context, builder, kinds, values: emit(builder, *values))


for _symbol, _name in _ARITHMETIC.items():
    for _form in (_symbol, getattr(operator, "i" + _symbol.__name__)):
        _operator(
            _form,
            _lanes,
            (_LanesType, _LanesType),
            lambda builder, a, b, name=_name: getattr(builder, name)(a, b, flags=_FUSABLE),
        )
_operator(  # a > b is an integer with a bit for each lane
    operator.gt,
    types.int64,
    (_LanesType, _LanesType),
    lambda builder, a, b: _as_bits(builder, builder.fcmp_ordered(">", a, b)),
)
_operator(operator.neg, _lanes, (_LanesType,), lambda builder, a: builder.fneg(a))
_operator(operator.getitem, _lanes, (_VectorsType, types.Integer), _load)
_operator(operator.setitem, types.none, (_VectorsType, types.Integer, _LanesType), _store)


def _primitive(result: Any, *operands: Any) -> Callable[[Any], Callable[..., Any]]:
    """Make a numba function out of one that emits IR from a builder and the operands' values."""

    def wrap(emit: Any) -> Callable[..., Any]:
        typed = result(*operands), lambda context, builder, kinds, values: emit(builder, *values)
        by_arity = (lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed)
        definition = by_arity[len(operands) - 1]
        definition.__name__ = emit.__name__
        return cast(Callable[..., Any], intrinsic(definition))

    return wrap


@_primitive(_lanes, types.float64)
def spread(builder: Any, number: Any) -> Any:
    """`number` in every lane."""
    return _spread(builder, number)


def _partners(builder: Any, value: Any, flipped: int) -> Any:
    """Each lane gets the number from the lane whose index differs in the `flipped` bits."""
    partner = ir.VectorType(_INDEX, LANES)([lane ^ flipped for lane in range(LANES)])
    return builder.shuffle_vector(value, value, partner)


def _choose(builder: Any, relation: str, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(relation, a, b), a, b)


def _select(builder: Any, a: Any, b: Any, bits: Any) -> Any:
    flags = ir.VectorType(ir.IntType(1), LANES)
    return builder.select(builder.bitcast(builder.trunc(bits, ir.IntType(LANES)), flags), a, b)


def _compare_lanes(builder: Any, value: Any, flips: Sequence[int]) -> Any:
    """Stages of a sorting network: of two partners, the earlier lane gets the larger number."""
    for flipped in flips:
        other = _partners(builder, value, flipped)
        earlier = _WORD(sum(1 << lane for lane in range(LANES) if lane < lane ^ flipped))
        more, less = (_choose(builder, relation, value, other) for relation in "><")
        value = _select(builder, more, less, earlier)
    return value


def _halvings(size: int) -> list[int]:
    return [size >> times for times in range(1, size.bit_length())]


@_primitive(_lanes, _lanes)
def sort_lanes(builder: Any, value: Any) -> Any:
    """The numbers from the largest down."""
    for size in reversed(_halvings(LANES)):
        value = _compare_lanes(builder, value, [2 * size - 1, *_halvings(size)])
    return value


@_primitive(_lanes, _lanes)
def merge_lanes(builder: Any, value: Any) -> Any:
    """`sort_lanes`, for numbers that form a bitonic sequence."""
    return _compare_lanes(builder, value, _halvings(LANES))


@_primitive(_lanes, _lanes)
def reverse_lanes(builder: Any, value: Any) -> Any:
    return _partners(builder, value, LANES - 1)


@_primitive(types.float64, _lanes)
def lane_sum(builder: Any, value: Any) -> Any:
    """The sum of the lanes, always in the same order."""
    for flipped in _halvings(LANES):
        value = builder.fadd(value, _partners(builder, value, flipped))
    return builder.extract_element(value, _INDEX(0))


@_primitive(types.float64, _lanes)
def lane_max(builder: Any, value: Any) -> Any:
    for flipped in _halvings(LANES):
        value = _choose(builder, ">", value, _partners(builder, value, flipped))
    return builder.extract_element(value, _INDEX(0))


@_primitive(types.float64, _lanes, types.int64)
def in_lane(builder: Any, value: Any, lane: Any) -> Any:
    """The number in one lane."""
    return builder.extract_element(value, lane)


@_primitive(_lanes, _lanes, types.int64)
def keep_lanes(builder: Any, value: Any, bits: Any) -> Any:
    """`value` in the lanes whose bit is set, and zero in the others."""
    return _select(builder, value, _VECTOR([0.0] * LANES), bits)


@_primitive(_lanes, _lanes, _lanes, types.int64)
def in_either(builder: Any, a: Any, b: Any, bits: Any) -> Any:
    """`a` in the lanes whose bit is set, and `b` in the others."""
    return _select(builder, a, b, bits)


@_primitive(_lanes, _lanes, _lanes)
def larger(builder: Any, a: Any, b: Any) -> Any:
    """The larger number in each lane; that of `b` where either is NaN."""
    return _choose(builder, ">", a, b)


@_primitive(_lanes, _lanes, _lanes)
def smaller(builder: Any, a: Any, b: Any) -> Any:
    """The smaller number in each lane; that of `b` where either is NaN."""
    return _choose(builder, "<", a, b)


@_primitive(_lanes, _lanes)
def absolute(builder: Any, value: Any) -> Any:
    unsigned = builder.and_(builder.bitcast(value, _WORDS), _WORDS([(1 << 63) - 1] * LANES))
    return builder.bitcast(unsigned, _VECTOR)


@_primitive(_lanes, _vectors, types.int64)
def strided(builder: Any, memory: Any, stride: Any) -> Any:
    """The first number, and those at each `stride` numbers after it."""
    numbers, value = builder.bitcast(memory, _DOUBLE.as_pointer()), _VECTOR(ir.Undefined)
    for lane in range(LANES):
        number = builder.load(builder.gep(numbers, [builder.mul(stride, _WORD(lane))]))
        value = builder.insert_element(value, number, _INDEX(lane))
    return value


@_primitive(types.none, _vectors, types.int64)
def prefetch(builder: Any, memory: Any, index: Any) -> None:
    """Start to bring a vector into the second-level cache. Any address is safe."""
    kind = ir.FunctionType(ir.VoidType(), [memory.type, _INDEX, _INDEX, _INDEX])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [builder.gep(memory, [index]), _INDEX(0), _INDEX(2), _INDEX(1)])


@_primitive(types.int64, types.int64)
def lowest_bit(builder: Any, word: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""
    return builder.cttz(word, ir.IntType(1)(0))


@_primitive(types.int64, types.int64)
def highest_bit(builder: Any, word: Any) -> Any:
    """The position of the highest set bit; -1 if there is none."""
    return builder.sub(_WORD(63), builder.ctlz(word, ir.IntType(1)(0)))


@_primitive(types.int64, types.int64)
def bit_count(builder: Any, word: Any) -> Any:
    """The number of set bits."""
    return builder.ctpop(word)


def _vectors_at(typing_context: Any, array: Any, index: Any) -> Any:
    """The memory from `array[index]` on, as vectors. `index` may leave out trailing axes."""

    def emit(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
        given = [values[1]]
        if isinstance(index, types.BaseTuple):
            given = cgutils.unpack_tuple(builder, values[1])
        indices = given + [_WORD(0)] * (array.ndim - len(given))
        view = context.make_array(array)(context, builder, values[0])
        first = cgutils.get_item_pointer(context, builder, array, view, indices)
        return builder.bitcast(first, _VECTOR.as_pointer())

    return _vectors(array, index), emit


vectors: Callable[[Floats, Any], Vectors] = intrinsic(_vectors_at)


def _bits_of(number: float) -> int:
    return int.from_bytes(struct.pack("<d", number), "little")


class _Traced:
    """A Lanes value whose arithmetic, run by Python, emits straight-line IR."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def _emit(self, name: str, other: "_Traced | float") -> "_Traced":
        operand = other.value if isinstance(other, _Traced) else _VECTOR([other] * LANES)
        value = getattr(self.builder, name)(self.value, operand, flags=_FUSABLE)
        return _Traced(self.builder, value)

    __add__ = partialmethod(_emit, "fadd")
    __sub__ = partialmethod(_emit, "fsub")
    __mul__ = partialmethod(_emit, "fmul")
    __truediv__ = partialmethod(_emit, "fdiv")

    def __neg__(self) -> "_Traced":
        return _Traced(self.builder, self.builder.fneg(self.value))

    def _on_bits(self, name: str, operand: int) -> "_Traced":
        words = self.builder.bitcast(self.value, _WORDS)
        words = getattr(self.builder, name)(words, _WORDS([operand] * LANES))
        return _Traced(self.builder, self.builder.bitcast(words, _VECTOR))

    def frexp(self) -> tuple["_Traced", "_Traced"]:
        """For a positive m·2^e, m and e, with m between √½ and √2."""
        low = _bits_of(math.sqrt(0.5))
        moved = self._on_bits("add", _bits_of(1.0) - low)
        exponent = moved._on_bits("lshr", 52)._on_bits("or_", _bits_of(2.0**52)) - _BIASED
        return moved._on_bits("and_", (1 << 52) - 1)._on_bits("add", low), exponent

    def whole_power_of_two(self) -> tuple["_Traced", "_Traced"]:
        """For n + f with n whole and |f| ≤ ½, 2^n and f. The power is 0 where it underflows."""
        least = _VECTOR([-1023.0] * LANES)
        number = _Traced(self.builder, _choose(self.builder, ">", self.value, least))
        rounded = number + _BIASED
        return rounded._on_bits("shl", 52), number - (rounded - _BIASED)

    def __or__(self, other: "_Traced") -> "_Traced":
        """Negative where either is. Unlike a comparison, this leaves the FMA units free."""
        a, b = (self.builder.bitcast(lanes.value, _WORDS) for lanes in (self, other))
        return _Traced(self.builder, self.builder.bitcast(self.builder.or_(a, b), _VECTOR))


class _TracedVectors:
    def __init__(self, builder: Any, memory: Any) -> None:
        self.builder, self.memory = builder, memory

    def __getitem__(self, index: int) -> _Traced:
        return _Traced(self.builder, _load(self.builder, self.memory, _WORD(index)))

    def __setitem__(self, index: int, lanes: _Traced) -> None:
        _store(self.builder, self.memory, _WORD(index), lanes.value)


def unrolled(functions: Sequence[Callable[[Vectors, Vectors, Lanes], Any]]) -> Callable[..., int]:
    """Compile each `function(source, other, one)` with every loop and call flattened.

    Python runs it once, at compile time; `one` is 1.0 in every lane. Kernels call the result with
    the function's index and the two Vectors. If a function yields values, the call stops and gives
    1 at the first that is negative in any lane. Each such test also keeps LLVM from interleaving
    more work than fits in the registers.
    """

    def emit(builder: Any, index: Any, source: Any, other: Any) -> Any:
        builder.function.attributes.add("noinline")  # so that it keeps this alignment:
        builder.function.attributes.alignstack = 64  # no spilled vector straddles two cache lines
        one = _Traced(builder, _VECTOR([1.0] * LANES))
        memory = _TracedVectors(builder, source), _TracedVectors(builder, other)
        stopped = cgutils.alloca_once_value(builder, _WORD(1))
        end = builder.append_basic_block()
        switch = builder.switch(index, end)
        for case, function in enumerate(functions):
            builder.position_at_end(builder.append_basic_block())
            switch.add_case(case, builder.block)
            for lanes in function(*memory, one) or ():
                words = builder.bitcast(lanes.value, _WORDS)
                signs = _as_bits(builder, builder.icmp_signed("<", words, _WORDS(None)))
                with cgutils.if_unlikely(builder, cgutils.is_true(builder, signs)):
                    builder.branch(end)
            builder.store(_WORD(0), stopped)
            builder.branch(end)
        builder.position_at_end(end)
        return builder.load(stopped)

    return _primitive(types.int64, types.int64, _vectors, _vectors)(emit)
