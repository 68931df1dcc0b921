"""The training forward pass of the `mobile` preset: from a batch to named losses and metrics.

Each part receives the earlier parts' predictions, as it does at inference. Every part is trained by its own loss only,
except that the adversarial loss also trains the shape network.
"""

from collections.abc import Collection
from dataclasses import replace

from keras import ops

from ..core.tensors import LAYER_SIDE
from ..data.pipeline.examples import ALL_DEPTH_ESTIMATED, OBJECT_DEPTH_ESTIMATED
from ..models.mobile import Mobile, compute_unlit_map, select_up_vector
from ..models.networks import run_network
from ..ops import geometry as g
from ..ops.geometry import WHOLE_FRAME, Box, Tensor, Tensors
from ..ops.light import LightState
from ..ops.occluder import Occluder
from ..ops.sampling import DepthMap, blur_plane, resample_box, sample_image_grid
from ..ops.trace import MIN_INVERSE_DEPTH, Trace, look_up_shadow
from . import image_losses, losses
from .objective import Objective

REFERENCE_BLUR_SIGMA = 0.06  # fraction of the frame
OBJECT_COVERAGE_THRESHOLD = 0.02
"""Pixels with more coverage belong to the object, and are excluded from the image loss."""


def _stop_gradients(tensors: Tensors) -> Tensors:
    return {name: ops.stop_gradient(tensor) for name, tensor in tensors.items()}


def _compute_photo_flag(batch: Tensors) -> Tensor:
    """Return 1 for an example without scene depth, and 0 otherwise."""
    return g.clip_to_unit(batch["guesswork"] - OBJECT_DEPTH_ESTIMATED)


def _blend_training_light(batch: Tensors, estimated_light: Tensor) -> Tensor:
    """Interpolate between the true and the estimated light as the batch specifies, where a true light exists."""
    true, estimated = LightState.from_tensor(batch["true_light"]), LightState.from_tensor(estimated_light)
    has_scene_depth = g.clip_to_unit(ALL_DEPTH_ESTIMATED - batch["guesswork"])
    error_fraction = g.mix_linear(1.0, g.compute_valid_mask(batch["light_error"]), batch["has_light"])
    uses_true_appearance = batch["true_look"] * batch["has_look"] * has_scene_depth
    return LightState(
        direction=g.mix_linear(true.direction, estimated.direction, error_fraction).to_unit_length(),
        radius=g.mix_linear(estimated.radius, true.radius, uses_true_appearance),
        ratio=g.mix_linear(estimated.ratio, true.ratio, uses_true_appearance),
        nearness=g.mix_linear(estimated.nearness, true.nearness, uses_true_appearance) * has_scene_depth,
        direction_error=estimated.direction_error * error_fraction,
    ).to_tensor()


def _make_light_inputs(batch: Tensors) -> Tensors:
    return {**batch, **{name: batch[f"small_{name}"] for name in ("image", "mask", "depth")}}


def _make_shape_inputs(mobile: Mobile, batch: Tensors, estimated_up: Tensor) -> Tensors:
    inputs = {**batch, "up": select_up_vector(batch["up"], estimated_up), "object_box": batch["mask_box"]}
    ground_depth = mobile.ground(inputs)["depth"]
    return {**inputs, "depth": g.mix_linear(batch["depth"], ground_depth, _compute_photo_flag(batch))}


def _make_shade_inputs(batch: Tensors, attention_outputs: Tensors, shape_outputs: Tensors, depth: Tensor) -> Tensors:
    is_mask_only = g.clip_to_unit(batch["guesswork"])
    return {
        **{name: batch[name] for name in ("image", "intrinsics")},
        **{
            name: g.mix_linear(batch[name], shape_outputs[name], is_mask_only) for name in ("object_near", "object_far")
        },
        "object_box": g.mix_linear(batch["object_box"], batch["mask_box"], is_mask_only[:, 0]),
        "depth": depth,
        "light": _blend_training_light(batch, attention_outputs["light"]),
        "unlit": compute_unlit_map(attention_outputs) * batch["knows_unlit"],
        "unlit_view": batch["view"],
        "guesswork": batch["guesswork"][:, 0],
    }


