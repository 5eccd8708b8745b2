"""A sensitivity study as plain data."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import xarray as xr

_COMMONEST = 20


def summary(study: "xr.DataTree") -> dict[str, Any]:
    """The dict that ``stickslip sensitivity --json`` prints; NaN stands for no value."""
    root = study.to_dataset()
    result = {"method": study.attrs["method"], **{str(name): _nested(root[name]) for name in root}}
    if "events" in study.children:
        result["events"] = _events(study["events"].to_dataset())
    if "runs" in study.children:
        result["runs"] = study["runs"].sizes["run"]
        result |= {key: study.attrs[key] for key in ("samples_used", "confidence")}
    if "sequences" in study.children:
        chances, sequences = (study[name].to_dataset() for name in ("chances", "sequences"))
        result["chances"] = dict(zip(_labels(chances["verdict"]), _records(chances), strict=True))
        result["sequences"] = _records(sequences.head(sequence=_COMMONEST))
    return result


def _events(events: "xr.Dataset") -> list[dict[str, Any]]:
    names = _labels(events["parameter"])
    return [
        {
            "t": event["time"],
            "name": event["name"],
            "bodies": [body for body in event["bodies"] if body],
            "gradient": dict(zip(names, event["gradient"], strict=True)),
        }
        for event in _records(events)
    ]


def _records(table: "xr.Dataset") -> list[dict[str, Any]]:
    columns = (table[name].to_numpy().tolist() for name in table)
    return [dict(zip(map(str, table), row, strict=True)) for row in zip(*columns, strict=True)]


def _nested(array: "xr.DataArray") -> Any:
    def nest(values: Any, axes: list[Iterable[str]]) -> Any:
        if not axes:
            return values
        return {key: nest(inner, axes[1:]) for key, inner in zip(axes[0], values, strict=True)}

    return nest(array.to_numpy().tolist(), [_labels(array[dim]) for dim in array.dims])


def _labels(coordinate: "xr.DataArray") -> list[str]:
    return [str(label) for label in coordinate.to_numpy().tolist()]
