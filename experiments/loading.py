"""From a scenario file, or a name in the catalogue, to a `Scenario`."""

import os
import tomllib
from collections.abc import Mapping, Set
from dataclasses import fields, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, field_validator

from ..core.errors import ScenarioError, blame, suggestion
from ..core.expressions import calling
from ..core.scenario import Scenario
from ..core.settings import Settings
from ..core.tables import COMMON_KEYS, Number, Table, brief, unknown_key, validate
from ..core.units import unit_of
from ..storage.record import public_name, record_of, settings_of
from . import catalogue

MAX_FILE_BYTES = 4_000_000

READERS: Mapping[str, str] = {
    "car": "car",
    "carom": "carom",
    "network": "network",
    "particles": "particles",
    "rigid": "rigid",
}
"""For each value of ``model``, the module under models/ that has its ``read(tables)``."""

_HDF5_SIGNATURE = b"\x89HDF"

_SOLVER_KEYS = ("name", *(field.name for field in fields(Settings) if field.name != "solver"))


class _Common(Table):
    """The keys of every scenario; the others belong to its model."""

    model_config = ConfigDict(extra="allow")

    model: str | None = None
    t_start: Number | None = None
    t_end: Number | None = None
    preset: str | None = None
    solver: dict[str, Any] = {}  # noqa: RUF012
    parameters: dict[str, Any] = {}  # noqa: RUF012
    curves: dict[str, Any] = {}  # noqa: RUF012

    @field_validator("solver", mode="before")
    @classmethod
    def _refuse_name_alone(cls, solver: Any) -> Any:
        if isinstance(solver, str):
            raise ValueError(f"this is a table; set solver.name to {brief(solver)}.")
        return solver


def load(
    source: str | os.PathLike[str] | Mapping[str, Any], changes: Mapping[str, Any] | None = None
) -> Scenario:
    """Read a scenario.

    Parameters
    ----------
    source
        A TOML file, a name from the catalogue, or a dict of the tables that a file would hold.
    changes
        What ``--set`` takes: parameters and initial states (``white.vx``), or any key of the
        file by its dotted path (``t_end``, ``laws.cushion``, ``solver.events``).

    Raises
    ------
    ScenarioError
        With the file, the key and the cure.
    """
    if isinstance(source, Mapping):
        return from_tables(_as_toml(source, "scenario"), changes=changes)
    if not isinstance(source, str | os.PathLike):
        raise ScenarioError(f"{brief(source)} is no scenario; give a file, a name or a dict.")
    path, label = _find(source, Path(), catalogue.entries(), "scenario")
    with blame(label):
        tables = _read_toml(path)
    scenario = from_tables(tables, label, folder=path.parent, changes=changes)
    return replace(scenario, name=public_name(label))


