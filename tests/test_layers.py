import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_approximation import PolynomialCountSketch

from clipline import nn
from clipline.runtime.exported import Network

ENCODINGS = ["tcbp", "cbp", "netvlad", "mean", "concat"]
LAYERS = {
    "CountSketch": lambda: (nn.CountSketch(12, 32), (4, 12)),
    "CBP": lambda: (nn.CBP(12, 32), (4, 12, 3)),
    "TCBP": lambda: (nn.TCBP(12, 3, 32), (4, 12, 3)),
    "NetVLAD": lambda: (nn.NetVLAD(12, 4), (4, 12, 3)),
    "MeanPool": lambda: (nn.MeanPool(), (4, 12, 3)),
    "ConcatMLP": lambda: (nn.ConcatMLP(12, 3, 16, width=8), (4, 12, 3)),
    "SignedSqrt": lambda: (nn.SignedSqrt(), (4, 12)),
    "ClipEncoder": lambda: (nn.ClipEncoder([5, 7], shrink=64), (4, 12, 3)),
}


@pytest.fixture(params=LAYERS)
def layer_and_input(request):
    torch.manual_seed(0)
    layer, shape = LAYERS[request.param]()
    return layer.eval(), torch.randn(shape)


def relative_error(actual, expected):
    return float(((actual.float() - expected).norm() / expected.norm()).detach())


@given(st.integers(1, 6), st.integers(1, 4), st.integers(1, 33), st.integers(0, 99))
def test_tcbp_is_the_hashed_outer_product(channels, segments, dim, seed):
    layer, x = nn.TCBP(channels, segments, dim, seed), np.random.default_rng(seed).normal(size=(channels, segments))
    hashes, signs, expected = layer.hashes.numpy(), layer.signs.numpy(), np.zeros(dim)
    for i, t, j, u in np.ndindex(channels, segments, channels, segments):
        expected[(hashes[0, i] + hashes[1, j]) % dim] += signs[0, i, t] * signs[1, j, u] * x[i, t] * x[j, u]
    np.testing.assert_allclose(layer(torch.from_numpy(x)[None])[0], expected, atol=1e-9)


def test_an_exported_signed_root_of_zero_is_zero():
    values = np.array([[0, 4, -9], [0, 0, 0]], np.float32)
    exported = Network("root", "root", nn.SignedSqrt, lambda: (values,))
    np.testing.assert_allclose(exported(values), [[0, 2, -3], [0, 0, 0]], atol=1e-6)


def test_tcbp_passes_gradcheck():
    x = torch.randn(2, 5, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(nn.TCBP(5, 3, 16), x)


def test_tcbp_draws_are_seeded_buffers():
    layer = nn.TCBP(50, 3, seed=1)
    assert (layer.hashes.shape, layer.signs.shape, list(layer.parameters())) == ((2, 50), (2, 50, 3), [])
    assert set(layer.signs.unique().tolist()) == {-1, 1}
    assert torch.equal(layer.hashes, nn.TCBP(50, 3, seed=1).hashes)
    assert not torch.equal(layer.hashes, nn.TCBP(50, 3, seed=2).hashes)


def test_only_tcbp_sees_the_order_of_segments():
    x = torch.randn(1, 20, 3)
    assert relative_error(nn.CBP(20, 64)(x.flip(2)), nn.CBP(20, 64)(x)) < 1e-5
    assert relative_error(nn.TCBP(20, 3, 64)(x.flip(2)), nn.TCBP(20, 3, 64)(x)) > 0.3


def test_cbp_equals_tcbp_at_one_segment_and_scikit_learn():
    x, layer = torch.randn(6, 20, 1, dtype=torch.float64), nn.CBP(20, 64, seed=3)
    torch.testing.assert_close(layer(x), nn.TCBP(20, 1, 64, seed=3)(x))
    peer = PolynomialCountSketch(degree=2, n_components=64).fit(x[..., 0].numpy())
    peer.indexHash_, peer.bitHash_ = layer.hashes.numpy(), layer.signs.numpy()
    np.testing.assert_allclose(layer(x), peer.transform(x[..., 0].numpy()), atol=1e-9)


def test_inner_products_approach_the_polynomial_kernel():
    x = torch.rand(20, 64, generator=torch.Generator().manual_seed(0))

    def error(dim):
        sketches = (nn.CBP(64, dim, seed)(x[..., None]) for seed in range(8))
        return np.mean([relative_error(sketch @ sketch.T, (x @ x.T) ** 2) for sketch in sketches])

    assert error(32) > error(512) > error(16384)
    assert error(16384) < 0.03


def test_count_sketch_adds_signed_channels_into_their_bins():
    layer, x = nn.CountSketch(30, 7), torch.randn(1, 30)
    expected = np.bincount(layer.hashes, (layer.signs * x[0]).numpy(), 7)
    np.testing.assert_allclose(layer(x)[0], expected, atol=1e-5)


def test_netvlad_against_loops():
    layer, x = nn.NetVLAD(6, 4), torch.randn(1, 6, 3)
    residuals = torch.zeros(4, 6)
    for descriptor in x[0].T:
        unit = descriptor / descriptor.norm()
        for cluster, share in enumerate((layer.assignment @ unit).softmax(0)):
            residuals[cluster] += share * (unit - layer.centres[cluster])
    torch.testing.assert_close(layer(x)[0], (residuals / residuals.norm(dim=1, keepdim=True)).flatten() / 2)


def test_signed_square_root_has_a_finite_gradient_at_zero():
    x = torch.tensor([-9.0, 0.0, 4.0], requires_grad=True)
    nn.signed_sqrt(x).sum().backward()
    assert nn.signed_sqrt(x).tolist() == pytest.approx([-3, 0, 2])
    assert x.grad.isfinite().all()


def test_losses_on_worked_numbers():
    before, after = torch.tensor([[1.0, 3.0], [0.0, 0.3]]), torch.tensor([[2.0, 0.0], [1.0, 3.0]])
    assert nn.order_violation(before, after).tolist() == [9, 0]
    assert nn.ordering_loss(before, after) == 4.5
    # The corrupted pairs violate by 0 and by 0.09, which is 0.2 and 0.11 short of the margin.
    assert nn.ordering_loss(before, after, negatives=True) == pytest.approx(4.5 + 0.155)


@pytest.mark.parametrize(
    ("channels", "encoding", "shapes"),
    [
        ([256, 2048, 2048], "tcbp", [(2048, 4352, 1), (4096, 8192), (2048, 4096)]),
        (256, "cbp", [(4096, 8192), (2048, 4096)]),
        (4352, "concat", [(2048, 4352, 1), (4096, 6144), (2048, 4096)]),
        (4352, "mean", [(2048, 4352), (1024, 2048)]),
        (4352, "netvlad", [(512, 4352, 1), (4096, 16384), (2048, 4096)]),
    ],
)
def test_the_encoder_has_the_papers_sizes(channels, encoding, shapes):
    with torch.device("meta"):
        encoder = nn.ClipEncoder(channels, encoding=encoding)
    assert [tuple(p.shape) for name, p in encoder.named_parameters() if name.endswith("weight")] == shapes


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_embeddings_are_non_negative_and_every_parameter_learns(encoding):
    encoder = nn.ClipEncoder([5, 7], encoding=encoding, shrink=64)
    embeddings = encoder(torch.randn(4, 12, 3))
    embeddings.square().sum().backward()
    assert (embeddings >= 0).all()
    assert all(parameter.grad.abs().sum() > 0 for parameter in encoder.parameters())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
def test_half_precision_and_autocast(layer_and_input, dtype, device):
    layer, x = layer_and_input
    expected = layer(x)
    with torch.autocast(device, dtype):
        assert relative_error(layer.to(device)(x.to(device)).cpu(), expected) < 0.1
    halved = layer.to(dtype)(x.to(device, dtype))
    assert halved.dtype == dtype
    assert relative_error(halved.cpu(), expected) < 0.1


def test_compiles_as_one_graph(layer_and_input):
    layer, x = layer_and_input
    torch.compiler.reset()
    assert relative_error(torch.compile(layer, fullgraph=True, backend="aot_eager")(x), layer(x)) < 1e-5


@pytest.mark.filterwarnings("ignore")
def test_exports_to_onnx(layer_and_input):
    layer, x = layer_and_input
    program = torch.onnx.export(layer, (x,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},), verbose=False)
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    (output,) = session.run(None, {session.get_inputs()[0].name: x[:3].numpy()})
    assert relative_error(torch.from_numpy(output), layer(x[:3])) < 1e-3


