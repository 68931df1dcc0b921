"""Physically based shading of surface samples. Vectors are (3, N), in the mesh's object space."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import brdf
from .environment import Environment
from .rays import dot_columns, normalize_columns
from .surfaces import SurfaceSamples

_MIN_ALPHA_SQUARED = 4e-6
_LIGHT_RADIUS_TO_ALPHA = 0.35
"""A disc light's highlight is drawn by adding this multiple of its angular radius to the lobe's width."""
_REFRACTION_BENDING = 3
"""Scales the normal that is added to a ray, to approximate its deflection on both entering and leaving a solid."""
_CLEARCOAT_REFLECTANCE = 0.04
_MAX_BOUNCE_ALBEDO = np.float32(0.7)
"""Scales the albedo in the interreflection term, since an occluder is not as brightly lit as an open surface."""


def compute_light_cosines(environment: Environment, normals: np.ndarray) -> np.ndarray:
    """Return the mean clamped cosine over the main light's disc, which softens the terminator."""
    cosines, half_width = environment.light_direction @ normals, max(0.75 * math.sin(environment.light_radius), 1e-4)
    transition = (cosines + half_width).clip(0, 2 * half_width)
    return np.maximum(cosines, transition * transition * np.float32(0.25 / half_width))


@dataclass(frozen=True, eq=False)
class ShadingPoints:
    """The geometry and the incoming light at each sample."""

    environment: Environment
    normals: np.ndarray
    """Unit normals on the viewer's side, with the normal map applied."""
    normal_signs: np.ndarray
    """(N,) 1 or -1: the factor that turns the surface's normals to the viewer's side."""
    ray_directions: np.ndarray
    """From the camera to each sample, of any length."""
    light_visibility: np.ndarray
    ambient_visibility: np.ndarray

    @cached_property
    def view_directions(self) -> np.ndarray:
        return -normalize_columns(self.ray_directions)

    @cached_property
    def half_vectors(self) -> np.ndarray:
        return normalize_columns(self.view_directions + self.environment.light_direction[:, None])

    @cached_property
    def n_dot_v(self) -> np.ndarray:
        return np.clip(dot_columns(self.normals, self.view_directions), brdf.MIN_COSINE, 1)

    @cached_property
    def n_dot_l(self) -> np.ndarray:
        return compute_light_cosines(self.environment, self.normals)

    @cached_property
    def n_dot_h(self) -> np.ndarray:
        return dot_columns(self.normals, self.half_vectors)


