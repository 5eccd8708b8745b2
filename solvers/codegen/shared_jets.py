"""The higher orders of one flow for several runs at once, each in a lane of the same vectors.

The text is that of the flow's own function for order k, with vectors in place of numbers. That
function has only arithmetic and choices, so each lane gets the bits that it would get alone.
"""

import re
from collections.abc import Iterator

from ..kernel.lockstep import RUNS
from .llvm import ATTRIBUTES, SIGNATURE, UNROLLED
from .scope import Row

VECTOR, MASK = f"<{RUNS} x double>", f"<{RUNS} x i1>"
SERIES = ("%a", "%b", "%c", "%out")
"""The arguments that hold the runs' series."""

_NUMBER = re.compile(r"(?<=[ \[])(0x[0-9A-F]{16}|\d+\.\d+)\b")
_CONVERSION = re.compile(r"(%\S+) = ([su]itofp i\d+ \S+ to double)")


def shared_jet_text(term: str, row: Row, work: int, stride: int, order: int) -> str:
    """A module whose function ``jet`` fills rows 2 to `order` of the `SERIES`.

    Each run has had order 0 done alone. The `work` numbers that this left are in ``p``, where the
    runs are `stride` apart.
    """
    states, inputs = len(row.kind.states), len(row.kind.inputs)
    lines = [
        f"%rows = alloca [{(order + 1) * row.width} x {VECTOR}]",
        f"%lower = alloca [{order * work} x {VECTOR}]",
    ]
    for i in range(work):
        lines += _gather([("%p", run * stride + i) for run in range(RUNS)], "%lower", i)
    for k in range(1, order):
        for i in range(k * row.width + states * (k > 1), k * row.width + states + inputs):
            lines += _gather([(series, i) for series in SERIES], "%rows", i)
    arguments = "double %t, ptr %p, ptr %rows, ptr %rows, ptr %p, ptr %p, ptr %lower"
    for k in range(1, order):
        lines.append(f"call void @term({arguments}, i64 {k})")
        for i in range(0, states, RUNS):
            lines += _scatter((k + 1) * row.width + i, min(RUNS, states - i))
    return "\n".join(
        [
            f"declare {VECTOR} @llvm.fmuladd.v{RUNS}f64({VECTOR}, {VECTOR}, {VECTOR})",
            f"define internal void @term({SIGNATURE}) alwaysinline nounwind {{",
            *_widened(term),
            f"}}\ndefine void @jet({SIGNATURE}) {ATTRIBUTES} {{",
            *lines,
            "ret void\n}",
            UNROLLED,
        ]
    )


def _widened(body: str) -> Iterator[str]:
    """Comparisons of numbers differ from lane to lane; those of orders do not."""
    masks = set(re.findall(r"(%\S+) = fcmp", body))
    for line in body.split("\n"):
        line = re.sub(r"i1 (%[\w.]+)", lambda m: f"{MASK} {m[1]}" if m[1] in masks else m[0], line)
        if found := _CONVERSION.fullmatch(line):
            name, conversion = found.groups()
            yield f"{name}.number = {conversion}"
            yield from _vector(name, [f"{name}.number"] * RUNS)
        else:
            line = line.replace("double", VECTOR).replace(".f64", f".v{RUNS}f64")
            yield _NUMBER.sub(lambda m: f"<{', '.join([f'double {m[0]}'] * RUNS)}>", line)


def _vector(name: str, numbers: list[str]) -> Iterator[str]:
    names = ["poison", *(f"{name}.part{lane}" for lane in range(1, RUNS)), name]
    for i, number in enumerate(numbers):
        yield f"{names[i + 1]} = insertelement {VECTOR} {names[i]}, double {number}, i64 {i}"


def _gather(places: list[tuple[str, int]], array: str, index: int) -> Iterator[str]:
    """Copy a number of each run to a vector of `array`."""
    name = f"{array}.{index}"
    for lane, (source, column) in enumerate(places):
        yield f"{name}.from{lane} = getelementptr double, ptr {source}, i64 {column}"
        yield f"{name}.lane{lane} = load double, ptr {name}.from{lane}"
    yield from _vector(name, [f"{name}.lane{lane}" for lane in range(RUNS)])
    yield f"{name}.to = getelementptr {VECTOR}, ptr {array}, i64 {index}"
    yield f"store {VECTOR} {name}, ptr {name}.to"


def _scatter(first: int, count: int) -> Iterator[str]:
    """Copy some neighbouring columns to the runs' own series, with one store for each run."""
    name, own = f"%new.{first}", f"<{count} x double>"
    for i in range(count):
        yield f"{name}.from{i} = getelementptr {VECTOR}, ptr %rows, i64 {first + i}"
        yield f"{name}.column{i} = load {VECTOR}, ptr {name}.from{i}"
    for lane, series in enumerate(SERIES):
        so_far = "poison"
        for i in range(count):
            number = f"{name}.{lane}.{i}"
            yield f"{number} = extractelement {VECTOR} {name}.column{i}, i64 {lane}"
            yield f"{number}.in = insertelement {own} {so_far}, double {number}, i64 {i}"
            so_far = f"{number}.in"
        yield f"{name}.to{lane} = getelementptr double, ptr {series}, i64 {first}"
        yield f"store {own} {so_far}, ptr {name}.to{lane}, align 8"
