"""Tables as people save them give the spectrum of the clean one, or a message."""

import numpy as np
from case import CommandCase
from project import DFFT, run

TIMES = ["0.000", "0.002", "0.004", "0.006", "0.008", "0.010"]
A = ["1.5", "-2.25", "0.125", "4", "-1", "3.75"]
B = ["-2000.25", "3", "1234.5", "0.5", "7", "-6"]
SIGNALS = np.array([A, B], float)


def table(*columns, header="time,a,b\n", separator=","):
    rows = zip(*(columns or (TIMES, A, B)), strict=True)
    return header.replace(",", separator) + "".join(separator.join(row) + "\n" for row in rows)


CLEAN = table()
GERMAN = table(separator=";").replace(".", ",")
STAMPS = [f"2024-03-31T01:59:59.{994 + 2 * i}+01:00" for i in range(3)]
STAMPS += [f"2024-03-31T03:00:00.00{2 * i}+02:00" for i in range(3)]  # summer time begins

MICROS = [str(2000 * i) for i in range(6)]
COUNTS = list("012345")
EMPTY = [""] * 6
NOON = [f"11:59:59.99{4 + 2 * i} AM" for i in range(3)] + [
    f"12:00:00.00{2 * i} PM" for i in range(3)
]
MIDNIGHT = [f"23:59:59.99{4 + 2 * i}" for i in range(3)] + [f"00:00:00.00{2 * i}" for i in range(3)]
LABVIEW = (
    "LabVIEW Measurement,\nWriter_Version,2\nTime,10:20:30.5\n***End_of_Header***,\n\n"
    "Channels,2,,\nSamples,6,6,\nX0,0.0E+0,0.0E+0,\nDelta_X,0.002000,0.002000,\n"
    "***End_of_Header***,,,\n"
)

