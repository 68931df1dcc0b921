"""A graph with fused functions must compute the values and gradients of the same graph without them."""

import numpy as np
import pytest
import tensorflow as tf

from tf_shadowgan.ops import geometry as g
from tf_shadowgan.ops import sampling
from tf_shadowgan.ops.fusion import enable_fusion
from tf_shadowgan.ops.real_occluders import compute_clearance


def make_uniform_tensors(*shapes):
    rng = np.random.default_rng(0)
    return [tf.constant(rng.uniform(0.1, 0.9, shape), tf.float32) for shape in shapes]


def trace_with_gradients(function, inputs, is_fused):
    """Return the graph's number of XLA calls, and its output followed by the gradient of each input."""

    def compute_results(*tensors):
        with enable_fusion(is_fused), tf.GradientTape() as tape:
            tape.watch(tensors)
            output = function(*tensors)
            loss = tf.reduce_sum(tf.square(output))
        return [output, *map(tf.convert_to_tensor, tape.gradient(loss, tensors))]

    concrete_function = tf.function(compute_results, autograph=False).get_concrete_function(*inputs)
    call_count = sum("_XlaMustCompile" in node.attr for node in concrete_function.graph.as_graph_def().node)
    return call_count, concrete_function(*inputs)


def march_rays(slab_centre, slab_radius, origin, direction):
    camera = g.PinholeCamera(tf.constant([[1.0, 1.0, 0.0, 0.0]] * origin.shape[0]))
    origin, direction = g.Vector3(origin, origin * 0.5, origin + 1.0), g.Vector3(direction, -direction, direction)
    return compute_clearance(camera, origin, direction, slab_centre, slab_radius)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (sampling.sample_bilinear, [(2, 8, 8), (2, 5, 5), (2, 5, 5)]),
        (march_rays, [(2, 128, 128), (2, 128, 128), (2, 1, 6), (2, 4, 6)]),
    ],
    ids=["bilinear", "clearance"],
)
def test_fusion_keeps_values_and_gradients(function, shapes):
    inputs = make_uniform_tensors(*shapes)
    plain_call_count, expected_results = trace_with_gradients(function, inputs, is_fused=False)
    fused_call_count, actual_results = trace_with_gradients(function, inputs, is_fused=True)
    assert plain_call_count == 0 and fused_call_count >= 2
    for actual, expected in zip(actual_results, expected_results, strict=True):
        assert np.any(expected)
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_a_batch_has_the_clearance_of_its_single_scenes():
    inputs = make_uniform_tensors((2, 128, 128), (2, 128, 128), (2, 1, 6), (2, 4, 6))
    expected = [march_rays(*(tensor[scene : scene + 1] for tensor in inputs)) for scene in range(2)]
    np.testing.assert_allclose(march_rays(*inputs), np.concatenate(expected), atol=1e-5)


def test_sampling_an_image_equals_resampling_its_channels():
    (image,) = make_uniform_tensors((2, 9, 12, 3))
    box = g.split_box(tf.constant([[0.1, 0.2, 0.7, 0.9], [0.0, 0.0, 1.0, 1.0]]))
    expected = g.stack_channels([sampling.resample_box(plane, box, 16) for plane in g.split_channels(image)])
    np.testing.assert_allclose(sampling.sample_image_grid(image, *g.make_grid(box, 16)), expected, atol=1e-6)