def _shade_specular_lobe(
    points: ShadingPoints,
    roughness: np.ndarray,
    normal_reflectance: np.ndarray,
    grazing_reflectance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the radiance that a GGX lobe reflects, and the lobe's albedo."""
    environment, normals, roughness = points.environment, points.normals, np.clip(roughness, 0, 1)
    n_dot_v, n_dot_l = points.n_dot_v, points.n_dot_l
    light_alpha_squared = max((_LIGHT_RADIUS_TO_ALPHA * environment.light_radius) ** 2, _MIN_ALPHA_SQUARED)
    alpha_squared = np.minimum(np.square(roughness * roughness) + light_alpha_squared, 1)
    lobe = brdf.evaluate_specular_lobe(n_dot_l, n_dot_v, points.n_dot_h, alpha_squared)
    schlick_weight = brdf.compute_schlick_weight(environment.light_direction @ points.half_vectors)
    fresnel = normal_reflectance + (grazing_reflectance - normal_reflectance) * schlick_weight
    direct = environment.light_irradiance * (fresnel * (lobe * n_dot_l * points.light_visibility))

    normal_factor, grazing_factor = brdf.compute_split_sum_terms(roughness, n_dot_v)
    albedo = normal_reflectance * normal_factor + grazing_reflectance * grazing_factor
    # Restore the energy of multiple scattering between microfacets (Fdez-Aguera, 2019).
    albedo *= 1 + normal_reflectance * (1 / (normal_factor + grazing_factor) - 1)
    # A rough lobe's peak lies between the mirror direction and the normal.
    mirror_directions = normals * (2 * n_dot_v) - points.view_directions
    lobe_directions = normalize_columns(mirror_directions + (normals - mirror_directions) * (roughness * roughness))
    reflections = environment.sample_reflections(lobe_directions, roughness)
    visibility = points.ambient_visibility
    return direct + reflections * (albedo * (visibility * (2 - visibility))), albedo


def _shade_diffuse_lobe(points: ShadingPoints, base_colour: np.ndarray) -> np.ndarray:
    """Return the irradiance, including light that occluding parts of the same colour reflect."""
    environment, visibility = points.environment, points.ambient_visibility
    interreflection = visibility / (1 - np.minimum(base_colour, 1) * (_MAX_BOUNCE_ALBEDO * (1 - visibility)))
    direct = environment.light_irradiance * (points.n_dot_l * points.light_visibility)
    return direct + environment.compute_ambient_irradiance(points.normals) * interreflection


def _add_iridescence(reflectance: np.ndarray, samples: SurfaceSamples, points: ShadingPoints) -> np.ndarray:
    min_nm, max_nm = samples.get_parameter("iridescence_range_nm")
    thickness_nm = min_nm + (max_nm - min_nm) * samples.get_parameter("iridescence_thickness")
    film_ior, n_dot_v = (
        np.maximum(samples.get_parameter("iridescence_ior"), 1),
        points.n_dot_v,
    )
    film_reflectance = brdf.compute_thin_film_reflectance(reflectance, film_ior, thickness_nm, n_dot_v)
    return reflectance + (film_reflectance - reflectance) * samples.get_parameter("iridescence")


def _shade_base_layer(samples: SurfaceSamples, points: ShadingPoints) -> tuple[np.ndarray, np.ndarray]:
    """Return the reflected radiance, and the fraction of light that the specular lobe leaves for transmission."""
    surface, base_colour = samples.surface, samples.base_colour
    diffuse = base_colour * _shade_diffuse_lobe(points, base_colour)
    if surface.has_parameter("transmission"):
        diffuse *= 1 - samples.transmission
    if not surface.has_reflections:
        return diffuse, np.ones(1, np.float32)

    ior, specular, metallic = (samples.get_parameter(name)[0] for name in ("ior", "specular", "metallic"))
    specular_colour = samples.get_parameter("specular_colour")
    if specular_colour.shape[1] == 1 and np.ptp(specular_colour) == 0:
        specular_colour = specular_colour[:1]  # One channel is enough for an uncoloured dielectric.
    reflectance = np.minimum(np.square((ior - 1) / (ior + 1)) * specular_colour, 1) * specular
    if surface.has_parameter("metallic"):
        reflectance = reflectance + (base_colour - reflectance) * metallic
        specular = specular + (1 - specular) * metallic
        diffuse *= 1 - metallic
    if surface.has_parameter("iridescence"):
        reflectance = _add_iridescence(reflectance, samples, points)
    radiance, albedo = _shade_specular_lobe(points, samples.roughness, reflectance, specular)
    remainder = np.maximum(1 - albedo.max(axis=0), 0)
    if surface.has_parameter("metallic"):  # The metal's share of the albedo does not dim the dielectric's share.
        remainder += (1 - remainder) * metallic
    return radiance + diffuse * remainder, remainder


def _add_sheen(radiance: np.ndarray, samples: SurfaceSamples, points: ShadingPoints) -> np.ndarray:
    environment, normals = points.environment, points.normals
    colour, roughness = samples.get_parameter("sheen_colour"), samples.get_parameter("sheen_roughness")[0]
    n_dot_v, n_dot_l = points.n_dot_v, points.n_dot_l
    lobe = brdf.evaluate_sheen_lobe(n_dot_l, n_dot_v, points.n_dot_h, roughness)
    albedo = brdf.compute_sheen_albedo(roughness, n_dot_v)
    direct = environment.light_irradiance * (lobe * n_dot_l * points.light_visibility)
    ambient = environment.compute_ambient_irradiance(normals) * (albedo * points.ambient_visibility)
    return radiance * (1 - colour.max(axis=0) * albedo) + colour * (direct + ambient)


def _add_clearcoat(radiance: np.ndarray, samples: SurfaceSamples, points: ShadingPoints) -> np.ndarray:
    weight, roughness = samples.get_parameter("clearcoat"), samples.get_parameter("clearcoat_roughness")[0]
    normals = samples.compute_mapped_normals("clearcoat_normal") * points.normal_signs
    coat, albedo = _shade_specular_lobe(
        replace(points, normals=normals), roughness, _CLEARCOAT_REFLECTANCE * weight, weight
    )
    return radiance * (1 - albedo) + coat


def _sample_refraction(samples: SurfaceSamples, points: ShadingPoints) -> tuple[np.ndarray, np.ndarray]:
    """Return the environment as seen through a solid, and the fraction of the transmitted light that it replaces.

    Camera rays are not bent. The fraction grows toward the silhouette, where a real ray would be deflected most.
    """
    deflection = np.clip(samples.get_parameter("ior")[0] - 1, 0, 1) * samples.get_parameter("is_solid")[0]
    directions = normalize_columns(-points.view_directions - points.normals * (_REFRACTION_BENDING * deflection))
    obliqueness = 1 - np.square(points.n_dot_v)
    fraction = np.minimum(2 * deflection, 1) * obliqueness
    return points.environment.sample_reflections(directions, np.clip(samples.roughness, 0, 1)), fraction


def shade_samples(samples: SurfaceSamples, points: ShadingPoints) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the radiance (3, N) toward the camera, and the RGB transmittance, which is None if nothing transmits.

    Both are for the covered part of the surface: they do not include its alpha.
    """
    surface = samples.surface
    radiance, remainder = _shade_base_layer(samples, points)
    if surface.has_parameter("sheen_colour"):
        radiance = _add_sheen(radiance, samples, points)
    if surface.has_parameter("emissive"):
        radiance += samples.get_parameter("emissive")
    if surface.has_parameter("clearcoat"):
        radiance = _add_clearcoat(radiance, samples, points)
    if surface.has_parameter("is_unlit"):
        # Unlit colours have their lighting baked in, so they only take the photo's exposure and colour cast.
        white = points.environment.white_radiance
        unlit = samples.base_colour * (white / max(white.max(), 1))
        radiance = np.where(samples.get_parameter("is_unlit") > 0, unlit, radiance)
    if not surface.has_parameter("transmission"):
        return radiance, None
    transmittance = samples.compute_transmittance() * remainder
    if not surface.has_parameter("is_solid"):
        return radiance, transmittance
    refracted_radiance, refracted_fraction = _sample_refraction(samples, points)
    return radiance + transmittance * refracted_radiance * refracted_fraction, transmittance * (1 - refracted_fraction)
