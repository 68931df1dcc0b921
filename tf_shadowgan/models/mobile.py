"""The `mobile` preset's networks, joined into the signatures of the exported model."""

from collections.abc import Collection
from typing import Any

from keras import ops

from ..ops import geometry as g
from ..ops import trace
from ..ops.geometry import Tensor, Tensors, serializable
from ..ops.ground import GROUND_INPUTS, compute_ground_depth
from ..ops.shadow_terms import ShadowTerms, compute_shadow_terms, make_shade_outputs, make_terms_outputs
from . import attention, generator, light_search, shape, smoother
from .networks import Networks, run_network
from .presets import MOBILE, MobileArchitecture


def select_up_vector(up: Tensor, estimated_up: Tensor) -> Tensor:
    """Return `up`, or `estimated_up` where `up` is zero."""
    return g.mix_linear(estimated_up, up, g.compute_valid_mask(ops.sum(up * up, axis=1, keepdims=True)))


def compute_unlit_map(predictions: Tensors) -> Tensor:
    """Return where a virtual object has no direct light to block: real shadows and the sky."""
    return ops.sigmoid(ops.maximum(predictions["shadow_logit"], predictions["sky_logit"]))


@serializable
class Mobile(Networks):
    architecture: MobileArchitecture

    def __init__(self, name: str = "mobile", architecture: MobileArchitecture = MOBILE, **kwargs: Any) -> None:
        super().__init__(name, architecture, **kwargs)
        self.parts = {
            "attention": attention.build_attention(architecture.attention),
            "search": light_search.build_search(architecture.search),
            "shape": shape.build_shape(architecture.shape),
            "smoother": smoother.build_smoother(architecture.smoother),
            "generator": generator.build_generator(architecture),
        }
        self.built = True

    @property
    def signature_shapes(self) -> dict[str, dict[str, Any]]:
        return {
            "light": {**attention.INPUTS, "up": (3,)},
            "terms": trace.INPUTS,
            "shade": trace.INPUTS,
            "shape": shape.INPUTS,
            "ground": GROUND_INPUTS,
        }

    def search_light(self, inputs: Tensors, predictions: Tensors, training: bool = False) -> Tensors:
        """Run the light search on the attention block's `inputs` and `predictions`."""
        up = select_up_vector(inputs["up"], predictions["up"])
        return run_network(self.parts["search"], {**inputs, **predictions, "up": up}, training)

    def generate_terms(self, inputs: Tensors, training: bool = False) -> tuple[trace.Trace, dict[str, ShadowTerms]]:
        """Return the trace, and the terms with the generator's `coarse` and `refined` corrections."""
        smoothing = ops.stop_gradient(run_network(self.parts["smoother"], inputs)["smoothing"])
        traced = trace.Trace(**g.select_tensors(inputs, *trace.INPUTS), smoothing=smoothing)
        features = generator.make_generator_features(traced, self.architecture)
        corrections = self.parts["generator"]({"features": features}, training=training)
        return traced, {stage: compute_shadow_terms(traced, values) for stage, values in corrections.items()}

    def light(self, inputs: Tensors) -> Tensors:
        predictions = attention.average_flipped_predictions(self.parts["attention"], inputs)
        return {
            "light": self.search_light(inputs, predictions)["light"],
            "up": select_up_vector(inputs["up"], predictions["up"]),
            "real_objects": ops.sigmoid(predictions["object_logit"]),
            "real_shadows": ops.sigmoid(predictions["shadow_logit"]),
            "unlit": compute_unlit_map(predictions),
        }

    def terms(self, inputs: Tensors) -> Tensors:
        traced, terms = self.generate_terms(inputs)
        return make_terms_outputs(traced, terms["refined"])

    def shade(self, inputs: Tensors) -> Tensors:
        traced, terms = self.generate_terms(inputs)
        return make_shade_outputs(traced, terms["refined"])

    def run_signatures(self, names: Collection[str], inputs: Tensors) -> dict[str, Tensors]:
        if set(names) != {"terms", "shade"}:
            return super().run_signatures(names, inputs)
        traced, terms = self.generate_terms(inputs)
        refined = terms["refined"]
        return {"terms": make_terms_outputs(traced, refined), "shade": make_shade_outputs(traced, refined)}

    def shape(self, inputs: Tensors) -> Tensors:
        return g.select_tensors(run_network(self.parts["shape"], inputs), "object_near", "object_far")

    def ground(self, inputs: Tensors) -> Tensors:
        return {"depth": compute_ground_depth(inputs["intrinsics"], inputs["up"], inputs["object_box"])}
