"""dfft model and dfft tune."""

import re
import unittest

from project import DFFT, output_of, run, scratch_folder

LINKS = ["--link-latency", "5000", "--link-bandwidth", "10000", "--reduce-bandwidth", "0"]
ALPHA = 5e-6
BETA = 1e10


def rows(text):
    return [line.split() for line in text.splitlines() if not line.startswith("#")]


class Model(unittest.TestCase):
    def test_a_ring_takes_the_textbook_time_and_is_called_a_prediction(self):
        sizes = ["--min-bytes", "1M", "--max-bytes", "8M"]
        text = output_of(DFFT, "model", "allreduce", "-n", "48", *LINKS, *sizes)
        self.assertIn("A prediction, not a measurement", text)
        column = text.splitlines()[2].split()[1:].index("ring")
        self.assertEqual([row[0] for row in rows(text)], ["1048576", "8388608"])
        for row in rows(text):
            expected = 2 * 47 * (ALPHA + int(row[0]) / (48 * BETA))
            self.assertAlmostEqual(float(row[column]), 1e6 * expected, delta=0.01)
            self.assertLessEqual(float(row[3]), 1.02 * min(map(float, row[4:])))

    def test_a_transposed_slab_is_one_all_to_all_through_each_hosts_link(self):
        text = output_of(
            *[DFFT, "model", "fft", "--shape", "64,64,64", "-n", "8", "--topology", "2x4"],
            *["--spectrum-layout", "transposed", "--link-latency", "0", "--link-bandwidth", "100"],
        )
        self.assertRegex(text, r"exchanges: +1\n")
        block = 16 * 64**3 // 8**2
        self.assertRegex(text, rf"bytes a rank: +{7 * block}\n")
        milliseconds = float(re.search(r"communicating: +(\S+) ms", text)[1])
        self.assertAlmostEqual(milliseconds, 1e3 * 16 * block / 100e6, delta=0.001)

    def test_what_cannot_be_modelled_is_refused(self):
        for words, cause in (
            (["allreduce", "-n", "1048577"], "1048576"),
            (["everything", "-n", "4"], "must be one of"),
            (["allreduce", "-n", "4", "--topology", "3x2"], "describes 6 ranks"),
            (["fft", "-n", "4"], "needs --shape"),
        ):
            with self.subTest(words=words):
                result = run(DFFT, "model", *words)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(cause, result.stderr)


class Tune(unittest.TestCase):
    def test_its_file_serves_the_same_group_and_the_model(self):
        path = scratch_folder(self.addCleanup) / "tuning"
        two = [DFFT, "run", "-n", "2", "--", DFFT]
        tuned = {"DFFT_TUNING_FILE": str(path)}
        output_of(*two, "tune", "-o", path, "--max-bytes", "8", env=tuned)
        output_of(*two, "bench", "--max-bytes", "8", env=tuned)
        latency = re.search(r"link_latency \S+", path.read_text())[0]
        self.assertIn(latency, output_of(DFFT, "model", "barrier", "-n", "9", env=tuned))
        three = run(DFFT, "run", "-n", "3", "--", DFFT, "bench", env=tuned)
        self.assertIn("is for another group: it has 'ranks 2'", three.stderr)

    def test_one_rank_has_nothing_to_tune(self):
        folder = scratch_folder(self.addCleanup)
        self.assertIn("nothing to tune", run(DFFT, "tune", "-o", folder / "tuning").stderr)
        self.assertEqual(list(folder.iterdir()), [])
