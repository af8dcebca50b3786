"""The native loops against the plain NumPy that defines them."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vitmimo._native import from_line
from vitmimo.mimo.channel import complex_normal
from vitmimo.mimo.grid import apply_matrix
from vitmimo.mimo.plan import Plan
from vitmimo.mimo.scrambling import scrambler
from vitmimo.mimo.spreading import despread, spread, spread_blocks

subcarrier_counts = st.sampled_from([1, 3, 52])


@given(
    st.integers(0, 3), st.integers(0, 70), subcarrier_counts, st.integers(1, 8), st.integers(1, 8)
)
def test_a_matrix_meets_each_cell_of_its_subcarrier(batch, rows, subcarriers, m, n):
    rng, outer = np.random.default_rng(rows), (batch,) * bool(batch)
    matrices = complex_normal(rng, (*outer, subcarriers, m, n))
    grid = complex_normal(rng, (*outer, rows, subcarriers, n))
    expected = np.einsum("...smn,...rsn->...rsm", matrices, grid)
    assert apply_matrix(matrices, grid) == pytest.approx(expected, abs=1e-4)


@given(st.integers(1, 5000), subcarrier_counts, st.integers(1, 3))
def test_spreading_is_a_shuffle_a_dft_and_a_scrambler(uses, subcarriers, streams):
    rng = np.random.default_rng(uses)
    plan = Plan(rng.integers(3, size=(subcarriers, streams), dtype=np.int8))
    symbols = complex_normal(rng, (uses, streams))
    grid = spread(symbols, plan)
    rows = np.pad(symbols, ((0, -uses % subcarriers), (0, 0))).reshape(grid.shape)
    for stream, columns, spans in spread_blocks(plan, uses):
        for span in spans:
            block = rows[:, columns, stream].ravel()[span]
            count = len(block)
            stride = next(
                s for s in range(count * 618 // 1000 or 1, 9999) if math.gcd(s, count) == 1
            )
            side = max(side for side in range(1, math.isqrt(count) + 1) if count % side == 0)
            shuffled = block[np.arange(count) * stride % count].reshape(side, -1)
            expected = np.fft.fft2(shuffled, norm="ortho").ravel() * scrambler(stream, count)
            assert np.allclose(grid[:, columns, stream].ravel()[span], expected, atol=1e-4)
    assert not grid.reshape(-1, streams)[uses:].any()
    restored, _ = despread(grid, np.full(grid.shape, 0.1, np.float32), plan, uses)
    assert np.allclose(restored, symbols, atol=1e-4)


@pytest.mark.parametrize(
    "block", [(1, 0, 1, 0, 4, 1), (0, 1, 1, 0, 4, 1), (0, 0, 1, 1, 4, 1), (0, 0, 1, 0, 4, 5)]
)
def test_a_block_outside_its_arrays_is_refused(block):
    cells, line = np.zeros((4, 1), np.complex64), np.ones(4, np.complex64)
    with pytest.raises(ValueError, match="outside"):
        from_line(cells, line, np.array([block]), np.array([0]), 1)
    assert not cells.any()