def _as_toml(value: Any, place: str) -> Any:
    """A copy in the types that a file has, so that a stored result can be repeated from it."""
    if isinstance(value, Mapping):
        given = {str(key): item for key, item in value.items() if item is not None}
        return {key: _as_toml(item, f"{place}.{key}") for key, item in given.items()}
    if isinstance(value, list | tuple | range):
        return [_as_toml(item, place) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    is_time = getattr(getattr(value, "dtype", None), "kind", "") in ("m", "M")
    if hasattr(type(value), "tolist") and not (is_time or unit_of(value)):
        return _as_toml(value.tolist(), place)
    if isinstance(value, str | int | float):
        return value
    raise ScenarioError(
        f"{place} is {brief(value)}; give what a file can hold: numbers, text, lists and dicts."
    )


def from_tables(
    tables: Mapping[str, Any],
    name: str = "scenario",
    *,
    folder: Path = Path(),
    changes: Mapping[str, Any] | None = None,
) -> Scenario:
    """Like `load`, from a file's tables. Files that they name are looked for in `folder`."""
    changes, presets = dict(changes or {}), folder
    with blame(name):
        if "preset" in changes:
            tables, presets = {**tables, "preset": changes.pop("preset")}, Path()
        for key in changes:  # like a preset, a file that a command names is not beside the scenario
            if key.startswith("curves.") and key.endswith(".file"):
                changes[key] = os.path.abspath(os.path.expanduser(str(changes[key])))
        span: dict[str, Any] = {
            key: changes.pop(key) for key in ("t_start", "t_end") if key in changes
        }
        own = {**tables, **{k: t if t is None else _as_toml(t, k) for k, t in span.items()}}
        tables = _with_preset(own, presets)
        spare = _spare_parameters(own, tables)
        scenario = _build(tables, name, spare, folder)
        values = {k: v for k, v in changes.items() if not _is_table_key(k, scenario, tables)}
        if len(values) < len(changes):
            for key in [key for key in changes if key not in values]:
                tables = _merged(tables, _nested(key, changes[key]))
            scenario = _build(tables, name, spare, folder)
        return scenario.with_values(values) if values else scenario


def stored_scenario(attrs: Mapping[str, Any], given: Scenario | None = None) -> Scenario:
    """The scenario of a stored result. A model that was written in Python must be `given`."""
    record, settings = record_of(attrs), settings_of(attrs)
    if given is None:
        if record.source is None:
            raise ScenarioError(
                f"it needs the model {record.model!r}, which was written in Python; build its "
                "scenario, and give that as scenario= to rerun or resume."
            )
        curves = validate(_Common, record.source).curves.values()
        if "preset" in record.source or any("file" in curve for curve in curves):
            raise ScenarioError("its scenario names another file; use the result as it was stored.")
        given = from_tables(record.source, record.name)
    if given.settings.name == settings.name:
        settings = replace(settings, solver=given.settings.solver)
    # A default may have changed since, so parameters are taken as they were resolved.
    moved = {k: v for k, v in record.parameters.items() if given.parameters.get(k) != v}
    kept = {k: v for k, v in given.values.items() if k in given.declared}
    return replace(
        given,
        values={**kept, **moved, **record.values},
        t_start=record.t_start,
        t_end=record.t_end,
        settings=settings,
    )


def _is_table_key(key: str, scenario: Scenario, tables: Mapping[str, Any]) -> bool:
    if key in scenario.declared or key in scenario.state_keys:
        return False
    top = key.partition(".")[0]
    optional = getattr(_reader(tables["model"]), "KEYS", ()) if "model" in tables else ()
    return top in (*tables, *COMMON_KEYS, *optional, "laws")


def _nested(dotted: str, value: Any) -> Any:
    for key in reversed(dotted.split(".")):
        value = {key: value}
    return value


def _build(tables: Mapping[str, Any], name: str, spare: Set[str], folder: Path) -> Scenario:
    """The scenario, whose `source` lists the numbers of its curves and so needs no other file."""
    if not (given := validate(_Common, tables).curves):
        return _modelled(tables, name, spare)
    from .curves import read_curves

    curves = read_curves(given, folder)
    listed = {key: curve.as_table() for key, curve in curves.items()}
    with calling(curves):
        return replace(_modelled({**tables, "curves": listed}, name, spare), curves=curves)


def _modelled(tables: Mapping[str, Any], name: str, spare: Set[str]) -> Scenario:
    """The scenario, less those of the `spare` parameters that it has no use for."""
    common = validate(_Common, tables)
    own = dict(common.model_extra or {})
    if common.model is None:
        if own.keys() & {"lagrangian", "coordinates", "contacts", "constraints"}:
            from ..models.mechanics.file import read
        elif own.keys() & {"initial", "modes"}:
            from ..models.equations.file import read
        else:
            raise ScenarioError(
                f'there is no model; start the file with model = "NAME" ({", ".join(READERS)}), '
                "or give a lagrangian, or equations under [initial] and [modes]."
            )
        scenario = read(own, common.parameters, common.t_start or 0.0, common.t_end)
        values = {}
    else:
        scenario = _reader(common.model).read(own)
        unused = spare - scenario.declared.keys()
        used = {key: value for key, value in common.parameters.items() if key not in unused}
        values = _values(scenario, used)
        tables = {**tables, "parameters": used} if unused else tables
    return replace(
        scenario,
        values={**scenario.values, **values},
        t_start=scenario.t_start if common.t_start is None else common.t_start,
        t_end=scenario.t_end if common.t_end is None else common.t_end,
        settings=_settings(scenario.settings, common.solver),
        name=name,
        source=tables,
    )


def _reader(model: str) -> Any:
    if model not in READERS:
        hint = _built_in_as(model) or suggestion(model, READERS)
        raise ScenarioError(f"model cannot be {brief(model)}. {hint}")
    return import_module(f"..models.{READERS[model]}", __package__)


def _built_in_as(name: str) -> str:
    """How to use a built-in name, for when a scenario, a preset and a model are confused."""
    if name in READERS:
        return f'It is a model: write model = "{name}" in a file, or see stickslip list.'
    if name in catalogue.presets():
        return f'It is a preset: write model = "carom" and preset = "{name}" in a file.'
    if name in catalogue.entries():
        return f"It is a whole scenario: copy it with stickslip new {name}."
    return ""


def _values(scenario: Scenario, parameters: Mapping[str, Any]) -> dict[str, float]:
    for key, value in parameters.items():
        if key not in scenario.declared and key not in scenario.state_keys:
            what = f"a parameter of {scenario.model.name}"
            raise ScenarioError(unknown_key("parameters", key, scenario.declared, what))
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ScenarioError(f"parameters.{key} is {brief(value)}; give a number.")
        with blame("parameters", joint="."):
            scenario.checked(key, value)
    return {key: float(value) for key, value in parameters.items()}


def _settings(base: Settings, table: Mapping[str, Any]) -> Settings:
    for key in table:
        if key not in _SOLVER_KEYS:
            raise ScenarioError(unknown_key("solver", key, _SOLVER_KEYS, "a setting"))
    if not isinstance(table.get("name", ""), str):
        raise ScenarioError(f"solver.name is {brief(table['name'])}; give a name in quotes.")
    changes = {"solver" if key == "name" else key: value for key, value in table.items()}
    for key in ("max_steps", "max_events", "samples"):  # TOML reads 1e6 as a decimal
        if isinstance(count := changes.get(key), float) and count.is_integer():
            changes[key] = int(count)
    return base.updated(**changes)


def _with_preset(tables: Mapping[str, Any], folder: Path) -> Mapping[str, Any]:
    name = validate(_Common, tables).preset
    if name is None:
        return tables
    path, label = _find(name, folder, catalogue.presets(), "preset")
    with blame(f"preset {label}"):
        if not (preset := _read_toml(path)):
            raise ScenarioError("the file is empty; give it [laws] or [parameters].")
        for key in preset.keys() - {"model", "laws", "parameters"}:
            raise ScenarioError(f"{key} has no place in a preset; keep to laws and parameters.")
        if (model := preset.pop("model", tables.get("model"))) != tables.get("model"):
            raise ScenarioError(f"it is for the model {model}; choose another preset.")
    return _merged(preset, {key: value for key, value in tables.items() if key != "preset"})


def _spare_parameters(own: Mapping[str, Any], with_preset: Mapping[str, Any]) -> set[str]:
    """Those that only the preset gives, and that the model has only under some laws or tables."""
    if "model" not in own:
        return set()
    optional = getattr(_reader(own["model"]), "OPTIONAL_PARAMETERS", ())
    given = validate(_Common, with_preset).parameters.keys() - own.get("parameters", {}).keys()
    return {parameter.name for parameter in optional if parameter.name in given}


def _merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both else value
    return merged


def _find(
    source: str | os.PathLike[str], folder: Path, built_in: Mapping[str, Path], what: str
) -> tuple[Path, str]:
    """The file that `source` names, and its name for messages. A user's own file comes first."""
    name = os.fspath(source)
    path = folder / os.path.expanduser(name)
    if name in built_in and not os.path.isfile(path):
        return built_in[name], name
    if not os.path.exists(path):
        nearby = [str(Path(name).with_name(p.name)) for p in path.parent.glob("*.toml") if name]
        hint = _built_in_as(name) or suggestion(name, [*built_in, *nearby])
        if hint.endswith("..."):
            hint = "Check the path, or choose a name from stickslip list."
        raise ScenarioError(f"{name}: there is no such file or built-in {what}. {hint}")
    return path, name


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise ScenarioError(f"the file is over {MAX_FILE_BYTES:,} bytes; is it a scenario?")
        return tomllib.loads(text)
    except OSError as error:
        raise ScenarioError(f"cannot be read ({error.strerror}); give a TOML file.") from None
    except UnicodeDecodeError as error:
        if error.object.startswith(_HDF5_SIGNATURE):
            raise ScenarioError(
                "this is a stored result; give its scenario, a TOML file or a built-in name."
            ) from None
        raise ScenarioError("this is not UTF-8 text; give a TOML file saved as UTF-8.") from None
    except RecursionError:
        raise ScenarioError("its tables or lists are nested too deeply; flatten them.") from None
    except ValueError as error:
        raise ScenarioError(
            f'this is not valid TOML: {error}. Write numbers as 0.5, text and expressions as "a*b" '
            "in straight quotes, spaces as plain ones (not no-break), and each key once."
        ) from None
