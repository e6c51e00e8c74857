"""The ranks of sharded_rank.py, the examples, and the code of the manual's page."""

import importlib.util
import re
import sys
import unittest
from pathlib import Path

import package  # noqa: F401 - it sets the paths of child processes
from project import SOURCE, output_of

EXAMPLES = SOURCE / "docs/examples"
RECORDINGS = sorted(Path("/usr/share/sounds/alsa").glob("*_*.wav"))


def torchrun(count, *words):
    launcher = "-m torch.distributed.run --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    launcher += " --local-addr 127.0.0.1"
    environment = {"GLOO_SOCKET_IFNAME": "lo", "DFFT_TIMEOUT": "60", "OMP_NUM_THREADS": "1"}
    return output_of(
        sys.executable, *launcher.split(), f"--nproc-per-node={count}", *words, env=environment
    )


def losses_in(text):
    return [float(loss) for loss in re.findall(r"loss (\S+)", text)]


class Programs(unittest.TestCase):
    def test_sharded_tensors_on_two_ranks(self):
        torchrun(2, Path(__file__).with_name("sharded_rank.py"))

    def test_sharded_tensors_on_a_mesh_of_four(self):
        torchrun(4, Path(__file__).with_name("sharded_rank.py"), "-k", "random_transforms")

    def test_the_neural_operator_learns_as_in_one_process_on_torch_fft(self):
        found = losses_in(torchrun(2, EXAMPLES / "neural_operator.py"))
        expected = losses_in(
            output_of(sys.executable, EXAMPLES / "neural_operator.py", "--reference")
        )
        self.assertLess(found[-1], found[0] / 10)
        for pair in zip(found, expected, strict=True):
            self.assertAlmostEqual(*pair, delta=1e-4 * pair[1])

    @unittest.skipUnless(
        importlib.util.find_spec("transformers") and RECORDINGS, "needs transformers and alsa-utils"
    )
    def test_whisper_hears_what_it_does_with_its_own_extractor(self):
        found, expected = (
            output_of(sys.executable, EXAMPLES / "transcribe.py", *flags, *RECORDINGS)
            for flags in ([], ["--reference"])
        )
        self.assertEqual(found, expected)
        self.assertIn("front left", found.lower().replace(",", ""))

    def test_the_manual(self):
        page = (SOURCE / "docs/pytorch.md").read_text()
        blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
        self.assertTrue(blocks)
        torchrun(2, "--no-python", sys.executable, "-c", "\n".join(blocks))
