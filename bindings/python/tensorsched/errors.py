"""The exceptions. Each is an `Error`, and also the built-in kind that fits it."""

import re
from typing import NoReturn


class Error(Exception):
    """Any failure that tensorsched itself reports."""


class InvalidError(Error, ValueError):
    """A wrong argument, model or formula."""


class TensorError(InvalidError, TypeError):
    """A tensor of the wrong type, shape, strides or device."""


class UnsupportedError(Error, NotImplementedError):
    """Something valid that is beyond this version or this machine."""


class LimitError(Error, ValueError):
    """Something past a stated limit of size or nesting."""


class OutOfMemoryError(Error, MemoryError):
    """The library could not get memory or threads."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class FormatError(Error, ValueError):
    """A damaged file, or one of another kind or a newer version."""


class HelperError(Error, RuntimeError):
    """The compiler, a runner or a cluster is missing or has failed."""


class CallbackError(Error, RuntimeError):
    """A strategy or a measurer broke its contract. What one raises comes back as it is."""


class InternalError(Error, RuntimeError):
    """A fault in tensorsched."""


class DeviceError(Error, RuntimeError):
    """A GPU or its driver failed."""


_BY_STATUS: dict[int, type[Error]] = {
    1: InvalidError,
    2: UnsupportedError,
    3: LimitError,
    4: OutOfMemoryError,
    5: FileError,
    6: FormatError,
    7: HelperError,
    8: CallbackError,
    9: InternalError,
    10: DeviceError,
}
# The library's advice names the command's flags.
_KEYWORDS = {
    r"(?<=give it a size with )--dim .*": "dims={NAME: SIZE}",
    r"(?<=leave out that )--dim$": "entry of dims",
    r"--trials 0 \(TS_NO_TRIALS\)": "trials=0",
    r"--(bf16|tf32) \(TS_\w+\)": r"\1=True",
}


def _raise_status(status: int, message: bytes) -> NoReturn:
    """The extension calls this with each ts_error."""
    text = message.decode(errors="backslashreplace")
    for flag, keyword in _KEYWORDS.items():
        text = re.sub(flag, keyword, text)
    raise _BY_STATUS[status](text)
