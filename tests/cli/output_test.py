"""The output appears whole or not at all."""

import os
import signal
import stat
import struct

import numpy as np
from case import CommandCase, noise
from project import DFFT, finish, run


class Output(CommandCase):
    def setUp(self):
        super().setUp()
        self.signal = noise((64, 1024))
        np.save(self.input, self.signal)

    def assert_cannot_write(self, output, *causes):
        self.assert_fails([DFFT, "fft", self.input, "-o", output], *causes)

    def test_an_earlier_output_is_replaced_and_keeps_its_permissions(self):
        self.output.write_text("an earlier result")
        self.output.chmod(0o660)
        self.assert_spectrum(self.fft(), self.signal)
        self.assertEqual(stat.S_IMODE(self.output.stat().st_mode), 0o660)
        self.assertEqual(sorted(self.folder.iterdir()), [self.input, self.output])

    def test_an_earlier_output_keeps_its_group(self):
        others = {4321} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
        if not others:
            self.skipTest("needs a second group")
        self.output.touch()
        os.chown(self.output, -1, min(others))
        self.fft()
        self.assertEqual(self.output.stat().st_gid, min(others))

    def test_an_earlier_output_keeps_its_acl_and_gains_none(self):
        # Tag, permissions and id of: the owner, user 77, the group, the mask, and the others.
        entries = [1, 6, -1, 2, 4, 77, 4, 0, -1, 16, 4, -1, 32, 0, -1]
        acl = struct.pack("<I" + "HHi" * 5, 2, *entries)
        self.output.touch()
        try:
            os.setxattr(self.folder, "system.posix_acl_default", acl)
        except OSError:
            self.skipTest("needs a file system with ACLs")
        self.fft()
        self.assertNotIn("system.posix_acl_access", os.listxattr(self.output))
        os.removexattr(self.folder, "system.posix_acl_default")
        os.setxattr(self.output, "system.posix_acl_access", acl)
        self.fft()
        self.assertEqual(os.getxattr(self.output, "system.posix_acl_access"), acl)

    def test_closed_standard_streams(self):
        closed = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh"]
        self.assert_spectrum(self.fft("--log", "debug", launcher=closed), self.signal)
        self.assertEqual(run(*closed, DFFT, "fft", self.input, "-o", "-").returncode, 1)

    def test_a_symbolic_link_is_followed(self):
        (self.folder / "results").mkdir()
        self.output.symlink_to("results/new.npy")
        self.assert_spectrum(self.fft(), self.signal)
        self.assertTrue(self.output.is_symlink())

    def test_the_longest_name(self):
        self.output = self.folder / ("x" * 251 + ".npy")
        self.assert_spectrum(self.fft(), self.signal)

    def test_the_input_under_any_name_is_not_replaced(self):
        (self.folder / "soft.npy").symlink_to(self.input)
        (self.folder / "hard.npy").hardlink_to(self.input)
        for name in ("in.npy", "./in.npy", "soft.npy", "hard.npy"):
            with self.subTest(name):
                self.assert_cannot_write(f"{self.folder}/{name}", "is the input")

    def test_places_that_cannot_take_a_file(self):
        self.assert_cannot_write(self.folder / "missing/out.npy", "there is no folder", "missing")
        self.assert_cannot_write(self.input / "out.npy", "Not a directory")
        self.assert_cannot_write(self.folder, "it is a folder")
        os.mkfifo(self.folder / "pipe")
        self.assert_cannot_write(self.folder / "pipe", "it is a pipe")
        self.output.symlink_to(self.output)
        self.assert_cannot_write(self.output, "symbolic links")

    def test_a_limit_on_file_size(self):
        self.assert_refused("out.npy", "File too large", launcher=["prlimit", "--fsize=100000"])

    def test_an_interrupted_run(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            with self.subTest(number):
                process = self.start_long_run(["env", "--default-signal"])
                process.send_signal(number)
                self.assertEqual(finish(process).returncode, -number)
                self.assert_earlier_output_alone()

    def test_an_ignored_signal_stays_ignored(self):
        process = self.start_long_run(["nohup"])
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGTERM)
        self.assertEqual(finish(process).returncode, -signal.SIGTERM)

    def test_an_input_that_shrinks_during_the_run(self):
        process = self.start_long_run()
        os.truncate(self.input, 200)
        result = finish(process)
        self.assertEqual(result.returncode, 1)
        self.assertIn("became shorter", result.stderr)
        self.assert_earlier_output_alone()


class FullDisk(CommandCase):
    def test_a_full_disk(self):
        np.save(self.input, noise((64, 1024)))
        (self.folder / "disk").mkdir()

        def on_small_disk(script):
            mount = 'mount -t tmpfs -o size=64k tmpfs disk && cd disk && eval "$0"'
            return run("unshare", "-rm", "sh", "-c", mount, script, DFFT, cwd=self.folder)

        if on_small_disk("true").returncode != 0:
            self.skipTest("needs a mount namespace of its own")
        result = on_small_disk(
            'echo old > out.npy; "$1" fft ../in.npy -o out.npy; echo $?; ls -A; cat out.npy'
        )
        self.assertIn("out.npy: No space left on device", result.stderr)
        self.assertEqual(result.stdout.split(), ["1", "out.npy", "old"])
