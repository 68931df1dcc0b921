"""The main light of a scene."""

import math
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from .errors import InputError

type Vector3 = tuple[float, float, float]

PENUMBRA_SIGMA_PER_RADIUS = 0.57
"""The standard deviation of the Gaussian whose edge is as wide as that of a disc of radius 1."""
SUN_RADIUS_DEGREES = 0.27
DIRECTION_ERROR_SCALE_RADIANS = 0.35
"""Confidence is exp(-direction_error / DIRECTION_ERROR_SCALE_RADIANS), for the expected error of the direction."""
MAX_SOFTNESS_DEGREES = 60.0
MAX_NEARNESS_PER_METRE = 1000.0
_MAX_COORDINATE_PIXELS = 1e7

_SCALAR_RANGES = {
    "softness": (0.0, MAX_SOFTNESS_DEGREES),
    "strength": (0.0, 1.0),
    "nearness": (0.0, MAX_NEARNESS_PER_METRE),
    "confidence": (0.0, 1.0),
    "azimuth": (-360.0, 360.0),
    "elevation": (-90.0, 90.0),
    "horizon": (-_MAX_COORDINATE_PIXELS, _MAX_COORDINATE_PIXELS),
}


@dataclass(frozen=True)
class Light:
    """The known properties of the main light. A field that is None is estimated from the image.

    `shadow_tip` replaces `direction`, and `azimuth` and `elevation` then each replace one of its two angles.
    """

    direction: Vector3 | None = None
    """From the object toward the light, in camera space. Stored as a unit vector."""
    softness: float | None = None
    """The light's angular radius in degrees: 0.3 for the sun, 20 for a nearby window."""
    strength: float | None = None
    """Its fraction of the irradiance on a surface that faces it: 0 casts no shadow, and 1 a black one."""
    colour: Vector3 | None = None
    """Its linear RGB relative to the ambient light, about (1, 1, 1). A warm light casts blue shadows."""
    nearness: float | None = None
    """The reciprocal of its distance from the object in metres; 0 for the sun."""
    confidence: float | None = None
    """Confidence in an estimated direction, from 0 to 1. It does not change the shadow."""
    azimuth: float | None = None
    """Degrees about the ground's up axis: 0 is beyond the object, 90 to its right, and 180 behind the camera."""
    elevation: float | None = None
    """Degrees above the ground."""
    shadow_tip: tuple[float, float] | None = None
    """The pixel (column, row), possibly outside the image, where the shadow of the object's top falls."""
    horizon: float | None = None
    """The image row of the horizon, possibly outside the image. It sets the camera's pitch."""

    def __post_init__(self) -> None:
        if self.direction is not None:
            direction = _parse_vector("direction", self.direction)
            if not direction.any():
                raise InputError("the light's direction is zero; give a vector toward the light, such as 0,-1,0")
            direction /= np.abs(direction).max()  # Prevents overflow and underflow in the norm.
            object.__setattr__(self, "direction", tuple((direction / np.linalg.norm(direction)).tolist()))
        if self.colour is not None:
            colour = _parse_vector("colour", self.colour)
            if colour.min() <= 0:
                raise InputError(f"the light's `colour` must be three positive numbers. Received: {self.colour}")
            object.__setattr__(self, "colour", tuple(colour.tolist()))
        if self.shadow_tip is not None:
            shadow_tip = _parse_vector("shadow_tip", self.shadow_tip, length=2)
            if np.abs(shadow_tip).max() > _MAX_COORDINATE_PIXELS:
                raise InputError(f"`shadow_tip` is too far outside the image. Received: {self.shadow_tip}")
            object.__setattr__(self, "shadow_tip", tuple(shadow_tip.tolist()))
        for name, (minimum, maximum) in _SCALAR_RANGES.items():
            value = getattr(self, name)
            if value is None:
                continue
            if not isinstance(value, int | float | np.number) or not minimum <= value <= maximum:
                raise InputError(
                    f"the light's `{name}` must be a number from {minimum:g} to {maximum:g}. Received: {value!r}"
                )
            object.__setattr__(self, name, float(value))

    def apply_overrides(self, overrides: "Light | None") -> "Light":
        """Return this light with each field that `overrides` sets. A new direction has confidence 1."""
        if overrides is None:
            return self
        changes = overrides.to_json()
        if overrides.direction or overrides.shadow_tip:
            # A saved confidence describes the estimated direction, which may have been edited since.
            changes = {"azimuth": None, "elevation": None, "shadow_tip": None} | changes | {"confidence": 1.0}
        return replace(self, **changes)

    def merge_over(self, base_light: "Light | None") -> "Light":
        """Return `base_light`, such as a scene's own light, with each field that this light sets."""
        return (base_light or self).apply_overrides(self)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Light":
        """Create a light from `data`, ignoring keys that are not fields."""
        return cls(**{field.name: data.get(field.name) for field in fields(cls)})


def _parse_vector(name: str, value: Any, length: int = 3) -> np.ndarray:
    try:
        components = [float(item) for item in value]
    except (TypeError, ValueError, OverflowError):
        components = []
    if isinstance(value, str) or len(components) != length or not all(map(math.isfinite, components)):
        raise InputError(f"the light's `{name}` must be {length} finite numbers. Received: {value!r}")
    return np.array(components)


NAMED_LIGHTS = {
    "studio": Light(softness=10, strength=0.55, azimuth=-120, elevation=52),
    "soft": Light(softness=32, strength=0.55, azimuth=-140, elevation=70),
    "sun": Light(softness=0.5, strength=0.8, azimuth=-115, elevation=40),
    "contact": Light(softness=30, strength=0, azimuth=0, elevation=90),
}
"""`studio` is the default for product shots. `contact` leaves only the ambient occlusion."""
