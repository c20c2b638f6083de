"""One event benchmark in spiketrace. Each product is a call from Python."""

import sys

import event_workloads as work
from coba import Coba

import spiketrace as st


def main(kind: str, size: int) -> None:
    if kind == "coba":
        learner = st.compile(Coba(size), inputs=("batch", 1))

        def rate() -> float:
            result = learner.simulate(work.COBA_STEPS, record_spikes=["spikes"])
            return len(result.spikes["spikes"].steps) / size

        return work.report([rate], 1)
    if kind == "compact":
        vectors = work.spike_vectors(size)
        return work.report(
            [lambda: sum(st.CompactBinary.from_array(x).n_active[0] for x in vectors)], work.VECTORS
        )

    shape = work.NEURONS, work.NEURONS
    matrix = {
        "stored": lambda: st.CSR(work.stored_synapses(size), shape=shape),
        "generated": lambda: st.JITCUniformR((0, 1, size / work.NEURONS, 1), shape=shape),
        "dense": lambda: work.dense_weights(size),
    }[kind]()
    vectors = work.spike_vectors(matrix.shape[0])

    def products() -> float:
        total = st.BinaryArray(vectors[0]) @ matrix
        for x in vectors[1:]:
            total += st.BinaryArray(x) @ matrix
        return total.sum()

    work.report([products], work.VECTORS)


if __name__ == "__main__":
    main(*work.parse(sys.argv[1]))
