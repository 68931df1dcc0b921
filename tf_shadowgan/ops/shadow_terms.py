"""The smooth terms of a shadow, from the trace and the generator's corrections, and their combination into a layer.

A surface receives ambient light, 1, and direct light, `direct`. The object removes the fraction `occlusion` of the
first, and whatever its shadow map blocks of the second. Terms are ratios of gamma-encoded values.
"""

from typing import NamedTuple

from keras import ops

from ..core.colour import GAMMA
from . import geometry as g
from .fusion import fuse_operators
from .geometry import Tensor, Tensors, Vector3
from .guides import Guide
from .trace import Trace

CORRECTION_COUNT = 3
"""The logarithms of the factors for the odds of ambient occlusion, the odds of being lit, and the direct light."""

_MAX_LOG_CORRECTION = 8.0
_MIN_OCCLUSION_ODDS_FACTOR = 0.6
"""The generator cannot remove the ambient occlusion, so that an object never appears to float."""
_OCCLUSION_SCALE, _MIN_OCCLUSION, _MAX_OCCLUSION = 0.8, 0.002, 0.99
_CONTACT_OCCLUSION = 0.4  # of the ambient light
_MIN_CONTACT_LOSS = 0.23  # of all light
_MIN_AMBIENT_FRACTIONS = (0.1, 0.35)
"""For a point light, and for a light of _LARGE_LIGHT_RADIANS or more."""
_LARGE_LIGHT_RADIANS = 0.3
_FULL_SHADOW_RAMP = (0.7, 0.9)
"""Between these probabilities of a real shadow, the generator loses the ability to call a surface lit."""
_LIT_MARGIN = 0.03
_GRAZING_LIGHT = 0.03  # of the irradiance on a surface that faces the light
_LIT_DEAD_ZONES = (0.04, 0.1)
"""Weights this close to 0 and to 1 are rounded to them."""
_MIN_VISIBLE_DARKENING = 0.005


class ShadowTerms(NamedTuple):
    umbra: Vector3
    """The RGB factor for a fully lit surface that loses all direct light."""
    ambient: Tensor
    lit_guide: Guide

    def compute_layer(self, occlusion: Tensor, luma: Tensor) -> Tensor:
        """Return the (B, H, W, 3) multiply layer, by the formula that hosts apply at full resolution."""
        umbra_luma, lit = self.umbra.dot_product(g.LUMA_VECTOR), self.lit_guide.compute_weights(luma)
        blocked_fraction = ops.clip(1.0 - _decode_gamma(umbra_luma), 0.05, 0.98)
        encoded_occlusion = (1.0 - _encode_gamma(1.0 - blocked_fraction * occlusion)) / (
            1.0 - _encode_gamma(1.0 - blocked_fraction)
        )
        amount = encoded_occlusion * lit / g.mix_linear(umbra_luma, 1.0, lit)
        return g.stack_channels([self.ambient * g.mix_linear(1.0, umbra, amount) for umbra in self.umbra])


def _encode_gamma(linear: Tensor) -> Tensor:
    return ops.exp(ops.log(linear) * (1 / GAMMA))


def _decode_gamma(encoded: Tensor) -> Tensor:
    return ops.exp(ops.log(encoded) * GAMMA)


def _scale_odds(fraction: Tensor, factor: Tensor) -> Tensor:
    scaled = fraction * factor
    return scaled / (scaled + 1.0 - fraction)


@fuse_operators
def _compute_factors(corrections: Tensor) -> Tensor:
    return ops.exp(ops.clip(corrections, -_MAX_LOG_CORRECTION, _MAX_LOG_CORRECTION))


