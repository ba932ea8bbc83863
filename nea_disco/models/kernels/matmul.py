"""Matrix products for compiled loops, in float32, bfloat16 or int16.

A library's product lays out its right operand anew at each call, which in a recurrent layer costs as much as the
arithmetic. Here it is `packed` once, and the result is summed in registers, a tile at a time (Goto and van de Geijn
2008). Every size must be `padded`, except that the left operand's rows need only be a multiple of `ROWS`.

In int16, each row on the left and each column on the right is scaled to one norm and rounded. No sum can pass the
product of two norms, so none overflows 32 bits.
"""

from typing import NamedTuple

import numpy as np

from nea_disco.config import PRECISIONS
from nea_disco.models.kernels.compilation import compiled, compiled_in_any_order
from nea_disco.models.kernels.tiles import TILE_COLUMNS, TILE_ROWS, add_bfloat16_tile, add_float32_tile, add_int16_tile

ROWS = 8
_FLOAT32, _BFLOAT16, _INT16 = map(PRECISIONS.index, ("float32", "bfloat16", "int16"))
_CACHE_LINE = 64
_NORM = np.float32(32_000)
# It outweighs any square that is too small for a float32.
_LEAST_SQUARES = np.float32(1e-30)
# Adding this rounds a float32 to a whole number, and leaves that number in its lowest bits.
_ROUNDER = np.float32(1.5 * 2**23)


class Packed(NamedTuple):
    """`panels` has a row for each tile's columns, which are to be multiplied by their `scales`.

    `precision` is a place in `PRECISIONS`.
    """

    panels: np.ndarray
    scales: np.ndarray
    precision: int


@compiled
def padded(size: int) -> int:
    return -(-size // TILE_COLUMNS) * TILE_COLUMNS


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
def packed(matrix: np.ndarray, precision: int) -> Packed:
    depth = len(matrix) if precision == _FLOAT32 else len(matrix) // 2
    count = matrix.shape[1] // TILE_COLUMNS
    panels = _empty(count, depth * TILE_COLUMNS)
    scales = _column_scales(matrix, precision)
    source = matrix.reshape(-1, count, TILE_COLUMNS)
    target = panels.reshape(count, depth, TILE_COLUMNS)
    pairs = target.view(np.uint32)
    factors = (1 / scales).reshape(count, TILE_COLUMNS)
    for row in range(depth):
        for panel in range(count):
            for column in range(TILE_COLUMNS):
                if precision == _FLOAT32:
                    target[panel, row, column] = source[row, panel, column]
                else:
                    low = _in_16_bits(source[2 * row, panel, column] * factors[panel, column], precision)
                    high = _in_16_bits(source[2 * row + 1, panel, column] * factors[panel, column], precision)
                    pairs[panel, row, column] = low | high << 16
    return Packed(panels, scales, precision)


@compiled
def add_product(out: np.ndarray, left: np.ndarray, right: Packed) -> None:
    """out += left @ right"""
    scales = _row_scales(left, right.precision)
    _add_tiles(out, left if right.precision == _FLOAT32 else _paired(left, scales, right.precision), scales, right)


@compiled
def add_transposed_product(out: np.ndarray, left: np.ndarray, right: np.ndarray, precision: int) -> None:
    """out += left.T @ right. The operands' rows need only be even in number."""
    lefts, scales, _ = packed(left, precision)
    packed_right = packed(right, precision)
    for at in range(len(lefts)):
        rows = slice(at * TILE_COLUMNS, (at + 1) * TILE_COLUMNS)
        _add_tiles(out[rows], lefts[at].reshape(-1, TILE_COLUMNS).T, scales[rows], packed_right)


@compiled
def _add_tiles(out: np.ndarray, left: np.ndarray, left_scales: np.ndarray, right: Packed) -> None:
    panels, scales, precision = right
    for panel in range(len(panels)):
        for row in range(0, len(out), TILE_ROWS):
            if precision == _INT16:
                add_int16_tile(out, left, left_scales, panels, scales, row, panel)
            elif precision == _BFLOAT16:
                add_bfloat16_tile(out, left, left_scales, panels, scales, row, panel)
            else:
                add_float32_tile(out, left, left_scales, panels, scales, row, panel)


@compiled
def _in_16_bits(value: float, precision: int) -> np.uint16:
    """Rounded. A bfloat16 is the upper half of a float32."""
    if precision == _INT16:
        return np.uint16(np.float32(value + _ROUNDER).view(np.uint32))
    return np.uint16((np.float32(value).view(np.uint32) + np.uint32(0x8000)) >> np.uint32(16))


@compiled
def _paired(matrix: np.ndarray, scales: np.ndarray, precision: int) -> np.ndarray:
    """With two neighbours of a row in each 32 bits."""
    halves = np.empty(matrix.shape, np.uint16)
    for row, scale in enumerate(scales):
        factor = np.float32(1 / scale)
        for column in range(matrix.shape[1]):
            halves[row, column] = _in_16_bits(matrix[row, column] * factor, precision)
    return halves.view(np.float32)


@compiled_in_any_order
def _row_scales(matrix: np.ndarray, precision: int) -> np.ndarray:
    scales = np.ones(len(matrix), np.float32)
    for row in range(len(matrix) if precision == _INT16 else 0):
        squares = _LEAST_SQUARES
        for column in range(matrix.shape[1]):
            squares += matrix[row, column] * matrix[row, column]
        scales[row] = np.sqrt(squares) / _NORM
    return scales


@compiled
def _column_scales(matrix: np.ndarray, precision: int) -> np.ndarray:
    if precision != _INT16:
        return np.ones(matrix.shape[1], np.float32)
    squares = np.full(matrix.shape[1], _LEAST_SQUARES)
    for row in range(len(matrix)):
        for column in range(len(squares)):
            squares[column] += matrix[row, column] * matrix[row, column]
    return np.sqrt(squares) / _NORM