UNTIDY = {
    "clean": CLEAN,
    "CR LF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": "\ufeff" + table(header=""),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-32": CLEAN.encode("utf-32"),
    "a code page": table(header="time,ток,напряжение\n").encode("cp1251"),
    "microseconds in Latin-1": table(MICROS, A, B, header="t [µs],a,b\n").encode("latin-1"),
    "Latin-1": table(header="Zeit,Höhe,Wärme\n").encode("latin-1"),
    "titles": "Run 5 of 2024,,\n,,\nGain,2\n\n" + CLEAN,
    "comments": "# 2024-03-01\n" + table(header="# time,a,b\n", separator=" ") + "# end\n",
    "units": table(header="time,a,b\ns,V,-\n"),
    "numbered channels": table(header="x-axis,1,2\nsecond,Volt,Volt\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "tabs": table(separator="\t"),
    "aligned": table(separator="    "),
    "decimal commas": GERMAN,
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "thousands points": GERMAN.replace("2000", "2.000").replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("2000", "2\u00a0000"),
    "thousands commas": CLEAN.replace("-2000.25", '"-2,000.25"'),
    "quotes": '"' + CLEAN.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "other digits": CLEAN.replace("-1,", "\u22121,").replace("1.5", "\uff11\uff0e\uff15"),
    "Fortran's exponents": CLEAN.replace("3.75", "+0.375D+01"),
    "time last": table(A, B, TIMES, header="a,b,t\n"),
    "a text column": table(TIMES, A, ['"x, ""y""\nz"'] * 6, B, header="time,a,remark,b\n"),
    "pandas' index": table(list("012345"), TIMES, A, B, header=",time,a,b\n"),
    "milliseconds": table(["0", "2", "4", "6", "8", "10"], A, B, header="Time (ms),a,b\n"),
    "since 1970": table([str(1700000000000 + 2 * i) for i in range(6)], A, B),
    "time stamps": table(STAMPS, A, B),
    "units in cells": table(TIMES, [f"{value} mV" for value in A], B),
    "LabVIEW without times": table(
        EMPTY, A, B, header=LABVIEW + "X_Value,a,b,Comment\n", separator="\t"
    ),
    "LabVIEW with a time for each": table(
        TIMES, A, TIMES, B, header=LABVIEW + "X_Value,a,X_Value,b,Comment\n", separator="\t"
    ).replace(".", ","),
    "settings beside the data": table(
        ["Record Length", "Source", *EMPTY[:4]],
        ["6", "CH1", *EMPTY[:4]],
        EMPTY,
        TIMES,
        A,
        B,
        header="",
    ),
    "settings and no names": table(header="Length,6,\nMode,Fast,\nWaveform Data,\n"),
    "a rate above": table(A, B, header="Sample rate:,0.5,kHz\na,b\n"),
    "a step above an index": table(COUNTS, A, B, header="Time interval :,2.0mS,2.0mS\nindex,a,b\n"),
    "a step in a comment": table(A, B, header="# dt = 2 ms\n# a,b\n", separator=" "),
    "names after a label": table(header=";Title, logger\n;Headers, time,a,b\n"),
    "three rows of header": table(
        [f'"2024-05-06 {time}"' for time in [f"10:00:00.0{2 * i:02}" for i in range(6)]],
        COUNTS,
        A,
        B,
        header="TOA5,station\nTIMESTAMP,RECORD,a,b\nTS,RN,mV,mV\n,,Smp,Smp\n",
    ),
    "two times": table(
        [str(16 * 10**17 + 2_000_000 * i) for i in range(6)],
        TIMES,
        A,
        B,
        header="time,seconds_elapsed,a,b\n",
    ),
    "AM and PM": table([f"3/1/2024 {time}" for time in NOON], A, B),
    "a date, a time and PM between blanks": table(
        ["3/1/2024"] * 6, NOON, A, B, header="", separator=" "
    ),
    "past midnight": table(MIDNIGHT, A, B),
    "a unit within a name": table(MICROS, A, B, header="Time (us) since start,a,b\n"),
    "a unit in a row": table(MICROS, A, B, header="Zeit,a,b\n(us),(V),(V)\n"),
    "a unit between blanks": table(MICROS, A, B, header="timeUs,a (V),b (V)\n", separator=" "),
    "text with blanks and numbers": table(
        TIMES, ["Probe 7"] * 6, A, B, header="time,at,a,b\n", separator="\t"
    ),
    "the same after commas": table(
        TIMES, ["Probe 7"] * 6, A, B, header="time,at,a,b\n", separator=", "
    ),
    "labels that start like comments": table(
        ["x", "#2", "%", "x", "x", "x"], TIMES, A, B, header="at,time,a,b\n"
    ),
    "banners": "########\n" + CLEAN.replace("\n0.004", "\n########\n#0.003,9,9\n0.004"),
    "a quote within a cell": table(TIMES, A, B, ['5" disk'] * 6, header="time,a,b,on\n"),
    "a closing remark": CLEAN + "End of data\n",
    "Rigol": "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-6.0e-03,2.0e-03,\n"
    + table(list("012345"), A, B, [""] * 6, header=""),
}

REFUSED = (
    (CLEAN.replace("-2.25", ""), "line 3, column 'a'", "missing"),
    (CLEAN.replace("1.5", "NaN"), "line 2, column 'a'", "'NaN' is not a number"),
    (CLEAN.replace("0.000", "#DIV/0!"), "line 2, column 'time'"),
    (CLEAN.replace("0.125", "\x1b[2J"), "line 4", "'?[2J'"),
    (table(header="").replace("0.000", "about 0.000"), "line 1, column 1"),
    ("v\nabout 1.5\n2.5\n1.5\n", "line 2", "'about 1.5'"),
    ('v\n1.5\n""\n2.5\n1\n', "line 3", "missing"),
    (CLEAN[:-4], "line 7, column 'b'", "missing"),
    (CLEAN.replace("1234", "1,234"), "line 4", "4 cells"),
    (CLEAN + CLEAN, "line 8", "text between"),
    (CLEAN + "Total,7,8\n", "line 8", "'Total'"),
    (CLEAN.replace("0.125", '"0.125'), "line 4", "quote"),
    (GERMAN.replace("0,125", "0.125"), "line 4", "decimal point"),
    (table(TIMES, ["1 V", "2 V", "3 mV", "1 V", "2 V", "1 V"], B), "line 4", "unit"),
    (CLEAN.replace("0.010", "0.014"), "line 7", "uneven", "--even"),
    (CLEAN.replace("0.004", "0.002"), "uneven"),
    (CLEAN.replace("0.004", "0.0042").replace("0.010", "0.0100"), "uneven", "--even"),
    (CLEAN.replace("0.006,4,0.5\n", ""), "line 5", "uneven"),
    (table(list("012456"), A, B, header="n,a,b\n"), "uneven"),
    *(
        (f"a;b\n1,5;2\n{mark};3\n2,5;1\n1;1\n", "line 3", mark)
        for mark in ("########", "#NV", "#ДЕЛ/0!")
    ),
    ("a;b\n1,5;2\n2,5;1\n#NV;#NV\n", "line 4", "#NV"),
    ("v\n1.5\n########\n2.5\n1\n", "line 3"),
    (table(TIMES, A, ["1", *EMPTY[1:]]), "column 'b'", "--columns"),
    (table(A, B, A, header="0,1,2\n"), "line 1", "--skip 0", "--skip 1"),
    (table(header="Time (years),a,b\n"), "'years'", "--time-unit"),
    (table(header="time_ticks,a,b\n"), "'ticks'", "--time-unit"),
    (table(header="time (мс),a,b\n").encode("cp1251"), "--encoding"),
    (table([str(20240101120000 + i) for i in range(6)], A, B), "--time-unit", "--time-format"),
    (table([f"10:0{i}" for i in range(6)], A, B), "two ways", "--time-format"),
    (table(TIMES, A, MICROS, B, header="X_Value,a,X_Value,b\n"), "columns 1 and 3"),
    (table(A, B, header="fs,100\ndt,0.5\na,b\n"), "line 2", "--sample-rate"),
    (CLEAN.encode("utf-16-be"), "--encoding"),
    (table(TIMES, ["Probe 7"] * 6, A, header="", separator=" "), "'Probe 7'", "--columns"),
    ("1,5\n2,25\n", "one number or two"),
    ('a,b\n"1,084",5\n396,2\n', "line 2", "ambiguous", "--decimal"),
    ("a;b\n1.084;5\n396;2\n", "line 2", "ambiguous", "--decimal"),
    ("value\n1,5\n2,25\n", "one number or two"),
    ("1,5,2,7\n", "one row of 4"),
    ("time,a,b\n", "no row of numbers"),
    ("time\n1\n2\n", "but its time"),
    ("1" * 5_000_000, "line 1", "4 MiB"),
)


class Tables(CommandCase):
    def write(self, contents):
        self.input = self.folder / "in.csv"
        self.input.write_bytes(contents if isinstance(contents, bytes) else contents.encode())

    def assert_table(self, signals, rate, *flags):
        _, numbers = self.csv("fft", *flags)
        np.testing.assert_allclose(numbers[:, 0], np.fft.rfftfreq(signals.shape[-1], 1 / rate))
        spectra = numbers[:, 1:].copy().view(complex).T
        self.assert_close(spectra, np.fft.rfft(np.atleast_2d(signals)), complex)

    def test_untidy_forms(self):
        for name, contents in UNTIDY.items():
            with self.subTest(name):
                self.write(contents)
                self.assert_table(SIGNALS, 500)

    def test_damaged_and_ambiguous_forms(self):
        for contents, *causes in REFUSED:
            with self.subTest(contents[:100]):
                self.write(contents)
                self.assert_refused("in.csv", *causes)

    def test_shapes(self):
        self.write(CLEAN)
        self.assert_spectrum(self.fft(), SIGNALS)
        self.write(table(TIMES, A, header=""))
        self.assert_spectrum(self.fft(), SIGNALS[0])

    def test_flags_settle_what_is_ambiguous(self):
        for contents, flags, signals, rate in (
            ("value\n1,5\n2,25\n", ["--decimal", ","], [1.5, 2.25], 1),
            ("value\n1,5\n2,05\n", [], [1.5, 2.05], 1),
            ("value\n1,5\n2,25\n", ["--separator", ","], [[1, 2], [5, 25]], 1),
            ("a;b\n1.084;5\n396;2\n", ["--decimal", ","], [[1084, 396], [5, 2]], 1),
            (CLEAN, ["--columns", "B,2"], SIGNALS[::-1], 500),
            (CLEAN, ["--time", "none"], np.array([TIMES, A, B], float), 1),
            (CLEAN.replace("0.004", "0.003"), ["--even"], SIGNALS, 500),
            (CLEAN.replace("0.004", "0.003"), ["--even", "--sample-rate", 8], SIGNALS, 8),
            (CLEAN.encode("utf-16-be"), ["--encoding", "UTF-16BE"], SIGNALS, 500),
            (table(A, B, header="0,1\n"), ["--skip", 1], SIGNALS, 1),
            ("0,1\n-1.5,2.5\n", ["--skip", 0], [[0, -1.5], [1, 2.5]], 1),
            (
                table(COUNTS, A, B, header="time (ticks),a,b\n"),
                ["--time-unit", 0.002],
                SIGNALS,
                500,
            ),
            (table(MICROS, A, B, header="depth,a,b\n"), [], SIGNALS, 1),
            (table(MICROS, A, B, header="tick,a,b\n"), ["--time-unit", "us"], SIGNALS, 500),
            (table(COUNTS, A, B, header="Time (hrs),a,b\n"), [], SIGNALS, 1 / 3600),
            (table([f"10:0{i}" for i in range(6)], A, B), ["--time-format", "%M:%S"], SIGNALS, 1),
            (
                table([f"{i + 1}/1/2024" for i in range(6)], A, B),
                ["--time-format", "%d/%m/%Y"],
                SIGNALS,
                1 / 86400,
            ),
            (table([f"{i + 9}/1/2024" for i in range(6)], A, B), [], SIGNALS, 1 / 86400),
            (
                table(
                    [
                        f"2024010112{58 + i:02}00" if i < 2 else f"20240101130{i - 2}00"
                        for i in range(6)
                    ],
                    A,
                    B,
                ),
                ["--time-format", "%Y%m%d%H%M%S"],
                SIGNALS,
                1 / 60,
            ),
            ("9,9,9\n" + CLEAN, ["--skip", 1], SIGNALS, 500),
        ):
            with self.subTest(flags=flags):
                self.write(contents)
                self.assert_table(np.array(signals, float), rate, *flags)

    def test_what_is_assumed_or_left_out_is_said(self):
        for contents, note in (
            (UNTIDY["a text column"], "column 'remark' holds no numbers"),
            (table(header=""), "column 1 only rises"),
            (UNTIDY["a closing remark"], "the text from line 8"),
            ("1\n3\n\n2\n", "line 3 is blank"),
        ):
            with self.subTest(note):
                self.write(contents)
                result = run(DFFT, "fft", self.input, "-o", self.output)
                self.assertEqual(result.returncode, 0)
                self.assertIn(note, result.stderr)

    def test_a_long_table_with_rounded_times(self):
        values = np.random.default_rng(5).standard_normal(20_000)
        lines = [f"{i / 48000:.6f},{value:.17g}\r\n" for i, value in enumerate(values)]
        self.write("".join(["time,v\r\n", *lines]))
        self.assert_table(values, 48000)
        self.write("".join(["time,v\r\n", *lines[:15_000], *lines[15_001:]]))
        self.assert_refused("line 15002", "uneven")

    def test_times_that_are_rounded_until_they_repeat(self):
        values = np.random.default_rng(5).standard_normal(3000)
        for form, rate, start in (("{:.2E}", 20_000, -0.075), ("{:.2f}", 256, 0)):
            with self.subTest(form):
                times = [form.format(start + i / rate) for i in range(3000)]
                self.write(
                    table(times, map(repr, values.tolist()), header="x-axis,1\nsecond,Volt\n")
                )
                self.assert_table(values, rate)

    def test_jitter_is_not_rounding(self):
        rows = np.arange(500)
        times = (rows + 0.1 * np.sin(rows / 20)) / 1000
        self.write(table(map("{:.7f}".format, times), map(str, rows % 7), header="time,v\n"))
        self.assert_refused("uneven", "--even")

    def test_names_pass_through_in_any_code_page(self):
        for flags, expected in (([], "shift_jis"), (["--encoding", "SHIFT_JIS"], "utf-8")):
            self.write(table(TIMES, A, header="時間,電圧\n").encode("shift_jis"))
            run(DFFT, "fft", self.input, "-o", self.folder / "out.csv", *flags)
            self.assertIn("電圧 real".encode(expected), (self.folder / "out.csv").read_bytes())

    def test_a_setting_is_no_name(self):
        self.write(UNTIDY["settings and no names"])
        self.assertEqual(self.csv("fft")[0][1], "signal 0 real")

    def test_damage_anywhere_never_crashes(self):
        random = np.random.default_rng(6)
        forms = [form for form in UNTIDY.values() if isinstance(form, str)]
        for _ in range(100):
            damaged = bytearray(forms[random.integers(len(forms))].encode())
            for place in random.integers(len(damaged), size=4):
                damaged[place] = random.choice(list(b'\xff\n\t ,;."#-e:019'))
            self.write(bytes(damaged[: random.integers(1, 2 * len(damaged))]))
            result = run(DFFT, "fft", self.input, "-o", "-")
            with self.subTest(self.input.read_bytes()):
                self.assertIn(result.returncode, (0, 1))
                self.assertTrue(result.returncode == 0 or "in.csv" in result.stderr, result.stderr)
