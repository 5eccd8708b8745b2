"""Graphs as LLVM functions.

Every function has one signature, so that the kernel can call any model through pointers::

    void f(double t, double *p, double *a, double *b, double *c, double *out, double *work, int k)

`p` holds the parameters, `a` and `b` the series of two bodies, `c` whatever else the function
needs, and `k` is the order of a Taylor coefficient. All reads come before all writes.
Derivatives are written once, in a loop over their directions, so more of them cost no more code.

Optimising changes no bit of a result: there is no fast math, and LLVM may not exchange the C
library's functions for others, as it would ``pow(2, x)`` for ``exp2(x)``.
"""

import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from llvmlite.binding import add_symbol

from ...core.curve import CONSTANT, FROM, Samples
from .graph import FUNCTIONS, Node, Place, ordered

SIGNATURE = "double %t, ptr %p, ptr %a, ptr %b, ptr %c, ptr %out, ptr %work, i64 %k"
ATTRIBUTES = 'nounwind "tune-cpu"="generic"'
"""Tuning for some processors doubles the time of compiling long functions, and gains nothing."""

ARITHMETIC = {"add": "fadd", "mul": "fmul", "div": "fdiv"}
COMPARISONS = {"lt": "olt", "le": "ole", "eq": "oeq"}
CALLS = {name: name for name in FUNCTIONS | {"pow"}} | {
    name: f"llvm.{name}.f64" for name in ("sqrt", "fabs", "floor")
}
HISTORY = ("plain", "ramp")

SUMS_IN_A_LOOP = 12
"""So many stay in the 16 registers of x86-64, beside their factors."""

LONGEST_UNROLLED = 1000
"""Lines of one order. The jet of a longer flow would not fit the processor's cache of code."""

UNROLLED = '!0 = distinct !{!0, !1}\n!1 = !{!"llvm.loop.unroll.full"}'
"""Makes LLVM unroll every loop of a module."""

BLOCK = 200
"""Lines of a basic block. Unoptimised, compiling one takes time by the square of its length."""

CURVE_ROW = f"[{CONSTANT + 4} x double]"
BISECTION = f"""
define internal double @interval(ptr %table, i64 %rows, double %x) nounwind {{
entry:
  br label %halve
halve:
  %low = phi i64 [0, %entry], [%low.next, %halve]
  %high = phi i64 [%rows, %entry], [%high.next, %halve]
  %sum = add i64 %low, %high
  %middle = lshr i64 %sum, 1
  %place = getelementptr {CURVE_ROW}, ptr %table, i64 %middle, i64 {FROM}
  %knot = load double, ptr %place
  %beyond = fcmp oge double %x, %knot
  %low.next = select i1 %beyond, i64 %middle, i64 %low
  %high.next = select i1 %beyond, i64 %high, i64 %middle
  %width = sub i64 %high.next, %low.next
  %more = icmp sgt i64 %width, 1
  br i1 %more, label %halve, label %done
done:
  %row = sitofp i64 %low.next to double
  ret double %row
}}"""
"""Finds the row of a curve's table that holds at x."""

HAS_SINCOS = sys.platform == "linux"
SINE_AND_COSINE = """
declare void @sincos(double, ptr nocapture, ptr nocapture) nobuiltin nounwind willreturn argmemonly
define internal [2 x double] @sin_cos(double %x) alwaysinline nounwind {
  %both = alloca [2 x double]
  %cosine = getelementptr double, ptr %both, i64 1
  call void @sincos(double %x, ptr %both, ptr %cosine)
  %result = load [2 x double], ptr %both
  ret [2 x double] %result
}"""
"""Both for little more than the cost of one."""


@dataclass(frozen=True)
class Store:
    """Write `value` to a place, in the row of order k if it has a stride; or add it there."""

    place: Place
    value: Node
    adds: bool = False


