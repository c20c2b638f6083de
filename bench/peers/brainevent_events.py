"""One event benchmark in brainevent, inside a scan, by each of its ways that might be fastest."""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import brainevent as be
import event_workloads as work
import jax
import jax.numpy as jnp
import numpy as np
from brainevent._event.compact import binary_1d_array_index_p_call

Variants = Iterator[Callable[[], float]]


def scanned(
    function: Callable[..., Any], zero: Any, vectors: np.ndarray, *arguments: Any
) -> Callable[[], float]:
    @jax.jit
    def total(xs: Any, *rest: Any) -> Any:
        return jax.lax.scan(lambda sum_, x: (sum_ + function(x, *rest), None), zero, xs)[0].sum()

    on_device = jnp.asarray(vectors)
    return lambda: float(total(on_device, *arguments))


def compact(size: int) -> Variants:
    # Its plain loop, which from_array does not select. It lists the spikes and packs no bits.
    def count(x: Any) -> Any:
        return binary_1d_array_index_p_call(x, backend="numba")[1]

    yield scanned(count, jnp.zeros(1, int), work.spike_vectors(size))


def product(matrix: Any) -> Callable[[], float]:
    zero, vectors = jnp.zeros(matrix.shape[1]), work.spike_vectors(matrix.shape[0])
    return scanned(lambda x, m: be.BinaryArray(x) @ m, zero, vectors, matrix)


def stored(each: int) -> Variants:
    weights, targets, offsets = map(jnp.asarray, work.stored_synapses(each))
    shape = work.NEURONS, work.NEURONS
    yield product(be.CSR((weights, targets, offsets), shape=shape))
    yield product(
        be.FixedNumPerPre((weights.reshape(-1, each), targets.reshape(-1, each)), shape=shape)
    )


def generated(each: int) -> Variants:
    shape = work.NEURONS, work.NEURONS
    matrix = be.JITCUniformR((0.0, 1.0, each / work.NEURONS, 1), shape=shape, corder=True)
    yield scanned(
        lambda x: be.BinaryArray(x) @ matrix,
        jnp.zeros(work.NEURONS),
        work.spike_vectors(work.NEURONS),
    )


def dense(size: int) -> Variants:
    yield product(jnp.asarray(work.dense_weights(size)))


def coba(neurons: int) -> Variants:
    targets, start = work.coba_network(neurons)
    split = neurons * 4 // 5
    excite, inhibit = (
        be.FixedNumPerPre((jnp.float32(weight), jnp.asarray(part)), shape=(len(part), neurons))
        for weight, part in ((0.6, targets[:split]), (6.7, targets[split:]))
    )

    def step(carry: Any, _: None) -> Any:
        v, ge, gi, left, count = carry
        spikes = v >= -50
        ge = ge * np.exp(-0.1 / 5) + be.BinaryArray(spikes[:split]) @ excite
        gi = gi * np.exp(-0.1 / 10) + be.BinaryArray(spikes[split:]) @ inhibit
        v, left = v - 10 * spikes, jnp.where(spikes, 49, left - 1)
        conductance = 1 + ge + gi
        rest = (-40 - 80 * gi) / conductance
        v = jnp.where(left < 1, rest + (v - rest) * jnp.exp(-0.1 / 20 * conductance), v)
        return (v, ge, gi, left, count + spikes), None

    def rate(v: Any, unroll: int) -> Any:
        zeros, counts = jnp.zeros(neurons), jnp.zeros(neurons, int)
        end = jax.lax.scan(
            step, (v, zeros, zeros, counts, counts), length=work.COBA_STEPS, unroll=unroll
        )[0]
        return end[-1].mean()

    for unroll in (1, 4):
        compiled = jax.jit(functools.partial(rate, unroll=unroll))
        yield lambda run=compiled: float(run(jnp.asarray(start, jnp.float32)))


def with_and_without_threads(kind: str, size: int) -> Variants:
    for parallel in (False, True):
        be.config.set_numba_parallel(parallel)
        jax.clear_caches()
        yield from globals()[kind](size)


if __name__ == "__main__":
    kind, size = work.parse(sys.argv[1])
    work.report(with_and_without_threads(kind, size), 1 if kind == "coba" else work.VECTORS)
