import pytest
import torch

from maryada.models.adapters import Lora
from maryada.models.encoders import Pretrained
from maryada.models.heads import Convolution, Mean
from maryada.models.kernels import dropout
from maryada.models.kernels.fused_lora import _FusedLoraFunction
from maryada.models.kernels.matmul import FrozenMatmul
from maryada.models.network import Network


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_masks_drop_the_expected_fraction_and_follow_torchs_seed(dtype):
    ones = torch.ones(999, 1001, dtype=dtype)
    torch.manual_seed(0)
    first, second = dropout.apply_dropout(ones, 0.2), dropout.apply_dropout(ones, 0.2)
    assert first.unique().tolist() == [0, 1.25]
    assert (first == 0).float().mean() == pytest.approx(0.2, abs=0.002)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.04, abs=0.002)
    torch.manual_seed(0)
    assert torch.equal(first, dropout.apply_dropout(ones, 0.2))


def test_over_many_masks_positions_are_dropped_evenly_and_independently():
    torch.manual_seed(0)
    masks = torch.stack([dropout.sample_keep_mask(torch.ones(64), 0.1) for _ in range(20_000)])
    assert (masks.mean(0) - 0.9).abs().max() < 0.01
    assert (masks.T.corrcoef() - torch.eye(64)).abs().max() < 0.035
    assert dropout.sample_keep_mask(torch.ones(7000, 1000), 0.1).mean() == pytest.approx(0.9, abs=0.001)


def test_the_fused_lora_with_dropout_equals_the_formula():
    torch.manual_seed(0)
    x, a, b = (torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in ((5, 7), (2, 7), (3, 2)))
    weight, bias, mask = torch.randn(3, 7).double(), torch.randn(3).double(), (torch.rand(5, 7) > 0.3).double()

    def apply_fused_lora(x, a, b):
        return _FusedLoraFunction.apply(x, FrozenMatmul(weight, bias), a, b, mask, 2.5)

    torch.testing.assert_close(apply_fused_lora(x, a, b), x @ weight.T + bias + 2.5 * (x * mask) @ a.T @ b.T)
    assert torch.autograd.gradcheck(apply_fused_lora, (x, a, b))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_gradients_equal_fp32s_within_rounding(make_tiny_encoder, dtype):
    gradients = []
    for compute_dtype in (torch.float32, dtype):
        network = (
            Network(Pretrained(str(make_tiny_encoder())), Lora(), Mean, classes=2, dtype=compute_dtype)
            .move_to_device()
            .eval()
        )
        for name, weight in network.named_parameters():
            if "lora_B" in name:
                torch.nn.init.normal_(weight, std=0.02)
        with network.autocast():
            logits = network(network.collator.collate(network.collator.encode(["एक", "दो तीन", "चार पाँच छह"])))
        logits[:, 0].sum().backward()
        gradients.append(torch.cat([weight.grad.flatten() for weight in network.parameters() if weight.requires_grad]))
    assert (gradients[0] - gradients[1]).norm() < 0.02 * gradients[0].norm()


@pytest.mark.parametrize("head", [Mean, Convolution])
def test_training_attention_equals_stock_attention_when_nothing_is_dropped(make_tiny_encoder, monkeypatch, head):
    monkeypatch.setattr(dropout, "apply_dropout", lambda inputs, p: inputs)
    network = Network(Pretrained(str(make_tiny_encoder())), Lora(), head, classes=2, max_length=32)
    batch = network.collator.collate(network.collator.encode(["एक", "दो तीन", "चार पाँच छह सात आठ", "नौ"]))
    torch.testing.assert_close(network.train().compute_features(batch), network.eval().compute_features(batch))