class Module:
    """Collects functions, keeping equal ones once."""

    def __init__(self, directions: int) -> None:
        self.directions = directions
        self._names: dict[str, str] = {}
        self._curves: dict[str, Samples] = {}

    def function(self, stores: Sequence[Store], work_stride: int = 0) -> str:
        """Add a function and return its name."""
        writer = _Writer(work_stride, self.directions)
        body = writer.body(stores)
        self._curves |= {samples.key: samples for samples in writer.curves}
        return self._names.setdefault(body, f"f{len(self._names)}")

    def text(self) -> str:
        functions = [
            f"define void @{name}({SIGNATURE}) {ATTRIBUTES} {{\n{body}\n}}"
            for body, name in self._names.items()
        ]
        return "\n".join([*self._declarations(), *functions, "!0 = distinct !{!0}"])

    @property
    def bodies(self) -> dict[str, str]:
        """The text of each function, by its name."""
        return {name: body for body, name in self._names.items()}

    def unrolls(self, term: str) -> bool:
        """Whether a flow is short enough for a jet, by the name of its function for order k."""
        return not self.directions and self.bodies[term].count("\n") <= LONGEST_UNROLLED

    def jet_text(self, values: str, term: str, work: int, order: int) -> str | None:
        """A module whose function ``jet`` does all orders of a flow, unless that would be long.

        It is the flow's own two functions, copied for each order with their loops unrolled. The
        arithmetic is the same to the last bit, but the lower orders can stay in registers.
        """
        if not self.unrolls(term):
            return None
        copied = [
            f"define internal void @{name}({SIGNATURE}) alwaysinline nounwind {{\n{body}\n}}"
            for name, body in self.bodies.items()
            if name in (values, term)
        ]
        arguments = "double %t, ptr %p, ptr %a, ptr %a, ptr %c, ptr %out, ptr %lower"
        jet = [
            f"define void @jet({SIGNATURE.replace('ptr %a', 'ptr noalias %a')}) {ATTRIBUTES} {{",
            f"%lower = alloca [{order * work} x double]",
            *(f"call void @{term if k else values}({arguments}, i64 {k})" for k in range(order)),
            "ret void\n}",
        ]
        return "\n".join([*self._declarations(), *copied, *jet, UNROLLED])

    def _declarations(self) -> list[str]:
        declarations = [
            f"declare double @{callee}({'double, double' if op in ('pow', 'atan2') else 'double'})"
            f" nounwind willreturn readnone{'' if '.' in callee else ' nobuiltin'}"
            for op, callee in sorted(CALLS.items())
        ]
        for key, samples in self._curves.items():
            add_symbol(key, samples.table.ctypes.data)
            declarations.append(f"@{key} = external constant double")
        declarations.append("declare double @llvm.fmuladd.f64(double, double, double)")
        return declarations + [BISECTION] * bool(self._curves) + [SINE_AND_COSINE] * HAS_SINCOS


