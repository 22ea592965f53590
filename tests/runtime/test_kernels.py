"""The C kernels against PyTorch, at the sizes and values where their tiles, blocks and narrow sums could fail."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.linalg import hadamard

from radcarve.models import cache
from radcarve.runtime.layers import Int8
from radcarve.runtime.native import WIDEST_HEAD, NativeFloat, NativeGelu, NativeInt8, attend, attend_in_step
from radcarve.runtime.rounding import BLOCK, INPUTS, WEIGHTS, round_layer, round_rows
from tests.runtime.measures import error

pytestmark = pytest.mark.usefixtures("seeded", "kernels")
ROWS = (0, 1, 2, 3, 4, 5, 6, 7, 13, 49, 263)
SHAPES = list(product((1, 17, 63, 64, 257, 1090), (1, 15, 16, 41)))


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def attention(queries, keys, values, rounded):
    return attend(*(each.transpose(1, 2) for each in (queries, keys, values)), rounded).transpose(1, 2)


def test_the_float_product_at_every_edge_of_a_tile():
    for inputs, outputs in SHAPES:
        weight, bias = torch.randn(outputs, inputs), torch.randn(outputs)
        layer = NativeFloat(weight, bias)
        for rows in ROWS:
            x = torch.randn(inputs, rows).T
            torch.testing.assert_close(layer(x), F.linear(x, weight, bias), atol=3e-4, rtol=1e-5)


@pytest.mark.parametrize("centred", [False, True])
def test_the_int8_product_is_fbgemms_at_every_edge_of_a_tile(centred):
    """But for the few rows where the order of float sums takes a value to the next level."""
    same = []
    for inputs, outputs in SHAPES:
        arguments = torch.randn(outputs, inputs), torch.randn(outputs), torch.randn(9, inputs) + 3 if centred else None
        ours, theirs = NativeInt8(*arguments), Int8(*arguments)
        assert ours(torch.ones(0, inputs)).shape == (0, outputs)
        for rows in ROWS[1:]:
            x = torch.randn(rows, inputs) + 3
            difference = (ours(x) - theirs(x)).abs().amax(dim=1) / inputs**0.5
            assert difference.max() < 0.05
            same.append(difference < 1e-4)
    assert torch.cat(same).float().mean() > 0.97


def test_the_bounds_rule_out_an_overflow():
    rounding = (BLOCK / 2) ** 0.5 / 2
    assert (INPUTS.longest + rounding) * (WEIGHTS.longest + rounding) < 2**15
    assert 2 * INPUTS.largest * (WEIGHTS.largest + 64) < 2**15


@pytest.mark.parametrize("build", [Int8, NativeInt8])
def test_a_lane_holds_the_largest_sum_that_the_bounds_allow(build):
    """Each row, once turned, is level in its first few places, and is multiplied by itself and its negative."""
    inputs = 3 * BLOCK
    turned = torch.ones(BLOCK, BLOCK).tril()
    signs = round_layer(torch.ones(1, inputs), None, None).signs
    x = (torch.cat([turned, -turned]) @ torch.from_numpy(hadamard(BLOCK)).float()).repeat(1, 3) * signs
    whole = [round_rows(x * signs, bounds)[0][:, :BLOCK] for bounds in (INPUTS, WEIGHTS)]
    assert (whole[0] * whole[1])[:, torch.arange(BLOCK) % 4 < 2].sum(dim=1).max() > 0.95 * 2**15
    torch.testing.assert_close(build(x, None)(x), x @ x.T, rtol=0.05, atol=0)


@pytest.mark.parametrize(("rounded", "limit"), [(False, 1e-5), (True, 3e-3)])
@pytest.mark.parametrize(("tokens", "heads", "width"), [(1, 1, 1), (17, 3, 7), (48, 2, WIDEST_HEAD), (1370, 2, 64)])
def test_attention(tokens, heads, width, rounded, limit):
    for spread in (0.01, 1, 3):
        queries, keys, values = spread * torch.randn(3, 2, heads, tokens, width)
        wanted = F.scaled_dot_product_attention(queries, keys, values)
        assert error(attention(queries, keys, values, rounded), wanted) < limit


def test_rounded_attention_holds_its_largest_sums():
    level = torch.ones(1, 1, 1370, WIDEST_HEAD)
    keys = level.clone()
    keys[:, :, 700:] = -1
    for sign in (1, -1):
        torch.testing.assert_close(attention(sign * level, keys, keys, True), sign * level, rtol=2e-3, atol=0)


@pytest.mark.parametrize(("units", "texts", "heads", "width"), [(1, 1, 1, 1), (3, 2, 3, 7), (2, 4, 16, 64)])
@pytest.mark.parametrize("steps", [1, 19])
def test_a_steps_attention(units, texts, heads, width, steps):
    projected, past = (
        2 * torch.randn(units * texts, 1, 3 * heads * width),
        torch.randn(units, 20 * texts, 2, heads, width),
    )
    ancestry = F.one_hot(torch.randint(texts, (units, texts, steps)), texts).flatten(2).bool()
    theirs = past.clone()
    wanted = cache.attend_in_step(projected, theirs, ancestry)
    torch.testing.assert_close(attend_in_step(projected, past, ancestry), wanted)
    assert torch.equal(past, theirs)
    with pytest.raises(ValueError, match="do not fit"):
        attend_in_step(projected, past[:, : steps * texts - 1].contiguous(), ancestry)


@pytest.mark.parametrize("count", [0, 1, 9, 40001])
def test_gelu(count):
    x = torch.cat([4 * torch.randn(count), torch.tensor([0, 30, -30, 1e15, -1e6])[:count]])
    torch.testing.assert_close(NativeGelu()(x.clone()), F.gelu(x, approximate="tanh"), atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_a_value_that_is_not_a_number_never_becomes_one(bad):
    x = torch.randn(3, 200)
    x[1, 70] = bad
    for build in (NativeFloat, NativeInt8):
        assert build(torch.randn(5, 200), None)(x).isfinite().any(dim=1).tolist() == [True, False, True]
    assert not NativeGelu()(x.clone())[1, 70].isfinite()
    for rounded, which in product((False, True), range(3)):
        inputs = torch.rand(3, 1, 1, 20, 8)
        inputs[which, 0, 0, 2, 5] = bad
        assert not attention(*inputs, rounded).isfinite().all()


def test_neither_the_number_of_threads_nor_other_callers_change_a_result(set_threads):
    x, weight, heads = torch.randn(300, 500), torch.randn(70, 500), torch.randn(3, 1, 3, 100, 16)
    layers = NativeFloat(weight, None), NativeInt8(weight, None, x)

    def results(_=None):
        return [*(layer(x) for layer in layers), attention(*heads, False), attention(*heads, True)]

    set_threads(1)
    wanted = results()
    set_threads(3)
    with ThreadPoolExecutor(3) as callers:
        for found in callers.map(results, range(6)):
            torch.testing.assert_close(found, wanted, atol=0, rtol=0)


def test_arrays_that_do_not_fit_are_refused(kernels):
    for build in (NativeFloat, NativeInt8):
        for shape in ((4, 31), (4, 64), (2, 16)):
            with pytest.raises(ValueError, match="do not fit"):
                build(torch.randn(5, 32), None)(torch.randn(shape))
    short, long = np.zeros(8, np.float32), np.zeros(WIDEST_HEAD + 1, np.float32)
    for arrays, shape in (((long, short, short, short), (2, 2, 2)), ((long,) * 4, (1, 1, len(long)))):
        with pytest.raises(ValueError, match="do not fit"):
            kernels.attention(*arrays, 1, shape, 1.0, False)
