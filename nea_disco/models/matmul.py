"""Matrix products for compiled loops, in float32 or bfloat16. The sums are float32 in both.

A library's product lays out its right operand anew at each call, which in a recurrent layer costs as much as the
arithmetic. Here it is `packed` once, and the result is summed in registers, a tile at a time (Goto and van de Geijn
2008). Every size must be `padded`, except that the left operand's rows need only be a multiple of `ROWS`.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from nea_disco.models.compilation import HAS_AVX512, HAS_BFLOAT16, compiled

# A tile's sums and one row of the right operand fit in the vector registers.
_TILE_ROWS, _TILE_COLUMNS, _LANES = (8, 32, 16) if HAS_AVX512 else (4, 24, 8)
ROWS = 8
_CACHE_LINE = 64


@compiled
def padded(size: int) -> int:
    return -(-size // _TILE_COLUMNS) * _TILE_COLUMNS


@compiled
def zeros(rows: int, columns: int) -> np.ndarray:
    matrix = _empty(rows, columns)
    clear(matrix)
    return matrix


@compiled
def clear(matrix: np.ndarray) -> None:
    """Several times as fast as Numba's own assignment to a slice."""
    values = matrix.reshape(-1)
    for at in range(len(values)):
        values[at] = 0


@compiled
def _empty(rows: int, columns: int) -> np.ndarray:
    """It starts on a cache line."""
    room = np.empty(rows * columns + _CACHE_LINE, np.float32)
    start = -np.intp(room.ctypes.data) % _CACHE_LINE // room.itemsize
    return room[start : start + rows * columns].reshape(rows, columns)


@compiled
def _bfloat16(value: float) -> np.uint16:
    """The upper 16 bits of a float32, rounded."""
    return np.uint16((np.float32(value).view(np.uint32) + np.uint32(0x8000)) >> np.uint32(16))


@compiled
def _rounded(matrix: np.ndarray) -> np.ndarray:
    """In bfloat16, with two neighbours of a row in each 32 bits."""
    rows, columns = matrix.shape
    halves = np.empty((rows, columns), np.uint16)
    for row in range(rows):
        for column in range(columns):
            halves[row, column] = _bfloat16(matrix[row, column])
    return halves.view(np.float32)


@compiled
def packed(matrix: np.ndarray, bfloat16: bool) -> np.ndarray:
    """A row for each panel of a tile's columns. In bfloat16, two neighbours of a column share each 32 bits."""
    depth, count = len(matrix) // 2 if bfloat16 else len(matrix), matrix.shape[1] // _TILE_COLUMNS
    panels = _empty(count, depth * _TILE_COLUMNS)
    source, target = matrix.reshape(-1, count, _TILE_COLUMNS), panels.reshape(count, depth, _TILE_COLUMNS)
    pairs = target.view(np.uint32)
    for row in range(depth):
        for panel in range(count):
            for column in range(_TILE_COLUMNS):
                if bfloat16:
                    low, high = _bfloat16(source[2 * row, panel, column]), _bfloat16(source[2 * row + 1, panel, column])
                    pairs[panel, row, column] = low | high << 16
                else:
                    target[panel, row, column] = source[row, panel, column]
    return panels


@compiled
def add_product(out: np.ndarray, left: np.ndarray, panels: np.ndarray) -> None:
    """out += left @ right, in the precision in which the right operand was `packed`."""
    bfloat16 = panels.shape[1] < left.shape[1] * _TILE_COLUMNS
    _add_tiles(out, _rounded(left) if bfloat16 else left, panels, bfloat16)


@compiled
def add_transposed_product(out: np.ndarray, left: np.ndarray, right: np.ndarray, bfloat16: bool) -> None:
    """out += left.T @ right. The operands' rows need only be even in number."""
    lefts, panels = packed(left, bfloat16), packed(right, bfloat16)
    parts = out.reshape(len(lefts), _TILE_COLUMNS, -1)
    for at in range(len(lefts)):
        _add_tiles(parts[at], lefts[at].reshape(-1, _TILE_COLUMNS).T, panels, bfloat16)


@compiled
def _add_tiles(out: np.ndarray, left: np.ndarray, panels: np.ndarray, bfloat16: bool) -> None:
    for panel in range(len(panels)):
        for row in range(0, len(out), _TILE_ROWS):
            if bfloat16:
                _add_bfloat16_tile(out, left, panels, row, panel)
            else:
                _add_float32_tile(out, left, panels, row, panel)


_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(ir.IntType(32), _LANES)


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


def _tile_adder(summed: Callable[..., ir.Value]) -> Any:
    """The innermost loop is given to LLVM in vector instructions, as no compiler finds them by itself."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        (*arrays, first_row, panel), number = arguments, arguments[-1].type

        def place(array: int, row: ir.Value, column: ir.Value, kind: ir.Type) -> ir.Value:
            view = context.make_array(signature.args[array])(context, builder, arrays[array])
            at = cgutils.get_item_pointer(context, builder, signature.args[array], view, [row, column])
            return builder.bitcast(at, kind.as_pointer())

        def vectors(array: int, row: ir.Value, tile: ir.Value) -> list[ir.Value]:
            start, offsets = builder.mul(tile, number(_TILE_COLUMNS)), range(0, _TILE_COLUMNS, _LANES)
            return [place(array, row, builder.add(start, number(offset)), _FLOATS) for offset in offsets]

        rows = [builder.add(first_row, number(offset)) for offset in range(_TILE_ROWS)]
        outs = [vectors(0, row, panel) for row in rows]
        sums = {at: cgutils.alloca_once_value(builder, builder.load(at, align=4)) for row in outs for at in row}
        depth = builder.extract_value(context.make_array(signature.args[1])(context, builder, arrays[1]).shape, 1)
        with cgutils.for_range(builder, depth) as loop:
            rights = [builder.load(at, align=4) for at in vectors(2, panel, loop.index)]
            for row, out in zip(rows, outs, strict=True):
                value = builder.load(place(1, row, loop.index, _FLOATS.element))
                first = builder.insert_element(_FLOATS(None), value, number(0))
                left = builder.shuffle_vector(first, first, _INTEGERS(None))
                for at, right in zip(out, rights, strict=True):
                    builder.store(summed(builder, builder.load(sums[at]), left, right), sums[at])
        for at, total in sums.items():
            builder.store(builder.load(total), at, align=4)

    @intrinsic
    def add_tile(typing: Any, out: Any, left: Any, panels: Any, row: Any, panel: Any) -> Any:
        return numba.void(out, left, panels, numba.intp, numba.intp), write

    return add_tile


_add_float32_tile, _add_bfloat16_tile = _tile_adder(_float32_sums), _tile_adder(_bfloat16_sums)
