"""What the tests of dfft.torch share. DFFT_TEST_DEVICES=cuda moves them to a GPU."""

import importlib
import os
import unittest

import torch
from package import dfft

ours = importlib.import_module("dfft.torch")
CASES = int(os.environ.get("DFFT_TEST_CASES", "300"))
SIMULATED = "SIMULATED_GPUS" in os.environ
DEVICE = "cpu" if SIMULATED else os.environ.get("DFFT_TEST_DEVICES", "cpu")
if SIMULATED:
    importlib.import_module("simulated_gpu").install()

__all__ = ["CASES", "DEVICE", "SIMULATED", "Case", "dfft", "noise", "ours"]


def noise(*shape, dtype=torch.float64, grad=False):
    return torch.randn(shape, dtype=dtype).to(DEVICE).requires_grad_(grad)


def wide(x):
    return x.to(torch.complex128 if x.is_complex() else torch.float64)


class Case(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def assert_close(self, found, expected, dtype=None, roundings=16):
        """To so many roundings of the largest value, in the expected type or in `dtype`."""
        self.assertEqual((found.shape, found.dtype), (expected.shape, dtype or expected.dtype))
        if found.numel():
            limit = roundings * torch.finfo(found.dtype).eps * wide(expected).abs().max()
            self.assertLessEqual((wide(found) - wide(expected)).abs().max().item(), limit.item())