def _trace_true_occlusion(batch: Tensors, shade_inputs: Tensors, trace: Trace) -> Tensor:
    """Return the shadow map's lookup with the true light, object and depth, for each that the scene has.

    A target that lies elsewhere than the drawn shadow would teach the generator to hedge with a faint, wide one.
    """
    has_object = g.compute_valid_mask(g.reduce_max(batch["object_near"]))
    near, far = (g.mix_linear(shade_inputs[name], batch[name], has_object) for name in ("object_near", "object_far"))
    box = g.mix_linear(shade_inputs["object_box"], batch["object_box"], has_object[:, 0])
    occluder = Occluder(trace.occluder.camera, ops.stop_gradient(near), ops.stop_gradient(far), box)
    depths = DepthMap(batch.get("clean_depth", batch["depth"]))
    true_inverse = depths.sample_inverse(trace.window, LAYER_SIDE)[0] * occluder.mean_depth
    inverse = g.mix_linear(trace.inverse_depth, true_inverse, has_object * depths.has_depth)
    true_light, light = LightState.from_tensor(batch["true_light"]), trace.light
    light = replace(
        light,
        direction=g.mix_linear(light.direction, true_light.direction, batch["has_light"]),
        radius=g.mix_linear(light.radius, true_light.radius, batch["has_look"]),
        nearness=g.mix_linear(light.nearness, true_light.nearness, batch["has_look"]),
    )
    occlusion, _, _ = look_up_shadow(occluder, light, trace.window, ops.maximum(inverse, MIN_INVERSE_DEPTH))
    return ops.stop_gradient(occlusion)


def _crop_image(image: Tensor, box: Box) -> Tensor:
    return sample_image_grid(image, *g.make_grid(box, LAYER_SIDE))


def _crop_real_shadows(image: Tensor, unlit: Tensor, window: Box) -> Tensor:
    """Return RGB and `unlit` in a box of the window's size, centred on the edges of the real shadows."""
    edge_weights = ops.square(blur_plane(unlit * (1.0 - unlit), REFERENCE_BLUR_SIGMA)) + g.DIVISION_EPSILON
    u, v = (g.reduce_mean(axis, ops.square(edge_weights * 1e3)) for axis in g.make_grid(WHOLE_FRAME, unlit.shape[1]))
    width, height = window[2] - window[0], window[3] - window[1]
    left, top = ops.clip(u - width / 2, 0.0, 1.0 - width), ops.clip(v - height / 2, 0.0, 1.0 - height)
    box = left, top, left + width, top + height
    return ops.concatenate([_crop_image(image, box), resample_box(unlit, box, LAYER_SIDE)[..., None]], axis=-1)


def _render_window_images(mobile: Mobile, batch: Tensors, shade_inputs: Tensors, training: bool) -> Tensors:
    """Return the images within the window.

    `coarse` and `refined` have the shadow that a user would get, and their `aligned_` versions have it in the true
    position.
    """
    detached_inputs = _stop_gradients(shade_inputs)
    trace, terms = mobile.generate_terms(detached_inputs, training)
    # The adversarial gradient reaches the shape network through this lookup only.
    occluder = Occluder(
        trace.occluder.camera, shade_inputs["object_near"], shade_inputs["object_far"], shade_inputs["object_box"]
    )
    inverse_depth = trace.inverse_depth * (occluder.mean_depth / trace.occluder.mean_depth)
    occlusions = {
        "": look_up_shadow(occluder, trace.light, trace.window, inverse_depth)[0],
        "aligned_": _trace_true_occlusion(batch, detached_inputs, trace),
    }
    composite = _crop_image(batch["image"], trace.window)
    mask = ops.expand_dims(resample_box(batch["mask"], trace.window, LAYER_SIDE), -1)
    return {
        "composite": composite,
        "mask": mask,
        "true": _crop_image(batch["shadow"], trace.window),
        "reference": _crop_real_shadows(batch["image"], shade_inputs["unlit"], trace.window),
        **{
            prefix + stage: composite * g.mix_linear(stage_terms.compute_layer(occlusion, trace.luma), 1.0, mask)
            for prefix, occlusion in occlusions.items()
            for stage, stage_terms in terms.items()
        },
    }


