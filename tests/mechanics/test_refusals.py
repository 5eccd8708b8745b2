"""Bad tables get one line that names the place and the cause."""

import pytest

import stickslip

POINTS = [{"shape": "point", "mass": 1, "at": [x, x, 0]} for x in (0.1, 0.7)]

CASES = [
    ("projectile", {"particles.ball.mass": 0}, "particles.ball.mass is 0.0; it must be above 0"),
    ("projectile", {"particles.ball.mass": True}, "particles.ball.mass: true will not do"),
    ("projectile", {"particles.ball.mass": "1 + t"}, "cannot change with time"),
    ("projectile", {"particles.ball.velocity": [1]}, "velocity has 1 component(s); give 2"),
    ("projectile", {"particles.ball.position": [0, -1]}, "ball starts behind ground"),
    ("projectile", {"particles.ball.force": ["z", 0]}, "z is not defined"),
    ("projectile", {"particles.ball.pinned": True}, "pinned but has a velocity"),
    ("projectile", {"particles": {"a.b": {"position": [0, 1]}}}, "'a.b' cannot be a name"),
    ("projectile", {"forces": ["drag"]}, "'linear-drag' or 'quadratic-drag'"),
    ("projectile", {"constants.g": 3}, "set it under [parameters]"),
    ("projectile", {"constants.vx": 3}, "constants.vx is taken"),
    ("projectile", {"walls.ground.normal": [0, 0]}, "walls.ground.normal is zero"),
    ("collision", {"heavy_mass": -1}, "particles.heavy.mass is 'heavy_mass'; it must be above 0"),
    ("collision", {"light.x": 0}, "light starts inside heavy"),
    ("collision", {"walls.top.restitution": 2}, "walls.top.restitution is above 1"),
    ("cradle", {"springs": [{"between": ["pin1", "bal1"]}]}, "Did you mean ball1?"),
    ("cradle", {"springs": [{"between": ["pin1", "pin1"]}]}, "two different ends"),
    ("tumbling", {"bodies.box.inertia": [1, 1, 3]}, "no moment may exceed the sum"),
    ("tumbling", {"bodies.box.parts": POINTS}, "parts give only the shape"),
    ("tumbling", {"bodies.box.quaternion": [0, 0, 0, 0]}, "quaternion is zero"),
    ("gyroscope", {"bodies.top.parts": POINTS}, "has no inertia about some axis"),
    ("gyroscope", {"bodies.top.parts": [{"shape": "cone", "mass": 1}]}, "radius and length"),
    ("gyroscope", {"bodies.top.velocity": [1, 0, 0]}, "the pivot is fixed"),
    ("cloth", {"grid.shape": [10**6, 10**6]}, "over 100,000 nodes"),
    ("cloth", {"grid.pinned": [[0, 6]]}, "not in the shape [6, 6]"),
    ("cloth", {"grid.steps": [[1, 0, 0], [2, 0, 0]]}, "nodes on one another"),
    ("drape", {"spheres.ball.radius": 0.18}, "starts inside the sphere ball"),
    ("die", {"die.z": 0.005}, "die starts inside the wall table"),
    ("die", {"walls.table.static_friction": 0.1}, "static_friction is below its friction"),
    ("jelly", {"floor": 0.2}, "n0_0 starts below the floor"),
    ("car-launch", {"cars.car.throttle": 80}, "cars.car.throttle reaches 80; keep it from 0 to 1"),
    ("car-launch", {"cars.car.steer": [[1, 0], [0, 0.1]]}, "cars.car.steer: 0 comes after 1"),
    ("car-launch", {"cars.car.gear": 6}, "keep it from -1 to 5"),
    ("car-launch", {"cars.car.gear": 1.5}, "give whole numbers"),
]


@pytest.mark.parametrize(("name", "changes", "complaint"), CASES)
def test_refusal(name, changes, complaint):
    with pytest.raises(stickslip.ScenarioError) as refusal:
        stickslip.simulate(stickslip.load(name, changes), solver="event")
    assert complaint in str(refusal.value)
    assert "\n" not in str(refusal.value)
