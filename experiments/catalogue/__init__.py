"""The scenarios that come with stickslip: one TOML file each, described by its first comment."""

from pathlib import Path


def entries() -> dict[str, Path]:
    """The file of each scenario, by name."""
    return _files(Path(__file__).parent)


def presets() -> dict[str, Path]:
    """The file of each preset, by name."""
    return _files(Path(__file__).parent.with_name("presets"))


def description(path: Path) -> str:
    """The first comment line of a file."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return next((line.lstrip("# ") for line in lines if line.startswith("#")), "")


def _files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}
