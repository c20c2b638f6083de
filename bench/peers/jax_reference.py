"""The workloads in JAX: backpropagation through time under lax.scan.

Feed-forward products are faster taken for all steps at once, so each layer has a scan of its own.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import published
from jax import Array
from jax.lax import stop_gradient
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from workload import MEMBRANE_LEAK, READOUT_LEAK, Gradient, Rule, Weights, Workload

from peers.jax_ops import cross_entropy, spike, spike_with

Params = dict[str, Array]
# scan(step, count, currents) runs step(states, current) -> (states, output) from `count` states of
# zeros, and gives the outputs.
Scan = Callable[[Callable[[Any, Any], tuple[Any, Array]], int, Any], Array]


def _leaky(scan: Scan, currents: Array, leak: Any = READOUT_LEAK) -> Array:
    def step(states: Any, current: Array) -> tuple[Any, Array]:
        y = leak * states[0] + current
        return (y,), y

    return scan(step, 1, currents)


def _fire(scan: Scan, currents: Array, w_rec: Array | None = None) -> Array:
    def step(states: Any, current: Array) -> tuple[Any, Array]:
        z = spike(states[0] - 1)
        v = MEMBRANE_LEAK * states[0] + current - stop_gradient(z)
        v = v if w_rec is None else v + z @ w_rec
        return (v,), v

    return spike(scan(step, 1, currents) - 1)


def _lif(scan: Scan, w: Params, x: Array) -> Array:
    return _leaky(scan, _fire(scan, x @ w["w_in"], w["w_rec"]) @ w["w_out"])


def _convolutional(scan: Scan, w: Params, x: Array) -> Array:
    rows = x.shape[:2]
    for kernel in (w["w_in"], w["w_in2"]):
        currents = jax.lax.conv_general_dilated(
            jax.lax.collapse(x, 0, 2),
            kernel,
            window_strides=(2, 2),
            padding="VALID",
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
        )
        x = _fire(scan, currents.reshape(*rows, *currents.shape[1:]))
    return _leaky(scan, x.reshape(*rows, -1) @ w["w_out"])


def _gru(scan: Scan, w: Params, x: Array) -> Array:
    inputs = x.shape[-1]
    gates = jnp.hstack([w["w_update"], w["w_reset"]])
    gates_rec, fresh_rec = gates[inputs:], w["w_fresh"][inputs:]

    def step(states: Any, currents: Any) -> tuple[Any, Array]:
        (v,), (to_fresh, to_gates) = states, currents
        update, reset = jnp.split(jax.nn.sigmoid(to_gates + v @ gates_rec), 2, axis=-1)
        v = (1 - update) * v + update * jnp.tanh(to_fresh + (reset * v) @ fresh_rec)
        return (v,), v

    return _leaky(scan, scan(step, 1, (x @ w["w_fresh"][:inputs], x @ gates[:inputs])) @ w["w_out"])


def _two_gaussians(s: Array) -> Array:
    def density(sigma: float) -> Array:
        return jnp.exp(-0.5 / sigma**2 * s**2) * (1 / (sigma * math.sqrt(2 * math.pi)))

    return 0.5 * (1.15 * density(0.5) - 0.3 * density(3))


def _resonator(scan: Scan, w: Params, x: Array) -> Array:
    dt, omega, fire = published.RESONATOR_STEP, w["omega"], spike_with(_two_gaussians)
    damping = (jnp.sqrt(1 - (dt * omega) ** 2) - 1) / dt - abs(w["c"])

    def step(states: Any, current: Array) -> tuple[Any, Array]:
        u, v, q, z = states
        b = damping - q
        new_u = u + dt * (b * u - omega * v + current + z @ w["w_rec"])
        z = fire(new_u - 1 - q)
        return (new_u, v + dt * (omega * u + b * v), published.REFRACTORY_LEAK * q + z, z), z

    leak = jnp.exp(-1 / w["tau_out"])
    return _leaky(scan, (1 - leak) * (scan(step, 4, x @ w["w_in"]) @ w["w_out"]), leak)


def _adaptive_layer(scan: Scan, w: Params, x: Array) -> Array:
    alpha, beta = jnp.exp(-1 / w["tau_u"]), jnp.exp(-1 / w["tau_w"])
    a, b = ((1 - beta) * published.ADAPTATION_GAIN * w[name] for name in "ab")
    gain, fire = 1 - alpha, spike_with(lambda s: 0.5 * jnp.exp(-5 * abs(s)))

    def step(states: Any, current: Array) -> tuple[Any, Array]:
        u, adaptation, z = states
        p = alpha * u + gain * (current + z @ w["w_rec"] - adaptation)
        z = fire(p - 1)
        u = p * (1 - stop_gradient(z))
        return (u, beta * adaptation + a * u + b * z, z), z

    return scan(step, 3, x @ w["w_in"] + w["bias"])


def _adaptive(scan: Scan, w: Params, x: Array) -> Array:
    for n in "12":
        x = _adaptive_layer(scan, {name[:-1]: w[name] for name in w if name.endswith(n)}, x)
    leak = published.ADAPTIVE_READOUT_LEAK
    return _leaky(scan, (1 - leak) * (x @ w["w_out"]), leak)


def _hodgkin_huxley(scan: Scan, w: Params, x: Array) -> Array:
    def step(states: Any, current: Array) -> tuple[Any, Array]:
        i = published.CURRENT_LEAK * states[4] + current
        new = published.hodgkin_huxley_step(jnp, *states[:4], i, w["g_na"], w["g_k"])
        return (*new, i), new[0]

    return _leaky(scan, spike(0.02 * scan(step, 5, x @ w["w_in"]) - 1) @ w["w_out"])


MODELS = {
    "lif": _lif,
    "resonator": _resonator,
    "adaptive": _adaptive,
    "hodgkin-huxley": _hodgkin_huxley,
    "gru": _gru,
    "convolutional": _convolutional,
}


def prepare(
    workload: Workload,
    _: Rule,
    device: str = "cpu",
    dtype: str = "float32",
    unroll: int | None = None,
    recompute: bool = False,
    shards: int = 1,
    from_host: bool = False,
) -> Gradient:
    """With `recompute` the tape holds only the states. `shards` splits the batch among so many
    CPU devices, if they divide it: XLA seldom spreads one scan over the cores by itself. With
    `from_host`, each call sends the input, as small as it comes, and fetches the gradients.
    """
    shards = math.gcd(shards, workload.spikes.shape[1])
    jax.config.update("jax_enable_x64", dtype == "float64")
    jax.config.update("jax_num_cpu_devices", shards)
    # On a GPU, each round of a loop costs several launches.
    unroll = unroll or (1 if device == "cpu" else 10)

    def scan(step: Any, count: int, currents: Any) -> Array:
        zeros = jnp.zeros_like(jax.tree.leaves(currents)[0][0])
        step = jax.checkpoint(step, prevent_cse=False) if recompute else step
        return jax.lax.scan(step, (zeros,) * count, currents, unroll=unroll)[1]

    def loss(weights: Params, x: Array, labels: Array) -> Array:
        return cross_entropy(MODELS[workload.model](scan, weights, x.astype(dtype)), labels)

    differentiate = jax.value_and_grad(loss)
    weights = {name: values.astype(dtype) for name, values in workload.weights.items()}
    labels = workload.labels.reshape(-1, workload.spikes.shape[1])
    inputs = weights, workload.spikes.astype(dtype), labels
    if shards == 1:
        compiled, inputs = jax.jit(differentiate), jax.device_put(inputs)
    else:
        compiled, inputs = _sharded(differentiate, inputs)

    def gradient() -> tuple[float, Weights]:
        if from_host:
            value, grads = jax.device_get(compiled(inputs[0], workload.spikes, labels))
        else:
            value, grads = jax.block_until_ready(compiled(*inputs))
        return float(value), grads

    return gradient


def _sharded(differentiate: Callable[..., Any], inputs: tuple[Any, ...]) -> tuple[Any, Any]:
    mesh = Mesh(jax.devices(), "batch")
    whole, by_sample = PartitionSpec(), PartitionSpec(None, "batch")
    specs = whole, by_sample, by_sample
    averaged = jax.shard_map(
        lambda *shard: jax.lax.pmean(differentiate(*shard), "batch"),
        mesh=mesh,
        in_specs=specs,
        out_specs=whole,
        check_vma=False,
    )
    places = tuple(NamedSharding(mesh, spec) for spec in specs)
    return jax.jit(averaged), jax.device_put(inputs, places)