def make_signature_inputs(mobile: Mobile, batch: Tensors) -> dict[str, Tensors]:
    """Return a superset of each signature's inputs, computed from the earlier signatures' outputs."""
    light_inputs = _make_light_inputs(batch)
    attention_outputs = run_network(mobile.parts["attention"], light_inputs)
    shape_inputs = _make_shape_inputs(mobile, batch, attention_outputs["up"])
    shade_inputs = _make_shade_inputs(batch, attention_outputs, mobile.shape(shape_inputs), shape_inputs["depth"])
    return {
        "light": light_inputs,
        "ground": shape_inputs,
        "shape": shape_inputs,
        "shade": shade_inputs,
        "terms": shade_inputs,
    }


def run_forward_pass(
    mobile: Mobile, batch: Tensors, parts: Collection[str], training: bool = False
) -> tuple[Tensors, Tensors]:
    """Return the losses and metrics of `parts`, and the images if the generator is among them."""
    values: Tensors = {}
    if "smoother" in parts:
        values |= losses.compute_smoother_losses(
            batch, run_network(mobile.parts["smoother"], batch, training)["smoothing"]
        )
    if set(parts) == {"smoother"}:
        return values, {}

    light_inputs = _make_light_inputs(batch)
    if set(parts) <= {"shape", "smoother"}:  # these parts train much faster without the attention block
        attention_outputs = {"up": batch["true_up"]}
    else:
        attention_outputs = run_network(mobile.parts["attention"], light_inputs, training)
    if "attention" in parts:
        values |= losses.compute_attention_losses(batch, attention_outputs)
    attention_outputs = _stop_gradients(attention_outputs)
    if "search" in parts or "generator" in parts:
        search_outputs = mobile.search_light(light_inputs, attention_outputs, training)
    if "search" in parts:
        values |= losses.compute_search_losses(batch, search_outputs)
    if "shape" not in parts and "generator" not in parts:
        return values, {}

    shape_inputs = _make_shape_inputs(mobile, batch, attention_outputs["up"])
    shape_outputs = run_network(mobile.parts["shape"], shape_inputs, training)
    if "shape" in parts:
        values |= losses.compute_shape_losses(batch, shape_outputs)
    if "generator" not in parts:
        return values, {}

    searched = attention_outputs | {"light": ops.stop_gradient(search_outputs["light"])}
    shade_inputs = _make_shade_inputs(batch, searched, shape_outputs, shape_inputs["depth"])
    images = _render_window_images(mobile, batch, shade_inputs, training)
    background = 1.0 - g.compute_valid_mask(ops.squeeze(images["mask"], -1) - OBJECT_COVERAGE_THRESHOLD)
    values["picture"] = image_losses.compute_reconstruction_loss(images, background)
    return values | image_losses.compute_shadow_metrics(images, background), images


MOBILE_OBJECTIVE = Objective(
    loss_names={
        "attention": ("maps", "occluders", "direction", "look", "up"),
        "search": ("search",),
        "shape": ("shape",),
        "smoother": ("waves",),
        "generator": ("picture",),
    },
    metric_names={
        "attention": ("guess_degrees", "shadow_overlap", "strength_error"),
        "search": ("light_degrees",),
        "generator": ("gain_db", "match", "edge", "darkness", "iou"),
    },
    run_forward_pass=run_forward_pass,
    make_signature_inputs=make_signature_inputs,
    compute_adversarial_losses=image_losses.compute_adversarial_losses,
    compute_perceptual_loss=image_losses.compute_perceptual_loss,
    adversarial_weight=0.01,
    perceptual_weight=0.0,
)