def test_a_wrong_shape_gives_the_expected_and_the_actual():
    with pytest.raises(ValueError, match=r"expected shape \(batch, 12, 3\), got \(4, 3, 12\)"):
        nn.TCBP(12, 3)(torch.zeros(4, 3, 12))
    with pytest.raises(ValueError, match="choose from tcbp, cbp, netvlad, mean, concat"):
        nn.ClipEncoder(12, encoding="lstm")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.TCBP((64, 7, 7), 3), r"one whole number for channels, got \(64, 7, 7\)"),
        (lambda: nn.TCBP(64, 3.0), "one whole number for segments, got 3.0"),
        (lambda: nn.CBP((64, 7, 7)), "one whole number for channels"),
        (lambda: nn.CountSketch(64, "8"), "one whole number for dim"),
        (lambda: nn.NetVLAD([64]), "one whole number for channels"),
        (lambda: nn.ConcatMLP(64, None), "one whole number for segments"),
        (lambda: nn.TLE(64, 2, ["cat", "dog"]), "one whole number for classes"),
        (lambda: nn.ClipEncoder([(64, 7, 7)]), "one whole number for channels"),
        (lambda: nn.ClipEncoder(64.0), "one whole number for channels"),
        (lambda: nn.TCBP(4, 3)(np.zeros((2, 4, 3))), "TCBP expected a torch.Tensor, got ndarray"),
        (lambda: nn.MeanPool()([1, 2]), "MeanPool expected a torch.Tensor, got list"),
    ],
)
def test_a_wrong_type_gives_the_expected_and_the_actual(make, message):
    with pytest.raises(TypeError, match=message):
        make()


def test_the_reversal_loss_does_not_reward_a_constant():
    constant, early, late = torch.ones(2, 3), torch.zeros(1, 1), torch.full((1, 1), 2.0)
    assert nn.ordering_loss(constant, constant) == 0
    assert nn.reversal_loss(constant, constant) == pytest.approx(np.log(2))
    assert nn.reversal_loss(early, late) == pytest.approx(np.log1p(np.exp(-4)))
    assert nn.reversal_loss(late, early) == pytest.approx(np.log1p(np.exp(4)))


def test_cbp_and_tcbp_agree_to_the_bit_at_one_segment():
    """Training magnifies any difference in rounding."""
    x = torch.rand(5, 40, 1, generator=torch.Generator().manual_seed(0), requires_grad=True)
    codes = [layer(x) for layer in (nn.CBP(40, 64), nn.TCBP(40, 1, 64))]
    assert torch.equal(*codes)
    assert torch.equal(*(torch.autograd.grad(code.square().sum(), x)[0] for code in codes))
