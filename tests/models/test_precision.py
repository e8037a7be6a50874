import os
import warnings
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

from maryada import Classifier
from maryada.errors import MaryadaError
from maryada.models import precision

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020)."


@pytest.mark.parametrize(
    ("device", "native_bf16", "model_type", "expected"),
    [
        ("cuda", False, "bert", "16-mixed"),
        ("cuda", False, "gemma3_text", "32-true"),
        ("cuda", True, "gemma3_text", "bf16-mixed"),
        ("cpu", True, "bert", "bf16-mixed"),
        ("cpu", False, "bert", "32-true"),
    ],
)
def test_auto_precision_depends_on_the_device(monkeypatch, device, native_bf16, model_type, expected):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: native_bf16 or including_emulation
    )
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native_bf16})
    assert precision.choose_precision("auto", torch.device(device), model_type) == expected


def test_gemma_in_fp16_is_rejected():
    with pytest.raises(MaryadaError, match="overflows in fp16"):
        precision.choose_precision("16-mixed", torch.device("cpu"), "gemma3_text")


@pytest.fixture
def no_gpu(monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.cuda, "init", Mock(side_effect=RuntimeError("Found no NVIDIA driver on your system.")))
    write_nvidia_smi("No devices found.")


@pytest.fixture
def old_driver(no_gpu, monkeypatch):
    def warn_and_return_false():
        warnings.warn(f"CUDA initialization: {OLD_DRIVER}", stacklevel=1)
        return False

    monkeypatch.setattr(torch.cuda, "is_available", warn_and_return_false)
    with warnings.catch_warnings(action="ignore"):
        yield


def write_nvidia_smi(output):
    Path("nvidia-smi").write_text(f"#!/bin/sh\necho '{output}'\n")
    Path("nvidia-smi").chmod(0o755)


def test_an_old_driver_stops_training_but_not_prediction(old_driver, cli, train, fast_overrides):
    for accelerator in ("auto", "gpu"):
        message = cli("train", *fast_overrides, f"trainer.accelerator={accelerator}", status=1).err
        assert OLD_DRIVER in message and "trainer.accelerator=cpu" in message and "Epoch" not in message
    assert "Device: cpu. Precision: float32." in cli("train", *fast_overrides, "trainer.precision=32").err
    classifier = Classifier.load(train(*fast_overrides, "trainer.precision=32"))
    assert classifier.scorer.network.device.type == "cpu"


@pytest.mark.parametrize("visible_devices", ["", "-1", "NoDevFiles"])
def test_a_hidden_gpu_selects_the_cpu(old_driver, monkeypatch, visible_devices):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible_devices)
    assert precision.choose_training_device("auto").type == "cpu"


def test_no_gpu_selects_the_cpu(no_gpu):
    assert precision.choose_training_device("auto").type == "cpu"


def test_an_old_driver_is_detected_after_its_only_warning(no_gpu):
    torch.cuda.init.side_effect = RuntimeError(OLD_DRIVER)
    with pytest.raises(MaryadaError, match="too old"):
        precision.choose_training_device("auto")


def test_a_gpu_with_a_cpu_build_of_torch_stops_training(no_gpu):
    torch.cuda.init.side_effect = AssertionError("Torch not compiled with CUDA enabled")
    write_nvidia_smi("GPU 0: Tesla T4")
    with pytest.raises(MaryadaError, match="not compiled with CUDA"):
        precision.choose_training_device("auto")


def test_a_gpu_without_kernels_stops_training(no_gpu, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("CUDA error: no kernel image is available")))
    with pytest.raises(MaryadaError, match="no kernel image"):
        precision.choose_training_device("auto")
