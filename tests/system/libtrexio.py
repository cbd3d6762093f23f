"""TREXIO files through libtrexio itself, as other programs write and read them.

Each use runs this module as a program, since two releases and their HDF5 cannot share a process.
"""

import ctypes
import ctypes.util
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

OLDEST = ctypes.util.find_library("trexio")
NEWEST = Path(__file__).resolve().parents[2] / "build-trexio" / "lib" / "libtrexio.so"


class File:
    def __init__(self, library, path, mode):
        self.library = ctypes.CDLL(str(library))
        self.library.trexio_open.restype = ctypes.c_void_p
        is_text, status = str(path).endswith("/") or Path(path).is_dir(), ctypes.c_int()
        opened = self.library.trexio_open(
            str(path).encode(), ctypes.c_char(mode), int(is_text), ctypes.byref(status)
        )
        assert opened, f"trexio_open gives {status.value}"
        self.file = ctypes.c_void_p(opened)

    def call(self, name, *arguments):
        status = getattr(self.library, f"trexio_{name}")(self.file, *arguments)
        assert status == 0, f"trexio_{name} gives {status}"

    def write(self, field, value):
        write = f"write_{field}"
        start = ctypes.c_int64(0)
        if isinstance(value, tuple):
            indices, values = np.array(value[0], np.int32, order="C"), np.array(value[1], float)
            self.call(write, start, ctypes.c_int64(len(values)), indices.ctypes, values.ctypes)
        elif field.startswith("determinant_"):
            self.call(write, start, ctypes.c_int64(len(value)), np.ascontiguousarray(value).ctypes)
        elif isinstance(value, str):
            self.call(write, value.encode(), len(value) + 1)
        elif np.ndim(value) == 0:
            self.call(write, ctypes.c_double(value) if isinstance(value, float) else int(value))
        elif isinstance(value[0], str):
            self.call(write, (ctypes.c_char_p * len(value))(*(name.encode() for name in value)), 256)
        else:
            array = np.ascontiguousarray(value)
            self.call(write, (array if array.dtype == float else array.astype(np.int32)).ctypes)

    def numbers(self, field, shape=(), kind=np.int32):
        values = np.zeros(shape, kind)
        self.call(f"read_{field}", values.ctypes)
        return values

    def names(self, field, count):
        buffers = [ctypes.create_string_buffer(257) for _ in range(count)]
        self.call(f"read_{field}", (ctypes.c_void_p * count)(*map(ctypes.addressof, buffers)), 256)
        return [buffer.value.decode() for buffer in buffers]

    def by_determinant(self, field, shape, kind):
        values = np.zeros((self.numbers("determinant_num"), *shape), kind)
        self.call(f"read_{field}", ctypes.c_int64(0), np.array(len(values), np.int64).ctypes, values.ctypes)
        return values

    def state(self, number):
        """The calls of Quantum Package's import_trexio_determinants, each of which must succeed."""
        count = int(self.numbers("state_num"))
        words = self.by_determinant("determinant_list", (2,), np.int64)
        self.call("set_state", number)
        return count, words, self.by_determinant("determinant_coefficient", (), float)


def run(library, path, mode, calls):
    request = pickle.dumps((library, str(path), mode, calls))
    first = os.environ | {"LD_PRELOAD": str(library)}  # before Python loads an older OpenSSL than HDF5 needs
    done = subprocess.run([sys.executable, __file__], input=request, env=first, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    return pickle.loads(done.stdout)


def write(library, path, fields):
    """Adds the fields that are not None. A path that ends in / is text, and a tuple is a sparse array."""
    run(library, path, b"w", [("write", *item) for item in fields.items() if item[1] is not None])
    return path


def read(library, path, *calls):
    """Each call is the name of a method of File, and its arguments. Returns their results."""
    return run(library, path, b"r", calls)


if __name__ == "__main__":
    *opening, calls = pickle.load(sys.stdin.buffer)
    file = File(*opening)
    results = [getattr(file, name)(*arguments) for name, *arguments in calls]
    file.call("close")
    pickle.dump(results, sys.stdout.buffer)