def compute_shadow_terms(trace: Trace, corrections: Tensor) -> ShadowTerms:
    """The last CORRECTION_COUNT channels of `corrections` (B, H, W, C) are used. Zeros give the bare trace."""
    factors = _compute_factors(ops.cast(corrections, "float32"))
    occlusion_factor, lit_factor, direct_factor = g.split_channels(factors)[-CORRECTION_COUNT:]
    occlusion = trace.ambient_occlusion * _OCCLUSION_SCALE + _MIN_OCCLUSION
    occlusion = _scale_odds(occlusion, occlusion_factor * (1 - _MIN_OCCLUSION_ODDS_FACTOR) + _MIN_OCCLUSION_ODDS_FACTOR)
    ambient_light = (1.0 - occlusion * _MAX_OCCLUSION) * (1.0 - trace.contact * _CONTACT_OCCLUSION)
    lit = _scale_odds(g.mix_linear(1 - _LIT_MARGIN, _LIT_MARGIN, trace.unlit), lit_factor)
    incidence = (ops.relu(trace.n_dot_l) + _GRAZING_LIGHT) * ops.sqrt(ops.sqrt(direct_factor))
    direct = incidence * trace.light.luma_ratio

    # Ambient occlusion must show even if nearly all light is direct. A large light is itself partly ambient.
    min_ambient_fraction = g.mix_linear(
        *_MIN_AMBIENT_FRACTIONS, g.clip_to_unit(trace.light.radius * (1 / _LARGE_LIGHT_RADIANS))
    )
    ambient_fraction = ops.maximum(1.0 / (1.0 + lit * direct), min_ambient_fraction)
    ambient_loss = ops.maximum((1.0 - ambient_light) * ambient_fraction, trace.contact * _MIN_CONTACT_LOSS)
    ambient = _encode_gamma(1.0 - ambient_loss)
    ambient = 1.0 - ops.relu(1.0 - _MIN_VISIBLE_DARKENING - ambient) * trace.ambient_fade
    umbra = trace.light.ratio.map_axes(
        lambda ratio: g.mix_linear(
            1.0, _encode_gamma(ambient_light / (ambient_light + incidence * ratio)), trace.umbra_fade
        )
    )

    # `lit` is a fraction of irradiance, and the guide's weight is a fraction of gamma-encoded brightness.
    relative_direct = direct / ambient_light + 0.01
    weight = (_encode_gamma(1.0 + lit * relative_direct) - 1.0) / (_encode_gamma(1.0 + relative_direct) - 1.0)
    weight = g.clip_to_unit((weight - _LIT_DEAD_ZONES[0]) * (1 / (1 - sum(_LIT_DEAD_ZONES))))
    ramp_start, ramp_end = _FULL_SHADOW_RAMP
    weight = ops.minimum(weight, ops.relu((trace.unlit - ramp_end) * (1 / (ramp_start - ramp_end))))
    # Not `weight * (1 - x)`: between two transposes, the TFLite converter turns `1 - x` into `x - 1`.
    guide = Guide(trace.lit_guide.gain, trace.lit_guide.offset + weight - weight * trace.lit_guide_weight)
    return ShadowTerms(umbra, ambient, guide)


def make_terms_outputs(trace: Trace, terms: ShadowTerms) -> Tensors:
    """Return the outputs of the `terms` signature."""
    inverse_depth, steps = trace.inverse_depth / trace.occluder.mean_depth, trace.depth_steps
    return {
        "window": g.stack_scalars(trace.window),
        "umbra": g.stack_channels([*terms.umbra]),
        "ambient": terms.ambient,
        "lit_guide": g.stack_channels(terms.lit_guide),
        "inverse_depths": g.stack_channels([inverse_depth * steps.near_factor, inverse_depth * steps.far_factor]),
        "near_guide": g.stack_channels(trace.near_guide),
    }


def make_shade_outputs(trace: Trace, terms: ShadowTerms) -> Tensors:
    """Return the outputs of the `shade` signature."""
    occlusion, _, _ = trace.look_up_shadow()
    return {
        "window": g.stack_scalars(trace.window),
        "layer": terms.compute_layer(occlusion, trace.luma * trace.background),
    }
