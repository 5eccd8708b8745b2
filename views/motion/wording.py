"""How events and contacts are told in words."""


class Wording:
    """For contacts that are named after what a body touches, such as ``floor``."""

    def event(self, name: str) -> str:
        return name.replace("_", " ")

    def contact(self, body: str, partner: str) -> str:
        return f"{body} on {partner}"

    def status(self, status: str, partner: str) -> str:
        """Of a closed contact; empty if that is not worth telling."""
        return f"{status} on {partner}"


class CarWording(Wording):
    """A car's brakes and clutch are contacts too. A brake that sticks is a wheel that is locked."""

    WHEELS = {  # noqa: RUF012
        "fl": "front left wheel",
        "fr": "front right wheel",
        "rl": "rear left wheel",
        "rr": "rear right wheel",
    }
    CHANGES = {"stick": "locks", "lock": "locks", "slip": "turns", "release": "turns"}  # noqa: RUF012

    def event(self, name: str) -> str:
        contact, _, change = name.partition("_")
        if contact in self.WHEELS:
            return f"{self.WHEELS[contact]} {self.CHANGES.get(change, 'reverses')}"
        return super().event(name)

    def contact(self, body: str, partner: str) -> str:
        if partner in self.WHEELS:
            return f"{body}, brake of the {self.WHEELS[partner]}"
        return f"{body}, clutch" if partner == "clutch" else super().contact(body, partner)

    def status(self, status: str, partner: str) -> str:
        if partner in self.WHEELS:
            return f"{self.WHEELS[partner]} locked" if status == "stuck" else ""
        if partner == "clutch":
            return "clutch locked" if status == "stuck" else "clutch slipping"
        return super().status(status, partner)


PLAIN = Wording()


def wording_for(model: str) -> Wording:
    return CarWording() if model == "car" else PLAIN