class _Writer:
    def __init__(self, work_stride: int, directions: int) -> None:
        self._work_stride, self._directions = work_stride, directions
        self._lines = ["entry:"]
        self._values: dict[Node, str] = {}
        self._known: dict[str, str] = {}
        self._read_before: dict[tuple[Place, str | None], str] = {}
        self._paired: set[Node] = set()
        self.curves: list[Samples] = []

    def body(self, stores: Sequence[Store]) -> str:
        nodes = list(ordered(store.value for store in stores))
        self.curves = [node.data[0] for node in nodes if node.op in ("segment", "cell")]
        if HAS_SINCOS:
            sines = {node.args[0] for node in nodes if node.op == "sin"}
            self._paired = sines & {node.args[0] for node in nodes if node.op == "cos"}
        self._compute_all([node for node in nodes if not node.directed])
        if derivatives := [store for store in stores if store.place.step]:
            self._begin_loop("direction", 0)
            self._compute_all([node for node in nodes if node.directed])
            self._store_all(derivatives)
            self._end_loop("direction", str(self._directions))
        self._store_all([store for store in stores if not store.place.step])
        return "\n".join([*self._lines, "ret void"])

    def _compute_all(self, nodes: list[Node]) -> None:
        sums = [node for node in nodes if node.op in HISTORY]
        loops = -(-len(sums) // SUMS_IN_A_LOOP)
        for i in range(loops):
            self._convolve(sums[i * len(sums) // loops : (i + 1) * len(sums) // loops])
        for node in nodes:
            if node not in self._values:
                self._values[node] = self._compute(node)

    def _store_all(self, stores: list[Store]) -> None:
        for store in stores:
            value, address = self._values[store.value], self._address(store.place, "%k")
            if store.adds:
                before = self._let(f"load double, ptr {address}")
                value = self._let(f"fadd double {before}, {value}")
            self._lines.append(f"store double {value}, ptr {address}")

    def _begin_loop(self, name: str, first: int) -> None:
        """Count ``%name`` from `first`. The loop is entered from the block ``name.before``."""
        self._lines += [
            f"br label %{name}.before\n{name}.before:",
            f"br label %{name}.loop\n{name}.loop:",
            f"%{name} = phi i64 [{first}, %{name}.before], [%{name}.next, %{name}.latch]",
        ]

    def _end_loop(self, name: str, end: str) -> None:
        self._lines += [
            f"br label %{name}.latch\n{name}.latch:",
            f"%{name}.next = add i64 %{name}, 1",
            f"%{name}.more = icmp slt i64 %{name}.next, {end}",
            f"br i1 %{name}.more, label %{name}.loop, label %{name}.done, !llvm.loop !0",
            f"{name}.done:",
        ]
        self._known.clear()
        self._read_before.clear()

    def _let(self, instruction: str) -> str:
        if not (line := len(self._lines)) % BLOCK and not instruction.startswith("phi"):
            self._lines.append(f"br label %block{line}\nblock{line}:")
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def _once(self, instruction: str) -> str:
        """Like `_let`, but an earlier result serves, unless a loop has ended since."""
        if instruction not in self._known:
            self._known[instruction] = self._let(instruction)
        return self._known[instruction]

    def _address(self, place: Place, row: str | None) -> str:
        base = f"%{place.array}"
        if row and place.stride:
            base = self._once(f"getelementptr [{place.stride} x double], ptr {base}, i64 {row}")
        if place.step:
            base = self._once(f"getelementptr [{place.step} x double], ptr {base}, i64 %direction")
        return self._let(f"getelementptr double, ptr {base}, i64 {place.index}")

    def _read(self, place: Place, row: str | None = None) -> str:
        if (value := self._read_before.get((place, row))) is None:
            value = self._read_before[place, row] = self._read_at(self._address(place, row))
        return value

    def _read_at(self, address: str) -> str:
        return self._let(f"load double, ptr {address}")

    def _truth(self, comparison: str) -> str:
        return self._let(f"uitofp i1 {self._let(comparison)} to double")

    def _compute(self, node: Node) -> str:
        args = [self._values[arg] for arg in node.args]
        match node.op:
            case op if op in ARITHMETIC:
                return self._let(f"{ARITHMETIC[op]} double {args[0]}, {args[1]}")
            case "const":
                return "0x" + struct.pack(">d", node.data).hex().upper()
            case "time":
                return "%t"
            case "time_term":
                return self._truth("icmp eq i64 %k, 1")
            case "integration":  # the factor that takes order k of a rate to order k + 1
                above = self._let(f"sitofp i64 {self._let('add i64 %k, 1')} to double")
                return self._let(f"fdiv double 1.0, {above}")
            case "load":
                return self._read(node.data)
            case "load_term":
                return self._read(node.data, "%k")
            case "segment":
                table, rows = f"@{node.data[0].key}", len(node.data[0].table)
                return self._let(
                    f"call double @interval(ptr {table}, i64 {rows}, double {args[0]})"
                )
            case "cell":
                row, (samples, column) = self._let(f"fptosi double {args[0]} to i64"), node.data
                place = f"getelementptr {CURVE_ROW}, ptr @{samples.key}, i64 {row}, i64 {column}"
                return self._read_at(self._let(place))
            case "neg":
                return self._let(f"fneg double {args[0]}")
            case "select":
                condition = self._let(f"fcmp one double {args[0]}, 0.0")
                return self._let(f"select i1 {condition}, double {args[1]}, double {args[2]}")
            case "sin" | "cos" if node.args[0] in self._paired:
                both = self._once(f"call [2 x double] @sin_cos(double {args[0]})")
                return self._let(f"extractvalue [2 x double] {both}, {int(node.op == 'cos')}")
            case op if op in COMPARISONS:
                return self._truth(f"fcmp {COMPARISONS[op]} double {args[0]}, {args[1]}")
        arguments = ", ".join(f"double {arg}" for arg in args)
        return self._let(f"call double @{CALLS[node.op]}({arguments})")

    def _convolve(self, sums: list[Node]) -> None:
        """One loop forms every sum over 0 < j < k; they are independent, so they overlap.

        It takes the terms j and k - j together, from the middle outwards. The newest coefficients
        then come last, and a square needs only half its products.
        """
        j = f"j{len(self._lines)}"
        half, rounds = (
            self._let("lshr i64 %k, 1"),
            self._let(f"ashr i64 {self._let('sub i64 %k, 1')}, 1"),
        )
        middles = self._middle_terms(sums, half, self._let(f"icmp ne i64 {half}, {rounds}"))
        self._lines += [
            f"br label %{j}.test\n{j}.test:",
            f"%{j}.any = icmp sgt i64 {rounds}, 0",
            f"br i1 %{j}.any, label %{j}.start, label %{j}.done\n{j}.start:",
        ]
        self._begin_loop(j, 0)
        so_far = [
            self._let(f"phi double [{middle}, %{j}.before], [%{j}.sum{i}, %{j}.latch]")
            for i, middle in enumerate(middles)
        ]
        low = self._let(f"sub i64 {rounds}, %{j}")
        high = self._let(f"sub i64 %k, {low}")
        for i, node in enumerate(sums):
            total, last = so_far[i], (low, high)
            if not _is_square(node):
                total, last = self._let(self._product_plus(total, node, low, high)), (high, low)
            self._lines.append(f"%{j}.sum{i} = {self._product_plus(total, node, *last)}")
        self._end_loop(j, rounds)
        totals = [
            self._let(f"phi double [{middle}, %{j}.test], [%{j}.sum{i}, %{j}.latch]")
            for i, middle in enumerate(middles)
        ]
        inverse = self._let(f"fdiv double 1.0, {self._let('sitofp i64 %k to double')}")
        for node, total in zip(sums, totals, strict=True):
            factor = inverse if node.op == "ramp" else "2.0" if _is_square(node) else None
            self._values[node] = self._let(f"fmul double {total}, {factor}") if factor else total

    def _middle_terms(self, sums: list[Node], half: str, even: str) -> list[str]:
        """The terms with j = k - j, or zeros. LLVM would make a branch of each `select`."""
        name, products = f"middle{len(self._lines)}", []
        self._lines += [
            f"br label %{name}.test\n{name}.test:",
            f"br i1 {even}, label %{name}, label %{name}.done\n{name}:",
        ]
        for node in sums:
            product = self._let(self._product_plus("0.0", node, half, half))
            products.append(
                self._let(f"fmul double {product}, 0.5") if _is_square(node) else product
            )
        self._lines += [
            f"br label %{name}.end\n{name}.end:",
            f"br label %{name}.done\n{name}.done:",
        ]
        self._known.clear()
        self._read_before.clear()
        return [self._let(f"phi double [{x}, %{name}.end], [0.0, %{name}.test]") for x in products]

    def _product_plus(self, total: str, node: Node, order: str, rest: str) -> str:
        """The instruction that adds one term of a convolution to `total`."""
        first, second = (Place(p.array, p.index, self._work_stride, p.step) for p in node.data)
        factor = self._read(first, order)
        if node.op == "ramp":
            weight = self._once(f"sitofp i64 {order} to double")
            factor = self._once(f"fmul double {factor}, {weight}")
        arguments = f"double {factor}, double {self._read(second, rest)}, double {total}"
        return f"call double @llvm.fmuladd.f64({arguments})"


def _is_square(node: Node) -> bool:
    return node.op == "plain" and node.data[0] == node.data[1]
