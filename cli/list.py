"""``stickslip list``."""

from ..experiments import catalogue
from .options import Json, print_json, print_table


def command(json: Json = False) -> None:
    """List the built-in scenarios and presets."""
    listing = {
        heading: {name: catalogue.description(path) for name, path in files.items()}
        for heading, files in (("scenarios", catalogue.entries()), ("presets", catalogue.presets()))
    }
    if json:
        print_json(listing)
        return
    for heading, descriptions in listing.items():
        print_table([heading.capitalize(), "What it is"], descriptions.items())
        print()
    print("Try: stickslip run NAME, or stickslip new NAME for a copy to edit.")
