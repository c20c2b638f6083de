"""The published neurons in HYPR (Baronig et al. 2025), imported from a checkout of IMLTUGraz/HYPR.

It runs its own neurons, with the workload's sizes, input and weights. Its rule is close to d_rtrl
with no window, and so lacks the product with the recurrent matrix that a window of 1 adds. It also
differs within the hidden layers: the recurrent traces take this step's spikes, for instance. So:

- On the resonator, the loss and the readout's gradients are checked against ours.
- Its SE-adLIF adapts to the spike of the step before, so it is another model, and is only timed.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import published
from flax import nnx
from workload import Gradient, Rule, Weights, Workload

RESONATOR = {
    "thr": 1.0,
    "dt": published.RESONATOR_STEP,
    "exponential_b": False,
    "exponential_omega": False,
    "use_exponential": False,
    "surrogate_gradient": "double_gaussian",
    "omega_range": (15, 50),
    "b_range": (0.1, 1),
}
# It learns time constants as positions in a range. In [0, 1] they stand for themselves.
ADAPTIVE = {
    "thr": 1.0,
    "adapt_coeff": published.ADAPTATION_GAIN,
    **dict.fromkeys(("tau_u_range", "tau_w_range", "a_range", "b_range"), (0, 1)),
}
READOUT = {"interpolation_tau": False, "tau_u_range": (3, 3)}


def _build(workload: Workload) -> Any:
    from hypr.hypr_trainable_base import maybe_hypr_class_factory
    from models.adlif_jax import AdLIF
    from models.brf_jax import BRF
    from models.li_jax import LI
    from models.multi_layer_rnn import MultiLayerRNN

    is_resonator = workload.model == "resonator"
    w = {name: jnp.asarray(values) for name, values in workload.weights.items()}
    neurons, classes = w["w_out"].shape
    model = MultiLayerRNN(
        hidden_layer_class=maybe_hypr_class_factory(BRF if is_resonator else AdLIF, True),
        hidden_layer_params=RESONATOR if is_resonator else ADAPTIVE,
        hidden_layer_dim=neurons,
        hidden_layer_recurrent=True,
        hidden_layer_kernel_initializer="zeros",
        hidden_layer_rec_initializer="zeros",
        hidden_layer_bias=True,
        num_hidden_layers=1 if is_resonator else 2,
        output_layer_class=maybe_hypr_class_factory(LI, True),
        output_layer_params=READOUT,
        output_layer_initializer="zeros",
        input_dim=workload.spikes.shape[2],
        output_dim=classes,
        rngs=nnx.Rngs(0),
    )
    model.output_layer.linear.kernel.value = w["w_out"]
    for layer, n in zip(model.layers, [""] if is_resonator else "12", strict=True):
        layer.linear.kernel.value = w["w_in" + n]
        layer.recurrent.kernel.value = w["w_rec" + n]
        if is_resonator:
            layer.params.value = {"omega": w["omega"], "b_offset": w["c"]}
            model.output_layer.params.value = {"tau_u": w["tau_out"]}
        else:
            layer.linear.bias.value = w["bias" + n]
            layer.params.value |= {name: w[name + n] for name in ("tau_u", "tau_w", "a", "b")}
    return model


def prepare(workload: Workload, _: Rule, folder: str, chunk: int | None = None) -> Gradient:
    """It takes at most `chunk` steps at a time, and carries its traces between them. The whole
    sequence at once is fastest, and is what its own recipes for these tasks do.
    """
    sys.path.insert(0, folder)
    from train import run_model_hypr

    steps, batch, inputs = workload.spikes.shape
    chunk = max(size for size in range(1, (chunk or steps) + 1) if steps % size == 0)
    model = _build(workload)
    structure, params = nnx.split(model)

    def in_chunks(sequence: Any) -> jax.Array:
        return jnp.asarray(sequence, jnp.float32).reshape(-1, chunk, batch, sequence.shape[-1])

    labels = np.broadcast_to(workload.labels, (steps, batch))
    targets = jax.nn.one_hot(labels, model.output_layer.out_features)
    chunks = [in_chunks(sequence).swapaxes(1, 2) for sequence in (workload.spikes, targets)]

    @jax.jit
    def run(params: Any, chunks: Any) -> Any:
        def accumulate(carry: Any, piece: Any) -> Any:
            (total, state), (x, wanted) = carry, piece
            (loss, (_, state)), grads = nnx.value_and_grad(run_model_hypr, has_aux=True)(
                nnx.merge(structure, params), x, 1.0, wanted, state
            )
            return (jax.tree.map(jnp.add, total, grads), state), loss

        start = jax.tree.map(jnp.zeros_like, params), model.initialize_carry((batch, inputs))
        (total, _), losses = jax.lax.scan(accumulate, start, chunks)
        return losses.sum() / steps, jax.tree.map(lambda grad: grad / steps, total)

    def gradient() -> tuple[float, Weights]:
        loss, grads = jax.block_until_ready(run(params, chunks))
        if workload.model != "resonator":
            return float(loss), {}
        readout = grads["output_layer"]
        return float(loss), {
            "w_out": readout["linear"]["kernel"].value,
            "tau_out": readout["params"].value["tau_u"],
        }

    return gradient
