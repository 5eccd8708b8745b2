"""What reaches the terminal is text: a name in a file cannot send it commands."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from ..core.errors import StickslipWarning

_CONTROLS = [code for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\t\n\r"]
_SPELT_OUT = {code: f"\\x{code:02x}" for code in _CONTROLS}


class _Plain:
    """A stream that spells out control characters."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(str.translate(text, _SPELT_OUT))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def plain_output() -> Iterator[None]:
    """Print no escape codes, and each of our own warnings as one line."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, StickslipWarning):
            print(f"Warning: {message}", file=sys.stderr)
        else:
            usual(message, category, *place, **more)

    out, err = (cast(TextIO, _Plain(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err), warnings.catch_warnings():
        warnings.showwarning = show
        yield
