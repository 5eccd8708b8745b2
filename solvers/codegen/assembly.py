"""Graphs as LLVM functions.

Every function has one signature, so that the kernel can call any model through pointers::

    void f(double t, double *p, double *a, double *b, double *c, double *out, double *work, int k)

`p` holds the parameters, `a` and `b` the series of two bodies, `c` whatever else the function
needs, and `k` is the order of a Taylor coefficient. All reads come before all writes.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from .graph import FUNCTIONS, Node, Place, ordered

SIGNATURE = "double %t, ptr %p, ptr %a, ptr %b, ptr %c, ptr %out, ptr %work, i64 %k"
ARITHMETIC = {"add": "fadd", "mul": "fmul", "div": "fdiv"}
COMPARISONS = {"lt": "olt", "le": "ole", "eq": "oeq"}
CALLS = {name: name for name in FUNCTIONS | {"pow"}} | {
    name: f"llvm.{name}.f64" for name in ("sqrt", "fabs", "floor")
}
HISTORY = ("plain", "ramp")


@dataclass(frozen=True)
class Store:
    """Write `value` to a place, in the row of order k if it has a stride; or add it there."""

    place: Place
    value: Node
    adds: bool = False


class Module:
    """Collects functions, keeping equal ones once."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def function(self, stores: Sequence[Store], work_stride: int = 0) -> str:
        """Add a function and return its name."""
        return self._names.setdefault(_Writer(work_stride).body(stores), f"f{len(self._names)}")

    def take_text(self) -> str:
        """The functions added since the last call."""
        declarations = [
            f"declare double @{callee}({'double, double' if op in ('pow', 'atan2') else 'double'})"
            " nounwind willreturn memory(none)"
            for op, callee in sorted(CALLS.items())
        ]
        functions = [
            f"define void @{name}({SIGNATURE}) nounwind {{\n{body}\n}}"
            for body, name in self._names.items()
        ]
        self._names = {}
        return "\n".join([*declarations, *functions])


class _Writer:
    def __init__(self, work_stride: int) -> None:
        self._work_stride = work_stride
        self._lines = ["entry:"]
        self._values: dict[Node, str] = {}

    def body(self, stores: Sequence[Store]) -> str:
        nodes = list(ordered(store.value for store in stores))
        if sums := [node for node in nodes if node.op in HISTORY]:
            self._convolve(sums)
        for node in nodes:
            if node not in self._values:
                self._values[node] = self._compute(node)
        for store in stores:
            value, address = self._values[store.value], self._address(store.place, "%k")
            if store.adds:
                value = self._let(
                    f"fadd double {self._let(f'load double, ptr {address}')}, {value}"
                )
            self._lines.append(f"store double {value}, ptr {address}")
        return "\n".join([*self._lines, "ret void"])

    def _let(self, instruction: str) -> str:
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def _address(self, place: Place, row: str | None) -> str:
        base = f"%{place.array}"
        if row and place.stride:
            base = self._let(f"getelementptr [{place.stride} x double], ptr {base}, i64 {row}")
        return self._let(f"getelementptr double, ptr {base}, i64 {place.index}")

    def _read(self, place: Place, row: str | None = None) -> str:
        return self._let(f"load double, ptr {self._address(place, row)}")

    def _truth(self, comparison: str) -> str:
        return self._let(f"uitofp i1 {self._let(comparison)} to double")

    def _compute(self, node: Node) -> str:
        args = [self._values[arg] for arg in node.args]
        match node.op:
            case "const":
                return "0x" + struct.pack(">d", node.data).hex().upper()
            case "time":
                return "%t"
            case "time_term":
                return self._truth("icmp eq i64 %k, 1")
            case "load":
                return self._read(node.data)
            case "load_term":
                return self._read(node.data, "%k")
            case "neg":
                return self._let(f"fneg double {args[0]}")
            case "select":
                condition = self._let(f"fcmp one double {args[0]}, 0.0")
                return self._let(f"select i1 {condition}, double {args[1]}, double {args[2]}")
            case op if op in ARITHMETIC:
                return self._let(f"{ARITHMETIC[op]} double {args[0]}, {args[1]}")
            case op if op in COMPARISONS:
                return self._truth(f"fcmp {COMPARISONS[op]} double {args[0]}, {args[1]}")
        arguments = ", ".join(f"double {arg}" for arg in args)
        return self._let(f"call double @{CALLS[node.op]}({arguments})")

    def _convolve(self, sums: list[Node]) -> None:
        """One loop over 0 < j < k that forms every sum; they are independent, so they overlap."""
        lines = self._lines
        lines += ["%any = icmp sgt i64 %k, 1", "br i1 %any, label %loop, label %done", "loop:"]
        lines.append("%j = phi i64 [1, %entry], [%j.next, %loop]")
        lines += [f"%s{i} = phi double [0.0, %entry], [%n{i}, %loop]" for i in range(len(sums))]
        lines += ["%rest = sub i64 %k, %j", "%weight = sitofp i64 %j to double"]
        for i, node in enumerate(sums):
            first, second = (Place("work", column, self._work_stride) for column in node.data)
            factor = self._read(first, "%j")
            if node.op == "ramp":
                factor = self._let(f"fmul double {factor}, %weight")
            product = self._let(f"fmul double {factor}, {self._read(second, '%rest')}")
            lines.append(f"%n{i} = fadd double %s{i}, {product}")
        lines += ["%j.next = add i64 %j, 1", "%more = icmp slt i64 %j.next, %k"]
        lines += ["br i1 %more, label %loop, label %done", "done:"]
        for i, node in enumerate(sums):
            self._values[node] = self._let(f"phi double [0.0, %entry], [%n{i}, %loop]")
        inverse = self._let(f"fdiv double 1.0, {self._let('sitofp i64 %k to double')}")
        for node in sums:
            if node.op == "ramp":
                self._values[node] = self._let(f"fmul double {self._values[node]}, {inverse}")
