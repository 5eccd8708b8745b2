"""The variables in which a function could remember something from one call to the next."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from numbers import Number
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from sympy import Dummy

from .substitutes import BUILTINS, substitute
from .values import Traced

LARGEST = 1000
"""A container with more entries is taken for data, and is not watched."""

_LIBRARIES = {__name__.partition(".")[0], "numpy", "scipy", "sympy", "mpmath", "pandas"}

Contents = Mapping[Any, Any]
Snapshot = list[Contents]


def is_users(module: Any) -> bool:
    """Whether the module of that name is neither Python's nor a numerical library."""
    package = str(module).partition(".")[0]
    return package not in _LIBRARIES and package not in sys.stdlib_module_names


class _Store(NamedTuple):
    """A dict, a list, an array or some attributes, read and written as a whole."""

    read: Callable[[], Contents]
    write: Callable[[Contents], None]
    kind: type = object


class Memory:
    """The variables that some functions and their arguments can reach. On exit they are restored.

    Attributes
    ----------
    start
        The contents that each call begins with; at first, those that were found.
    reached
        Contents that calls have left behind, each with a value that no earlier one has. They
        are generalised, so that counters and logs soon bring nothing new.
    """

    def __init__(self, *roots: Any) -> None:
        self._stores = list(_stores(roots, (), set()))
        self._found = self.start = self._snapshot()
        self._seen = _marks(self._found)
        self.reached: list[Snapshot] = []

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, *_: Any) -> None:
        self._restore(self._found)

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call a function with the contents `start`, and note what it leaves behind."""
        self._restore(self.start)
        try:
            return function(*args)
        finally:
            after = [*map(_much_later, self._stores, self._found, self.start, self._snapshot())]
            if not (marks := _marks(after)) <= self._seen:
                self._seen |= marks
                self.reached.append(after)

    def _snapshot(self) -> Snapshot:
        return [store.read() for store in self._stores]

    def _restore(self, snapshot: Snapshot) -> None:
        for store, contents in zip(self._stores, snapshot, strict=True):
            now = store.read()
            if now.keys() != contents.keys() or any(now[k] is not contents[k] for k in now):
                store.write(contents)


def _much_later(store: _Store, found: Contents, before: Contents, after: Contents) -> Contents:
    """What many more calls may leave: a log is long, and a number that keeps changing is any."""
    if store.kind in (list, deque) and len(after) > len(before):
        return {index: after[min(index, len(after) - 1)] for index in range(LARGEST)}

    def is_counter(key: Any) -> bool:
        values = [own.get(key) for own in (found, before, after)]
        return all(isinstance(value, int | float) for value in values) and len(set(values)) == 3

    if store.kind is np.ndarray:  # it can hold only numbers
        return after
    return {key: Traced(Dummy(real=True)) if is_counter(key) else after[key] for key in after}


def _marks(snapshot: Snapshot) -> set[Any]:
    """The size of each store, and the value of each variable. Traced numbers are all alike."""

    def mark(value: Any) -> str:
        is_plain = isinstance(value, Number | np.generic | str | Enum | tuple)
        return repr(value) if is_plain else str(getattr(value, "__qualname__", type(value)))

    return {
        (index, *entry)
        for index, contents in enumerate(snapshot)
        for entry in [(len(contents),), *((key, mark(own)) for key, own in contents.items())]
    }


def _stores(values: Iterable[Any], names: tuple[str, ...], seen: set[Any]) -> Iterator[_Store]:
    """The stores in `values` and in all that they hold. Of a module, only the `names` count."""
    for value in values:
        key = id(value), names if isinstance(value, ModuleType) else ()
        if key in seen:
            continue
        seen.add(key)
        own = _names(value.__code__) if isinstance(value, FunctionType) else names
        stores, parts = _opened(value, own)
        yield from stores
        held = [item for store in stores for item in store.read().values()]
        yield from _stores([*parts, *(v for v in held if not isinstance(v, Number))], own, seen)


def _opened(value: Any, names: tuple[str, ...]) -> tuple[list[_Store], list[Any]]:
    """The stores that a value has itself, and its parts that cannot be replaced."""
    if isinstance(value, MethodType):
        return [], [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [], [value.func, *value.args, value.keywords]
    if isinstance(value, FunctionType) and is_users(value.__module__):
        parts = [*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__, vars(value)]
        return [_globals(value.__globals__, names)], parts
    if isinstance(value, ModuleType):
        return [_globals(vars(value), names)] if _is_script(value.__name__) else [], []
    if isinstance(value, CellType):
        cell = _attributes(value, lambda: ["cell_contents"])
        return [] if any(map(_is_replaced, cell.read().values())) else [cell], []
    if isinstance(value, np.ndarray):
        array = _Store(lambda: dict(enumerate(value.flat)), partial(_fill, value), np.ndarray)
        return [array] if value.flags.writeable and value.size <= LARGEST else [], []
    if isinstance(value, dict | list | deque | set | tuple) and len(value) <= LARGEST:
        return ([], [*value]) if isinstance(value, tuple) else ([_container(value)], [])
    if isinstance(value, type) and _is_script(value.__module__) and not issubclass(value, Enum):
        own = [name for name in vars(value) if name == "__call__" or name[:2] != "__"]
        return [_attributes(value, lambda: own)], [*value.__bases__]
    if isinstance(value, SimpleNamespace) or _is_script(type(value).__module__):
        slots = getattr(value, "__slots__", ())
        return [_attributes(value, lambda: [*getattr(value, "__dict__", ()), *slots])], [
            type(value)
        ]
    return [], []


def _is_script(module: str) -> bool:
    """The insides of installed packages, such as a progress bar's, are left alone."""
    file = getattr(sys.modules.get(module), "__file__", "")
    return is_users(module) and "-packages" not in str(file)


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (own for own in code.co_consts if isinstance(own, CodeType))
    return sum(map(_names, inner), code.co_names)


def _container(value: Any) -> _Store:
    def read() -> Contents:
        return dict(value) if isinstance(value, dict) else dict(enumerate(value))

    def write(contents: Contents) -> None:
        value.clear()
        add = value.extend if isinstance(value, list | deque) else value.update
        add(contents if isinstance(value, dict) else contents.values())

    return _Store(read, write, type(value))


def _fill(array: Any, contents: Contents) -> None:
    for index, value in contents.items():
        array.flat[index] = value


def _is_replaced(value: Any) -> bool:
    """Whether tracing puts a substitute in its place, which must stay there."""
    return substitute(value) is not value


def _globals(namespace: dict[str, Any], names: Iterable[str]) -> _Store:
    watched = {name for name in names if not _is_replaced(namespace.get(name))} - BUILTINS.keys()

    def write(contents: Contents) -> None:
        for name in watched - contents.keys():
            namespace.pop(name, None)
        namespace.update(contents)

    return _Store(lambda: {name: namespace[name] for name in watched & namespace.keys()}, write)


def _attributes(owner: Any, names: Callable[[], Iterable[str]]) -> _Store:
    def read() -> Contents:
        contents = {}
        for name in names():
            with suppress(AttributeError, KeyError, ValueError):  # it has no value yet
                contents[name] = vars(owner)[name] if is_class else getattr(owner, name)
        return contents

    def write(contents: Contents) -> None:
        now = read()
        for name in now.keys() - contents.keys():
            base.__delattr__(owner, name)
        for name, value in contents.items():
            if name not in now or now[name] is not value:
                base.__setattr__(owner, name, value)

    is_class = isinstance(owner, type)
    base: Any = type if is_class else object  # past the guard of a frozen dataclass
    return _Store(read, write)
