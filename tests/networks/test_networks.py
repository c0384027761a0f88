import numpy as np
import pytest
import torch
from torch import nn

from dbt_mass.models.build import build_network
from dbt_mass.models.recipes import load_recipe
from dbt_mass.models.runtime import onnx_runner, run_tiled, torch_runner
from dbt_mass.models.weights_file import export_weights
from dbt_mass.networks.losses import SegmentationLoss, balanced_weights, imitation
from dbt_mass.networks.unpadded_unet import UnpaddedUNet


@pytest.mark.parametrize(
    ("name", "changes"),
    [("default", []), ("regions", ["network.architecture=deeplab"]), ("lai2020", ["network.width=2"])],
)
def test_one_file_gives_torchs_answer_in_both_runtimes_at_any_size(name, changes):
    torch.manual_seed(0)
    recipe = load_recipe(name, changes)
    network, border = build_network(recipe, fresh=False), 2 * recipe.network.margin
    image = torch.rand(1, 1, 96 + border, 160 + border)
    for _ in range(20):
        network(image)  # Settles the batch statistics, without which the output is nearly constant.
    weights = export_weights(network, 224 + border)
    expected = network(image).detach().numpy()
    assert expected.shape == (1, recipe.classes, 96 // recipe.network.stride, 160 // recipe.network.stride)
    by_onnx, by_torch = (run(image.numpy()) for run in (onnx_runner(weights), torch_runner(weights, recipe, "cpu")))
    np.testing.assert_allclose(by_onnx, by_torch, atol=0.01 * expected.std())
    np.testing.assert_allclose(by_onnx, expected, atol=0.2 * expected.std())  # float16 storage


def test_the_papers_unet_has_23_unpadded_convolutions_with_xavier_weights():
    torch.manual_seed(0)
    layers = [m for m in UnpaddedUNet(64, 1).modules() if isinstance(m, nn.Conv2d | nn.ConvTranspose2d)]
    assert len(layers) == 23
    assert all(layer.padding == (0, 0) and not layer.bias.any() for layer in layers)
    assert (layers[0].out_channels, layers[9].out_channels) == (64, 1024)
    assert layers[1].weight.std().item() == pytest.approx((2 / (9 * 64 + 9 * 64)) ** 0.5, rel=0.02)


def test_tiles_have_no_seams():
    torch.manual_seed(0)
    run = onnx_runner(export_weights(UnpaddedUNet(4, 1), 412))
    image = np.random.default_rng(0).random((160, 96), np.float32)
    whole = run_tiled(run, image, margin=94)
    assert whole.shape == (1, 160, 96)
    np.testing.assert_allclose(run_tiled(run, image, margin=94, tile=64), whole, atol=1e-3 * whole.std())


@pytest.mark.parametrize(("beta", "f_beta"), [(1, 2 * 1.2 / (2 + 1.4)), (2, 5 * 1.2 / (4 * 2 + 1.4))])
def test_f_beta_by_hand(beta, f_beta):
    # Overlap 0.8 + 0.4, predicted 1.4, true 2. The last pixel is unknown and must not count.
    logits, labels = torch.tensor([[[[0.8, 0.4, 0.2, 0.9]]]]).logit(), torch.tensor([[[[1, 1, 0, 255]]]])
    loss = SegmentationLoss(0, 1, beta, torch.ones(2))(logits, labels)
    assert loss.item() == pytest.approx(1 - f_beta, abs=1e-4)


def test_f_beta_gives_no_reward_for_answering_nothing():
    loss = SegmentationLoss(0, 1, 1, torch.ones(2))
    assert loss(torch.full((1, 1, 4, 4), -40.0), torch.zeros(1, 1, 4, 4)).item() == 1


def test_imitation_by_hand():
    taught, logits = torch.zeros(1, 1, 8, 8), torch.zeros(1, 1, 8, 8)
    assert imitation(logits, taught) == 0
    logits[0, 0, 3, 4] = 2 * np.log(3)  # Softened, that is a chance of 3/4 where the teacher says 1/2.
    divergence = 4 * (np.log(0.5 / 0.75) + np.log(0.5 / 0.25)) / 2
    assert float(imitation(logits, taught)) == pytest.approx(divergence * (2 / 64 + 1), rel=1e-4)


def test_class_weights_and_softmax_cross_entropy_by_hand():
    weights = balanced_weights(torch.tensor([6, 4, 2]))
    assert (weights / weights[0]).tolist() == [1, 12 / 4 / 2, 12 / 2 / 2]  # The least common multiple is 12.
    logits = torch.tensor([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]]).log().T.reshape(1, 3, 1, 2)
    loss = SegmentationLoss(1, 0, 1, weights)(logits, torch.tensor([[[[0, 2]]]]))
    assert loss.item() == pytest.approx(-(np.log(0.5) + 3 * np.log(0.8)) / 4)


@pytest.mark.parametrize("encoder", ["mobilenetv3_small_050", "efficientnet_b0", "resnet18", "convnext_atto"])
def test_any_family_of_encoder_builds_and_learns_only_past_stride_4(encoder):
    network = build_network(load_recipe("default", [f"network.encoder={encoder}"]), fresh=False)
    image = torch.rand(2, 1, 64, 96)
    assert network(image).shape == (2, 1, 16, 24)
    assert [features.requires_grad for features in network.encoder(image)] == [False, True, True, True]
