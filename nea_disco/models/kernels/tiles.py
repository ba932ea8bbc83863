"""The innermost loop of a matrix product, which sums a tile of the result in registers.

It is given to LLVM in vector instructions, as no compiler finds them by itself. In the precisions of 16 bits, each
32 bits of an operand hold two neighbours along the sum.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from nea_disco.models.kernels.compilation import HAS_AVX512, HAS_BFLOAT16

# A tile's sums and one row of the right operand fit in the vector registers.
TILE_ROWS, TILE_COLUMNS, _LANES = (8, 32, 16) if HAS_AVX512 else (4, 16, 8)
_FLOATS = ir.VectorType(ir.FloatType(), _LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), _LANES)
_SHORTS, _WIDENED = (ir.VectorType(ir.IntType(bits), 2 * _LANES) for bits in (16, 32))
_OUT, _LEFT, _LEFT_SCALES, _PANELS, _RIGHT_SCALES = range(5)


def _instruction(builder: ir.IRBuilder, name: str, *operands: ir.Value) -> ir.Value:
    signature = ir.FunctionType(_FLOATS, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _float32_sums(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    return _instruction(builder, f"llvm.fmuladd.v{_LANES}f32", left, right, sums)


def _bfloat16_sums(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    pairs = [builder.bitcast(operand, _INTEGERS) for operand in (left, right)]
    if HAS_BFLOAT16:
        return _instruction(builder, "llvm.x86.avx512bf16.dpbf16ps.512", sums, *pairs)
    for half, bits in ((builder.shl, 16), (builder.and_, -(2**16))):
        sums = _float32_sums(builder, sums, *(builder.bitcast(half(pair, _INTEGERS(bits)), _FLOATS) for pair in pairs))
    return sums


def _int16_sums(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    """On x86, LLVM makes all but the last addition into one instruction."""
    products = builder.mul(*(builder.sext(builder.bitcast(operand, _SHORTS), _WIDENED) for operand in (left, right)))
    halves = (_INTEGERS(list(range(first, 2 * _LANES, 2))) for first in (0, 1))
    return builder.add(sums, builder.add(*(builder.shuffle_vector(products, products, half) for half in halves)))


def _tile_adder(summed: Callable[..., ir.Value], kind: ir.VectorType) -> Any:
    """`kind` is that of the sums. Each is multiplied by its row's and its column's scale, and added to `out`."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        *arrays, first_row, panel = arguments
        number = arguments[-1].type
        views = [context.make_array(signature.args[at])(context, builder, array) for at, array in enumerate(arrays)]

        def place(array: int, *index: ir.Value) -> ir.Value:
            return cgutils.get_item_pointer(context, builder, signature.args[array], views[array], index)

        def repeated(array: int, *index: ir.Value) -> ir.Value:
            first = builder.insert_element(_FLOATS(None), builder.load(place(array, *index)), number(0))
            return builder.shuffle_vector(first, first, _INTEGERS(None))

        def vectors(array: int, *row: ir.Value, tile: ir.Value) -> list[ir.Value]:
            start = builder.mul(tile, number(TILE_COLUMNS))
            offsets = range(0, TILE_COLUMNS, _LANES)
            places = [place(array, *row, builder.add(start, number(offset))) for offset in offsets]
            return [builder.bitcast(at, _FLOATS.as_pointer()) for at in places]

        rows = [builder.add(first_row, number(offset)) for offset in range(TILE_ROWS)]
        sums = {
            row: [cgutils.alloca_once_value(builder, kind(None)) for _ in range(TILE_COLUMNS // _LANES)] for row in rows
        }
        with cgutils.for_range(builder, builder.extract_value(views[_LEFT].shape, 1)) as loop:
            rights = [builder.load(at, align=4) for at in vectors(_PANELS, panel, tile=loop.index)]
            for row in rows:
                left = repeated(_LEFT, row, loop.index)
                for at, right in zip(sums[row], rights, strict=True):
                    builder.store(summed(builder, builder.load(at), left, right), at)
        scales = [builder.load(at, align=4) for at in vectors(_RIGHT_SCALES, tile=panel)]
        for row in rows:
            for out, at, scale in zip(vectors(_OUT, row, tile=panel), sums[row], scales, strict=True):
                total = builder.load(at) if kind == _FLOATS else builder.sitofp(builder.load(at), _FLOATS)
                total = builder.fmul(total, repeated(_LEFT_SCALES, row))
                builder.store(_float32_sums(builder, builder.load(out, align=4), total, scale), out, align=4)

    @intrinsic
    def add_tile(
        typing: Any, out: Any, left: Any, left_scales: Any, panels: Any, right_scales: Any, row: Any, panel: Any
    ) -> Any:
        return numba.void(out, left, left_scales, panels, right_scales, numba.intp, numba.intp), write

    return add_tile


add_float32_tile = _tile_adder(_float32_sums, _FLOATS)
add_bfloat16_tile = _tile_adder(_bfloat16_sums, _FLOATS)
add_int16_tile = _tile_adder(_int16_sums, _INTEGERS)
