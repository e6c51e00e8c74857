#!python
"""The wheel's dfft command. It becomes the program in the package, without importing NumPy."""

import os
import signal
import sys
from importlib.metadata import distribution

for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(ignored_by_python, signal.SIG_DFL)
os.execv(str(distribution("dfft").locate_file("dfft/bin/dfft")), sys.argv)
