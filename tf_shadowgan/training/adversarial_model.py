"""The training and test steps of a GAN with one optimiser, for the TensorFlow and JAX backends."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from ..ops.fusion import enable_fusion
from ..ops.geometry import Tensor, Tensors
from .distribution import count_machines
from .keras_internals import PrebuiltModel


class AdversarialModel(PrebuiltModel):
    """A model with two losses: `discriminator` updates the discriminator's weights, and `loss` updates all others."""

    discriminator: keras.Model

    def set_logged_names(self, names: Sequence[str]) -> None:
        """Log the running means of these values of `compute_losses`."""
        self._means = [keras.metrics.Mean(name=name, dtype="float32") for name in names]

    def compute_losses(self, batch: Tensors, training: bool = False) -> Tensors:
        """Return the scalar losses `loss` and `discriminator`, and any other values to log."""
        raise NotImplementedError

    @property
    def metrics(self) -> list[keras.Metric]:
        return list(self._means)

    @property
    def metrics_variables(self) -> list[keras.Variable]:
        return [variable for metric in self._means for variable in metric.variables]

    def train_step(self, *args: Any) -> Any:
        if keras.backend.backend() == "jax":
            return self._run_jax_train_step(*args)
        return self._run_tensorflow_train_step(*args)

    def test_step(self, *args: Any) -> Any:
        if keras.backend.backend() != "jax":
            return self._update_metrics(self._compute_tensorflow_losses(*args))
        (trainable, non_trainable, metric_state), batch = args
        with self._make_stateless_scope(trainable, non_trainable):
            values = self.compute_losses(batch)
        logs, metric_state = self._update_metrics_stateless(metric_state, values)
        return logs, (trainable, non_trainable, metric_state)

    def _group_variables_by_loss(self) -> dict[str, list[int]]:
        """Return, for each loss name, the indices in `trainable_variables` of the variables that it updates."""
        discriminator_ids = {id(variable) for variable in self.discriminator.trainable_variables}
        groups: dict[str, list[int]] = {}
        for index, variable in enumerate(self.trainable_variables):
            groups.setdefault("discriminator" if id(variable) in discriminator_ids else "loss", []).append(index)
        return groups

    def _update_metrics(self, values: Tensors) -> Tensors:
        for metric in self._means:
            metric.update_state(values[metric.name])
        results = {metric.name: metric.result() for metric in self._means}
        tf_strategy = getattr(self, "distribute_strategy", None)
        if tf_strategy and count_machines(tf_strategy) > 1:
            return {name: result[None] for name, result in results.items()}  # across machines Keras averages axis 0
        return results

    def _compute_tensorflow_losses(self, batch: Tensors, training: bool = False) -> Tensors:
        """Call `compute_losses`, with fusion in a graph for a CPU that XLA does not compile as a whole."""
        import tensorflow as tf

        is_plain_graph = not (self.jit_compile or tf.executing_eagerly())
        with enable_fusion(is_plain_graph and tf.test.is_built_with_xla() and not tf.config.get_visible_devices("GPU")):
            # There is no control flow to convert, and AutoGraph's analysis is slow.
            return tf.autograph.experimental.do_not_convert(self.compute_losses)(batch, training=training)

    def _run_tensorflow_train_step(self, batch: Tensors) -> Tensors:
        import tensorflow as tf

        variables, groups = self.trainable_variables, self._group_variables_by_loss()
        replica_count = self.distribute_strategy.num_replicas_in_sync
        with tf.GradientTape(persistent=True) as tape:
            values = self._compute_tensorflow_losses(batch, training=True)
            scaled_losses = {name: self.optimizer.scale_loss(values[name] / replica_count) for name in groups}
        gradients: dict[int, Tensor] = {}
        for name, indices in groups.items():
            group_gradients = tape.gradient(scaled_losses[name], [variables[index] for index in indices])
            gradients |= zip(indices, group_gradients, strict=True)
        if replica_count > 1:
            # Loss scaling checks one replica's gradients to skip a step, so any replica's overflow must reach all.
            nan_if_overflowed = 0.0 * tf.linalg.global_norm([*gradients.values()])
            gradients[0] += tf.distribute.get_replica_context().all_reduce("SUM", nan_if_overflowed)
        self.optimizer.apply([gradients[index] for index in range(len(variables))], variables)
        return self._update_metrics(values)

    def _run_jax_train_step(self, state: tuple[Any, ...], batch: Tensors) -> tuple[Tensors, tuple[Any, ...]]:
        import jax

        trainable, non_trainable, optimizer_state, metric_state = state
        groups = self._group_variables_by_loss()

        def compute_scaled_losses(trainable: list[Tensor]) -> tuple[Tensors, tuple[Tensors, list[Tensor]]]:
            with self._make_stateless_scope(trainable, non_trainable, optimizer_state) as scope:
                values = self.compute_losses(batch, training=True)
                scaled_losses = {name: self.optimizer.scale_loss(values[name]) for name in groups}
            updated_non_trainable = [scope.get_current_value(variable) for variable in self.non_trainable_variables]
            return scaled_losses, (values, updated_non_trainable)

        scaled_losses, compute_vjp, auxiliary_outputs = jax.vjp(compute_scaled_losses, trainable, has_aux=True)
        values, non_trainable = auxiliary_outputs
        gradients = list(trainable)
        for name, indices in groups.items():
            cotangents = {key: ops.full_like(loss, float(key == name)) for key, loss in scaled_losses.items()}
            (loss_gradients,) = compute_vjp(cotangents)
            for index in indices:
                gradients[index] = loss_gradients[index]
        trainable, optimizer_state = self.optimizer.stateless_apply(optimizer_state, gradients, trainable)
        logs, metric_state = self._update_metrics_stateless(metric_state, values)
        return logs, (trainable, non_trainable, optimizer_state, metric_state)

    def _make_stateless_scope(
        self, trainable: list[Tensor], non_trainable: list[Tensor], optimizer_state: Sequence[Tensor] = ()
    ) -> keras.StatelessScope:
        variables = [*self.trainable_variables, *self.non_trainable_variables, *self.optimizer.variables]
        return keras.StatelessScope(list(zip(variables, [*trainable, *non_trainable, *optimizer_state], strict=False)))

    def _update_metrics_stateless(self, metric_state: list[Tensor], values: Tensors) -> tuple[Tensors, list[Tensor]]:
        with keras.StatelessScope(list(zip(self.metrics_variables, metric_state, strict=True))) as scope:
            logs = self._update_metrics(values)
        return logs, [scope.get_current_value(variable) for variable in self.metrics_variables]
