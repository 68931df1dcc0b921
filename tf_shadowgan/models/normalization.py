"""Batch normalisation that trains with TensorFlow's fused kernel."""

import keras
from keras import ops

from ..ops.geometry import Tensor, serializable


@serializable
class BatchNormalization(keras.layers.BatchNormalization):
    """Keras's layer, with the same results. On a CPU, the fused kernel and its gradient take 40% of the time.

    A `.keras` file stores weights under the layer's class name, so this class must keep the name of its base.
    """

    def call(self, inputs: Tensor, training: bool | None = None, mask: Tensor | None = None) -> Tensor:
        is_standard = self.scale and self.center and not (self.renorm or self.synchronized) and mask is None
        is_channels_last_image = len(inputs.shape) == 4 and self.axis in (-1, 3)
        has_fused_kernel = keras.backend.backend() == "tensorflow" and is_standard and is_channels_last_image
        if training and self.trainable and has_fused_kernel:
            return self._normalize_fused(inputs)
        return super().call(inputs, training=training, mask=mask)

    def _normalize_fused(self, inputs: Tensor) -> Tensor:
        import tensorflow as tf

        outputs, mean, unbiased_variance, *_ = tf.raw_ops.FusedBatchNormV3(
            x=ops.cast(inputs, "float32"),
            scale=self.gamma.value,
            offset=self.beta.value,
            mean=[],
            variance=[],
            epsilon=self.epsilon,
        )
        sample_count = ops.cast(ops.prod(ops.shape(inputs)[:-1]), "float32")
        variance = unbiased_variance * ((sample_count - 1.0) / sample_count)
        for average, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            average.assign(average * self.momentum + ops.stop_gradient(value) * (1.0 - self.momentum))
        return ops.cast(outputs, self.compute_dtype)
