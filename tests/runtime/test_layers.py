from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from radcarve.models.detector import DetectorConfig, RoIHeads
from radcarve.runtime.layers import BinnedHeads, Int8, Packed, Plain, Unfolded
from radcarve.runtime.native import NativeFloat, NativeInt8
from tests.runtime.measures import error

pytestmark = pytest.mark.usefixtures("seeded")
HALVES = [(partial(Plain, dtype=torch.bfloat16), 0.01), (partial(Plain, dtype=torch.float16), 0.002)]


@pytest.fixture
def build(request):
    """Only the native layers need the kernels, so the others are tested where nothing was compiled."""
    if request.param in (NativeFloat, NativeInt8):
        request.getfixturevalue("kernels")
    return request.param


@pytest.mark.parametrize(
    ("build", "limit"),
    [(Plain, 1e-5), (Packed, 1e-5), (NativeFloat, 1e-5), (Int8, 0.02), (NativeInt8, 0.02), *HALVES],
    indirect=["build"],
)
@pytest.mark.parametrize(("inputs", "outputs"), [(96, 1030), (50, 7)])
def test_each_layer_gives_the_product_and_owns_its_weights(build, limit, inputs, outputs):
    x, weight, bias = torch.randn(2, 5, inputs), torch.randn(inputs, outputs).T, torch.randn(outputs)
    wanted, layer = F.linear(x, weight, bias), build(weight, bias)
    weight.zero_(), bias.zero_()
    assert layer(x).dtype == torch.float32 and error(layer(x), wanted) < limit


@pytest.mark.parametrize("build", [Int8, NativeInt8], indirect=True)
def test_in_int8_no_row_affects_another_and_the_largest_values_do_not_overflow(build):
    x, weight = torch.randn(3, 64), torch.randn(16, 64)
    x[1], x[2], weight[0] = 1e4 * x[1], 0, x[1]
    layer = build(weight, None)
    torch.testing.assert_close(layer(x)[:1], layer(x[:1]))
    assert error(layer(x)[1, 0], x[1] @ weight[0]) < 0.01 and not layer(x)[2].any()


@pytest.mark.parametrize("build", [Int8, NativeInt8], indirect=True)
def test_a_few_huge_channels_cost_nothing_once_they_are_known(build):
    x, weight = torch.randn(60, 128), torch.randn(32, 128)
    x[:, :3], weight[:, :3] = 300 * x[:, :3] + 500, weight[:, :3] / 300
    wanted = F.linear(x[40:], weight)
    assert error(build(weight, None, x[:40])(x[40:]), wanted) < 0.02
    assert error(build(weight, None)(x[40:]), wanted) > 0.1


def test_an_unfolded_convolution_equals_it():
    convolution, maps = nn.Conv2d(4, 6, 3, padding=1), torch.randn(2, 4, 5, 7)
    torch.testing.assert_close(Unfolded(convolution, Plain)(maps), convolution(maps))


@pytest.mark.parametrize("bins", [3, 8])
def test_the_binned_box_head_equals_roi_align_even_on_empty_and_edge_boxes(bins):
    heads = RoIHeads(6, DetectorConfig(roi_size=bins, head_width=16, feature_width=4), 128)
    corners = (128 * torch.rand(60, 2, 2)).sort(dim=1).values.flatten(1)
    edges = torch.tensor([[0, 0, 128, 128], [0, 0, 0, 0], [128, 128, 128, 128], [120, 3, 128, 4], [5, 127, 90, 128]])
    maps = torch.randn(1, 6, 8, 8)
    for boxes in (torch.cat([corners, edges]), *edges.float().split(1)):
        torch.testing.assert_close(BinnedHeads(heads, Plain)(maps, [boxes]), heads(maps, [boxes]), atol=1e-4, rtol=1e-4)
