"""dfft fft on sound files, against NumPy."""

import struct

import numpy as np
from case import CommandCase, noise
from sounds import FLOAT, LOSSLESS, LOSSY, PCM, RATE, chunk, wav_bytes, write_with_libsndfile

TAGS = chunk(b"LIST", b"INFO" + chunk(b"ISFT", b"recorder\0\0"))


def samples_of(shape, bits=16):
    """Values that a file of so many bits holds exactly, and float32 too."""
    scale = 2 ** (min(bits, 24) - 1)
    return (np.random.default_rng(3).integers(-scale, scale, shape) / scale).astype(np.float32)


class Sounds(CommandCase):
    def setUp(self):
        super().setUp()
        self.input = self.folder / "in.sound"

    def check_wav(self, samples, *arguments, **keywords):
        self.input.write_bytes(wav_bytes(samples, *arguments, **keywords))
        wide = arguments in ((32, PCM), (64, FLOAT))
        self.assert_spectrum(self.fft(), samples.astype(float) if wide else samples)

    def test_wide_samples_keep_their_precision(self):
        samples = np.random.default_rng(3).integers(-(2**31), 2**31, (2, 500)) / 2**31
        self.check_wav(samples, 32, PCM)
        self.check_wav(samples / 3, 64, FLOAT)

    def test_encodings(self):
        for bits, code in ((8, PCM), (16, PCM), (24, PCM), (32, PCM), (32, FLOAT), (64, FLOAT)):
            for form in ("plain", "extensible", "rf64"):
                for shape in ((1125,), (3, 1125)):
                    with self.subTest(bits=bits, code=code, form=form, shape=shape):
                        self.check_wav(samples_of(shape, bits), bits, code, form=form)

    def test_a_file_longer_than_one_read(self):
        self.check_wav(samples_of((5, 50_000)))

    def test_other_chunks_are_not_samples(self):
        self.check_wav(samples_of(1125, 8), 8, before=chunk(b"JUNK", bytes(27)), after=TAGS)

    def test_lengths_that_piped_recorders_leave(self):
        # 0x7fffeffc is from sox, for frames of 6 bytes, and 0x80000000 from arecord.
        for length in (0, 0x7FFFF000, 0x7FFFEFFC, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF):
            with self.subTest(hex(length)):
                self.check_wav(samples_of((2, 1000), 24), 24, length=length, before=TAGS)
        for length in (0, 2**64 - 1):
            with self.subTest(form="rf64", length=length):
                self.check_wav(samples_of((2, 1000)), form="rf64", length=length)

    def test_a_piped_recording_that_starts_in_silence_and_stops_within_a_frame(self):
        samples = samples_of((2, 1001))
        samples[:, :100] = 0
        self.input.write_bytes(wav_bytes(samples, length=0)[:-1])
        self.assert_spectrum(self.fft(), samples[:, :1000])

    def test_an_empty_recording(self):
        for after in (b"", TAGS):
            with self.subTest(after=after):
                self.input.write_bytes(wav_bytes(np.empty(0), after=after))
                self.assert_refused("no samples")

    def test_a_truncated_wav(self):
        for form in ("plain", "extensible", "rf64"):
            whole = wav_bytes(samples_of((2, 1000)), form=form)
            with self.subTest(form):
                self.input.write_bytes(whole[:-4])
                self.assert_refused("is truncated", "promises 1000 samples", "has 999")
                self.input.write_bytes(whole[:30])
                self.assert_refused("in.sound is a damaged")

    def test_other_containers_whole_and_truncated(self):
        samples = samples_of((2, 10_000))
        for name, code in LOSSLESS.items():
            with self.subTest(name):
                write_with_libsndfile(self.input, samples, code)
                self.assert_spectrum(self.fft(), samples)
                whole = self.input.read_bytes()
                for size in (len(whole) // 2, len(whole) - 100, len(whole) - 4):
                    self.input.write_bytes(whole[:size])
                    self.assert_refused("in.sound is")

    def test_a_cut_is_found_behind_any_amount_of_notes(self):
        samples = samples_of((2, 1000))
        notes = {
            "aiff": (b"SSND", b"ANNO" + (200).to_bytes(4, "big") + b"a" * 200),
            "caf": (b"data", b"free" + (2).to_bytes(8, "big") + bytes(2)),
        }
        for name, (place, note) in notes.items():
            with self.subTest(name):
                write_with_libsndfile(self.input, samples, LOSSLESS[name])
                whole = self.input.read_bytes().replace(place, note * 300 + place, 1)
                self.input.write_bytes(whole)
                self.assert_spectrum(self.fft(), samples)
                self.input.write_bytes(whole[:-400])
                self.assert_refused("in.sound is truncated")

    def test_an_au_of_open_length(self):
        samples = samples_of((2, 1000))
        write_with_libsndfile(self.input, samples, LOSSLESS["au"])
        whole = self.input.read_bytes()
        self.input.write_bytes(whole[:8] + b"\xff" * 4 + whole[12:])
        self.assert_spectrum(self.fft(), samples)

    def test_a_w64_of_open_length(self):
        samples = samples_of((2, 1000))
        write_with_libsndfile(self.input, samples, LOSSLESS["w64"])
        whole = self.input.read_bytes()
        self.input.write_bytes(whole[:16] + b"\xff" * 8 + whole[24:])
        self.assert_spectrum(self.fft(), samples)

    def test_a_piped_flac_has_no_count(self):
        samples = samples_of((2, 10_000))
        write_with_libsndfile(self.input, samples, LOSSLESS["flac"])
        contents = bytearray(self.input.read_bytes())
        contents[22:42] = bytes(20)  # the count of samples, and their checksum
        self.input.write_bytes(contents)
        self.assert_spectrum(self.fft(), samples)

    def test_a_cut_ogg_or_mp3(self):
        for name, code in LOSSY.items():
            write_with_libsndfile(self.input, samples_of((2, 50_000)) / 2, code)
            whole = self.input.read_bytes()
            between_blocks = whole.rfind(b"OggS" if name == "ogg" else whole[:2])
            for size in (len(whole) // 2, len(whole) - 1, between_blocks):
                with self.subTest(name, size=size):
                    self.input.write_bytes(whole[:size])
                    self.assert_refused("in.sound is truncated")

    def test_tags_around_an_mp3_are_not_frames(self):
        write_with_libsndfile(self.input, samples_of((2, 20_000)) / 2, LOSSY["mp3"])
        expected = self.fft()
        tagged = b"ID3\3\0\0\0\0\1\0" + bytes(128) + self.input.read_bytes()
        self.input.write_bytes(tagged + b"TAG" + bytes(125))
        np.testing.assert_array_equal(self.fft(), expected)
        self.input.write_bytes(tagged[:-10])
        self.assert_refused("is truncated")

    def test_a_cut_within_the_last_compressed_block(self):
        # ADPCM in WAV, AIFF and AU, ALAC in CAF, A-law in WVE, and the blocks of SDS.
        for code in (0x010012, 0x020012, 0x030030, 0x180070, 0x190011, 0x110002):
            with self.subTest(hex(code)):
                write_with_libsndfile(self.input, samples_of((1, 10_000)), code)
                self.assertEqual(self.fft("--length", 1000).shape, (501,))
                self.input.write_bytes(self.input.read_bytes()[:-10])
                self.assert_refused("is truncated")

    def test_a_voc_of_several_blocks_is_not_read_as_one(self):
        write_with_libsndfile(self.input, samples_of((1, 1000)), LOSSLESS["voc"])
        more = b"\2" + (100).to_bytes(3, "little") + bytes(100)
        self.input.write_bytes(self.input.read_bytes()[:-1] + more + b"\0")
        self.assert_refused("several VOC blocks")

    def test_a_header_on_which_libsndfile_loops(self):
        # The list has a damaged length. Where libsndfile gets past it, there are no samples.
        damaged = b"LIST\4" + b"\xf7" * 8 + b"\xff" * 8 + b"\xf7" * 22 + b"\0\0\0INFO"
        self.input.write_bytes(wav_bytes(np.empty(0), after=damaged))
        self.assert_refused("in.sound")

    def test_an_aiff_from_a_pipe(self):
        samples = samples_of((2, 1000))
        write_with_libsndfile(self.input, samples, LOSSLESS["aiff"])
        contents = bytearray(self.input.read_bytes())
        for name, offset, value in (
            (b"FORM", 4, 0x7F00002E),
            (b"COMM", 10, 0x7F000000 // 4),
            (b"SSND", 4, 0x7F000008),
        ):
            struct.pack_into(">I", contents, contents.index(name) + offset, value)
        self.input.write_bytes(contents)
        self.assert_spectrum(self.fft(), samples)

    def test_a_pipe_from_libsndfile_repeats_its_header(self):
        samples = samples_of((2, 1000))
        for name in ("w64", "caf"):
            with self.subTest(name):
                write_with_libsndfile(self.input, samples[:, :0], LOSSLESS[name])
                header = self.input.read_bytes()
                write_with_libsndfile(self.input, samples, LOSSLESS[name])
                data = self.input.read_bytes()[len(header) :]
                self.input.write_bytes(2 * header + data + header)
                self.assert_spectrum(self.fft(), samples)
                self.input.write_bytes(2 * header + data[:-8])
                self.assert_refused("is truncated")

    def test_an_mp3_without_a_count_is_read_to_its_last_frame(self):
        # Silent frames of 576 samples at 24 kHz. The first is long, so an estimate falls short.
        frames = b"\xff\xf3\xe4\xc0" + bytes(476) + (b"\xff\xf3\x14\xc0" + bytes(20)) * 99
        for tail in (b"", bytes(3000), b"TAG" + bytes(125), b"APETAGEX" + noise(5000).tobytes()):
            with self.subTest(tail[:8]):
                self.input.write_bytes(frames + tail)
                self.assertEqual(self.fft().shape, (100 * 576 // 2 + 1,))
        self.input.write_bytes(frames[:-5])
        self.assert_refused("is truncated")
        self.input.write_bytes(frames + b"a hole" + frames)
        self.assert_refused("is damaged at byte")

    def test_raw_samples_are_not_mpeg(self):
        for seed in range(8):
            samples = np.random.default_rng(seed).integers(-3, 3, 30_000).astype("<i2")
            samples[:2] = [(-1, 0), (-1025, 0x90)][seed % 2]
            self.input.write_bytes(samples.tobytes())
            self.assert_refused("is neither", "--iq")

    def test_a_chain_of_ogg_streams_is_not_read_as_its_first(self):
        write_with_libsndfile(self.input, samples_of((1, 5000)) / 2, LOSSY["ogg"])
        self.input.write_bytes(self.input.read_bytes() * 2)
        self.assert_refused("several Ogg streams")

    def test_lossy_formats_keep_their_tones(self):
        tones = 0.5 * np.sin(2 * np.pi * np.outer([440, 1000], np.arange(RATE)) / RATE)
        for name, code in LOSSY.items():
            with self.subTest(name):
                write_with_libsndfile(self.input, tones, code)
                spectrum = self.fft("--length", RATE)
                self.assertEqual(list(np.abs(spectrum).argmax(axis=1)), [440, 1000])
