"""Surface materials, in the metallic-roughness model of glTF 2.0."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

type Colour = tuple[float, float, float]
"""Linear RGB."""
type WrapMode = Literal["repeat", "mirror", "clamp"]
type AlphaMode = Literal["opaque", "mask", "blend"]
type AffineTransform = tuple[tuple[float, float, float], tuple[float, float, float]]

FLIP_V: AffineTransform = ((1, 0, 0), (0, -1, 1))
"""Maps between coordinates with their origin at an image's bottom-left and top-left corners."""
ALPHA_CHANNEL = 3


@dataclass(frozen=True, eq=False)
class Texture:
    """An image, and how a surface samples it."""

    pixels: np.ndarray
    """(H, W, 4) uint8 RGBA, top row first. Colours are sRGB, and all other quantities are linear."""
    channel: int = 0
    """The channel that holds a scalar parameter."""
    uv_set: int = 0
    transform: AffineTransform = FLIP_V
    """Maps the mesh's (u, v, 1) to image coordinates, from (0, 0) at the top left to (1, 1) at the bottom right."""
    wrap_modes: tuple[WrapMode, WrapMode] = ("repeat", "repeat")
    """Along the image's x and y axes."""
    is_nearest: bool = False
    """Whether magnification takes the nearest texel instead of interpolating."""


@dataclass(frozen=True, eq=False)
class Material:
    """The defaults are a white, rough dielectric. The parameters have their meaning in glTF and its KHR extensions."""

    base_colour: Colour = (1, 1, 1)
    alpha: float = 1
    metallic: float = 0
    roughness: float = 1
    glossiness: float = 0
    """Multiplies `roughness` by `1 - glossiness`, for specular-glossiness materials."""
    specular: float = 1
    specular_colour: Colour = (1, 1, 1)
    ior: float = 1.5
    """Index of refraction. At 0, the reflectance at normal incidence is `specular_colour`."""
    emissive: Colour = (0, 0, 0)
    transmission: float = 0
    attenuation_colour: Colour = (1, 1, 1)
    """The fraction of transmitted light that is left after a `thickness` of 1."""
    thickness: float = 0
    """In units of the volume's attenuation distance."""
    iridescence: float = 0
    iridescence_ior: float = 1.3
    iridescence_thickness: float = 1
    """The film's thickness, from 0 at the start of `iridescence_range_nm` to 1 at its end."""
    iridescence_range_nm: tuple[float, float] = (100, 400)
    sheen_colour: Colour = (0, 0, 0)
    sheen_roughness: float = 0
    clearcoat: float = 0
    clearcoat_roughness: float = 0
    clearcoat_normal_scale: float = 1
    occlusion: float = 1
    occlusion_strength: float = 1
    normal_scale: float = 1
    alpha_mode: AlphaMode = "opaque"
    alpha_cutoff: float = 0.5
    is_double_sided: bool = True
    is_solid: bool = False
    """Whether the surface bounds a volume, which refracts transmitted light. Otherwise it is a thin wall."""
    is_unlit: bool = False
    textures: Mapping[str, Texture] = field(default_factory=dict)
    """Each multiplies the parameter that its key names. `normal` and `clearcoat_normal` are normal maps."""

    @property
    def is_opaque(self) -> bool:
        return self.alpha_mode == "opaque" and not self.transmission

    @property
    def is_invisible(self) -> bool:
        if self.alpha_mode == "mask":
            return self.alpha < self.alpha_cutoff
        return self.alpha_mode == "blend" and self.alpha <= 0


DEFAULT_MATERIAL = Material(base_colour=(0.55, 0.55, 0.55), specular=0)
"""The diffuse grey of a surface that has no colour of its own."""
