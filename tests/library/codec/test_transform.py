import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from vitmimo.codec.core.splits import Splits
from vitmimo.codec.core.transform import tiling, to_pictures, to_planes
from vitmimo.codec.core.waveform import NEWEST

sides = st.integers(1, 100)
laps = st.sampled_from([0, 4])


@given(sides, sides, laps)
def test_any_size_is_restored_from_one_coefficient_for_each_value(height, width, lap):
    pictures = torch.rand(2, 3, height, width, generator=torch.Generator().manual_seed(0))
    grid = tiling(height, width, lap, pictures.device)
    coeffs = grid.mix_dc_(grid.analyse(to_planes(pictures, NEWEST)))
    exists = torch.from_numpy(grid.exists(np.arange(coeffs[0].numel()).reshape(grid.tiles, -1)))
    assert exists.sum() == 3 * height * width
    assert not coeffs.flatten(1, 2)[:, ~exists].any()
    restored = to_pictures(grid.synthesise(grid.unmix_dc_(coeffs)), NEWEST)
    assert torch.allclose(restored, pictures, atol=1e-4)


@given(laps)
def test_whole_tiles_keep_their_energy(lap):
    planes = torch.randn(1, 3, 64, 96, generator=torch.Generator().manual_seed(0))
    grid = tiling(64, 96, lap, planes.device)
    coeffs = grid.mix_dc_(grid.analyse(planes))
    assert torch.isclose(coeffs.square().sum(), planes.square().sum(), rtol=1e-5)


@given(st.integers(0, 1000), st.booleans())
def test_splitting_is_orthogonal(seed, fixed_shapes):
    draws = torch.Generator().manual_seed(seed)
    coeffs = torch.randn(2, 2, 3, 3072, generator=draws)
    marks = torch.rand(2, 2, 3, 3, 5, generator=draws) < 0.5
    splits = Splits(marks & marks[..., :1], fixed_shapes)
    blocks = splits.apply(coeffs)
    assert torch.allclose(blocks.square().sum(3), coeffs.square().sum(3), rtol=1e-4)
    assert torch.allclose(splits.undo(blocks), coeffs, atol=1e-4)
    assert torch.allclose(blocks[..., ::1024], coeffs[..., ::1024], atol=1e-5)


def test_a_split_keeps_detail_to_its_own_block():
    """Detail in the 8x8 block at row 1, column 2 stands at the places (4u + 2, 4v + 1)."""
    planes = torch.zeros(1, 3, 32, 32)
    planes[0, 0, 8:16, 16:24] = torch.tensor([1.0, -1]).repeat(8, 4)
    splits = Splits(torch.ones(1, 1, 1, 3, 5, dtype=torch.bool))
    energy = splits.apply(tiling(32, 32, 0, planes.device).analyse(planes)).square()
    assert torch.isclose(energy[0, 0, 0, :1024].view(32, 32)[2::4, 1::4].sum(), torch.tensor(64.0))
    assert (splits.luma_block_means(energy[..., :1024])[0] > 1e-6).nonzero().tolist() == [[1, 2]]
