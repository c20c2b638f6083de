import json
from pathlib import Path

import numpy as np
import pytest
from models import compile_sketch

import spiketrace as st

CASES = json.loads((Path(__file__).parents[1] / "golden" / "events.json").read_text())["cases"]


def input_of(case):
    x = np.zeros(case["shape"], case["dtype"])
    if "values" in case:
        return np.array([float(v) for v in case["values"]]).astype(x.dtype).reshape(x.shape)
    x.flat[case["on"]] = 1
    return x


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_recorded_cases(case):
    x, make = input_of(case), getattr(st.CompactBinary, case["call"])
    arguments = [x, case["bit_width"]] if "bit_width" in case else [x]
    if "peer_quirk" in case:
        active = np.flatnonzero(x if x.ndim == 1 else x.any(axis=1))
        assert make(x).active_ids[: make(x).n_active[0]].tolist() == active.tolist()
    elif "error" in case:
        with pytest.raises(ValueError, match=r"axes|axis|bit_width"):
            make(*arguments)
    else:
        spikes = make(*arguments)
        assert {
            "packed_shape": list(spikes.packed.shape),
            "packed": spikes.packed.ravel().tolist(),
            "active_ids": spikes.active_ids.tolist(),
            "n_active": spikes.n_active[0],
            **{name: getattr(spikes, name) for name in ("n_orig", "batch_size", "ndim", "size")},
        } == case["expect"]
        assert spikes.to_dense() is x


def test_packing_agrees_with_numpy_on_every_axis_and_layout(rng):
    x = (rng.random((35, 3, 70)) < 0.3) * rng.choice([1e-60, -2.0, np.nan], (35, 3, 70))
    packed = st.BitPackedBinary(x).transpose(2, 0, 1)
    for axis, words in enumerate(packed.packed):
        octets = np.ascontiguousarray(np.moveaxis(words, axis, -1)).view(np.uint8)
        bits = np.unpackbits(octets, -1, packed.shape[axis], "little")
        assert (bits == np.moveaxis(packed.value != 0, axis, -1)).all()
        assert (words == st.bitpack(packed.value, axis)).all()


@pytest.mark.parametrize("density", [0.001, 0.01, 0.5])
def test_a_long_vector_is_listed_in_pieces(density, rng):
    x = rng.random(700_001) < density
    spikes = st.CompactBinary.from_array(x)
    assert np.array_equal(spikes.active_ids[: spikes.n_active[0]], np.flatnonzero(x))


def test_deferred_compaction_keeps_to_the_bits():
    x = np.array([0, 2**32, 0])
    spikes = st.CompactBinary.from_array_light(x)
    x[0] = 1
    assert (spikes.n_active.tolist(), spikes.active_ids.tolist()) == ([1], [1, 0, 0])


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"packed": [7]}, "bits of value"),
        ({"packed": [5, 0]}, r"pack into \[1\]"),
        ({"active_ids": [0, 0, 0]}, "each once"),
        ({"active_ids": [0, 3, 0]}, "out of range"),
        ({"n_active": 3}, "2 active"),
        ({"n_orig": -3}, r"\[-3\]"),
        ({"batch_size": 1}, r"\[3, 1\]"),
        ({"bit_width": 64}, "64"),
    ],
)
def test_from_packed_validates(change, phrase):
    parts = {
        "packed": [5],
        "active_ids": [2, 0, 9],
        "n_active": [2],
        "value": [1, 0, 1],
        "n_orig": 3,
    }
    assert st.CompactBinary.from_packed(**parts).active_ids.tolist() == [0, 2, 0]
    with pytest.raises(ValueError, match=phrase):
        st.CompactBinary(**parts | change)


def test_sizes_that_overflow_are_refused_at_once():
    with pytest.raises(ValueError, match="overflows"):
        st.CompactBinary.from_array(np.broadcast_to(False, 2**31))


def test_events_binarise_in_and_into_a_step():
    x = np.array([[[0, -3.5, 2]]])
    plain = compile_sketch(lambda _, u: u, [3])
    assert plain.run(st.BinaryArray(x)).outputs.tolist() == [[[0, 1, 1]]]
    marked = compile_sketch(
        lambda m, u: st.BinaryArray(u * m.w) @ np.eye(3), [3], w=st.Param(np.ones(3))
    )
    result = marked.backward(x, np.ones((1, 1, 3)))
    assert (result.outputs.tolist(), result.grads["w"].tolist()) == ([[[0, 1, 1]]], [0, -3.5, 2])
