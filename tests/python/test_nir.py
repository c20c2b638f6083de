import csv
import itertools
import json

import h5py
import nir
import numpy as np
import pytest
from models import Net, compile_sketch

import spiketrace as st
from spiketrace import nn


def table(source):
    return np.loadtxt(source, delimiter=",", ndmin=2)


def test_the_single_neuron(data, command, tmp_path):
    current, voltage, _ = table(data / "nir/lif/lif_norse.csv").T
    np.savetxt(tmp_path / "in.csv", current)
    run = ("run", data / "nir/lif/lif_norse.nir", "in.csv", "--dt", 1e-4)
    assert list(np.flatnonzero(table(command(*run).stdout.split()))) == [460, 510, 710, 760]
    np.testing.assert_allclose(
        table(command(*run, "--record", "1.voltage").stdout.split())[:, 0], voltage, atol=1e-7
    )
    assert "--dt" in command(*run[:3], status=1).stderr
    assert table(
        command("run", data / "nir/irregular/lif_rockpool.nir", *run[2:]).stdout.split()
    ).any()


def test_the_recurrent_network(data, command):
    folder = data / "nir/braille"
    run = ("run", folder / "braille_noDelay_bias_zero.nir", folder / "input.csv", "--dt", 1e-4)
    np.testing.assert_array_equal(
        table(command(*run).stdout.split()), table(folder / "output_computed.csv")
    )
    np.testing.assert_array_equal(
        table(command(*run, "--record", "lif1.lif").stdout.split()),
        table(folder / "hidden_snntorch.csv"),
    )
    message = command(
        "run", data / "nir/irregular/braille_noDelay_bias_zero_subgraph.nir", *run[2:], status=1
    ).stderr
    assert "the edge" in message and "'lif'" in message


@pytest.mark.filterwarnings("ignore:.*cut off")
def test_the_convolutional_network(data, command, tmp_path):
    model = st.from_nir(data / "nir/cnn/cnn_sinabs.nir")
    learner = st.compile(model, inputs=model.inputs)
    rows = list(csv.DictReader((data / "nir/cnn/expected_counts.csv").open()))
    for row in rows:
        x = st.load_dataset(
            data / "nmnist" / row["file"], binning=st.Binning(1e-3, 300), inputs=model.inputs[1:]
        ).inputs
        assert learner.run(x).outputs.sum((0, 1)).tolist() == [
            int(row[f"out{k}"]) for k in range(10)
        ]
    assert len(rows) == 100
    st.to_nir(learner, tmp_path / "again.nir")
    assert (
        sum(
            isinstance(node, nir.Conv2d) for node in nir.read(tmp_path / "again.nir").nodes.values()
        )
        == 3
    )
    again = command("run", "again.nir", data / "nmnist" / row["file"], "--dt", 1e-3, "--steps", 300)
    np.testing.assert_array_equal(table(again.stdout.split()), learner.run(x).outputs[:, 0])


def test_an_imported_graph_trains_further(data, command, tmp_path, rng):
    labels = rng.integers(7, size=256)
    np.save(
        tmp_path / "x.npy",
        rng.random((256, 30, 12)) < np.where(np.arange(12) == labels[:, None, None], 0.8, 0.02),
    )
    np.save(tmp_path / "y.npy", labels)
    graph, samples = (
        data / "nir/braille/braille_noDelay_bias_zero.nir",
        ("x.npy", "--labels", "y.npy", "--dt", 1e-4, "--json"),
    )
    before = json.loads(command("eval", graph, *samples).stdout)["accuracy"]
    command("train", *samples, "--init", graph, "--epochs", 30)
    after = json.loads(command("eval", "run", *samples).stdout)["accuracy"]
    assert before < 0.4 and after > 0.8
    command("export", "run", "--to", "nir")
    assert json.loads(command("eval", "run/model.nir", *samples).stdout)[
        "accuracy"
    ] == pytest.approx(after, abs=0.02)


def test_a_nested_graph_with_a_delay_and_a_subtracting_reset(tmp_path, rng):
    weight, back, ones = rng.normal(size=(3, 2)), rng.normal(size=(3, 3)), np.ones(3)
    inner = nir.NIRGraph(
        {
            "in": nir.Input([3]),
            "lif": nir.LIF(4 * ones, 3 * ones, 0.1 * ones, 0.5 * ones),
            "back": nir.Affine(back, 0.2 * ones),
            "out": nir.Output([3]),
        },
        [("in", "lif"), ("lif", "back"), ("back", "lif"), ("lif", "out")],
    )
    nir.write(
        tmp_path / "a.nir",
        nir.NIRGraph.from_list(nir.Linear(weight), inner, nir.Delay(np.array([0.0, 1, 3]))),
    )
    x = rng.random((40, 1, 2))
    v, spikes = np.full(3, 0.1), [np.zeros(3)] * 3
    for row in x[:, 0]:
        v += (0.1 - v + 3 * (weight @ row + back @ spikes[-1] + 0.2)) / 4
        spikes.append(v > 0.5)
        v -= 0.5 * spikes[-1]
    expected = np.column_stack(
        [np.array(spikes)[3 - d : 43 - d, k] for k, d in enumerate([0, 1, 3])]
    )
    model = st.from_nir(tmp_path / "a.nir", dt=1, reset="subtract")
    np.testing.assert_array_equal(
        st.compile(model, inputs=model.inputs, dtype="float64").run(x).outputs[:, 0], expected
    )
    assert expected.any()


def layered(neurons):
    return nn.Sequential(
        nn.Linear(9, 11, weight_scale=3), neurons, nn.Dropout(0.2), nn.LeakyReadout(11, 4)
    )


MODELS = {
    "a user's": (Net, "zero", "Threshold"),
    "subtracting": (Net, "subtract", "LIF"),
    "after the leak": (Net, "subtract_after_leak", "LIF"),
    "zero": (
        lambda: layered(nn.Lif(11, tau=nn.TimeConstant(5, 2, True), reset="zero", recurrent=True)),
        "zero",
        "LIF",
    ),
    "current": (
        lambda: layered(nn.CurrentLif(11, reset="zero", recurrent=True)),
        "zero",
        "CubaLIF",
    ),
    "adaptive": (lambda: layered(nn.AdaptiveLif(11, recurrent=True)), "zero", "Threshold"),
    "no leak": (lambda: layered(nn.IntegrateAndFire(11)), "subtract", "IF"),
}


@pytest.mark.parametrize("name", MODELS)
def test_an_export_passes_the_type_checks_and_comes_back_the_same(name, tmp_path, rng):
    make, reset, node_type = MODELS[name]
    np.random.seed(0)
    learner = st.compile(make(), inputs=("batch", 9), dtype="float64")
    learner.set_parameters(
        {k: v + rng.normal(0, 0.1, v.shape) for k, v in learner.parameters().items()}
    )
    st.to_nir(learner, tmp_path / "a.nir", reset=reset)
    assert node_type in {
        type(node).__name__ for node in nir.read(tmp_path / "a.nir", type_check=True).nodes.values()
    }
    model, x = st.from_nir(tmp_path / "a.nir"), rng.random((80, 3, 9)) < 0.4
    np.testing.assert_allclose(
        st.compile(model, inputs=model.inputs, dtype="float64").run(x).outputs,
        learner.run(x).outputs,
        atol=1e-9,
    )
    assert learner.run(x).outputs.std(0).min() > 0.01


def test_convolutions_are_exported_with_channels_first(tmp_path, rng):
    np.random.seed(0)
    network = nn.Sequential(
        nn.Conv2d(2, 3, 3, stride=(2, 1), padding=(1, 3), dilation=(1, 2), weight_scale=3),
        nn.Lif((5, 10, 3), reset="zero"),
        nn.AveragePool((2, 2)),
        nn.Flatten(),
        nn.LeakyReadout(30, 4),
    )
    learner, x = (
        st.compile(network, inputs=("batch", 9, 8, 2), dtype="float64"),
        rng.random((30, 2, 9, 8, 2)) < 0.3,
    )
    st.to_nir(learner, tmp_path / "a.nir")
    nir.read(tmp_path / "a.nir", type_check=True)
    model = st.from_nir(tmp_path / "a.nir")
    np.testing.assert_allclose(
        st.compile(model, inputs=model.inputs, dtype="float64")
        .run(x.transpose(0, 1, 4, 2, 3))
        .outputs,
        learner.run(x).outputs,
        atol=1e-9,
    )


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: nn.Gru(9, 4), "sigmoid|tanh|multiplies"),
        (lambda: nn.Izhikevich(9), r"square .*test_nir.py"),
        (lambda: nn.Lif(9, refractory=2), "NIR cannot hold.*refractory"),
        (lambda: nn.Poisson(9, 0.1), "random numbers"),
    ],
)
def test_what_nir_cannot_hold_is_refused_by_name(make, named, tmp_path):
    with pytest.raises(ValueError, match=named):
        st.to_nir(st.compile(make(), inputs=("batch", 9)), tmp_path / "a.nir")
    assert not list(tmp_path.iterdir())


def write_chain(path, shape, *nodes):
    named = {f"n{k}": node for k, node in enumerate(nodes)}
    named = {"input": nir.Input(np.array(shape)), **named, "output": nir.Output(np.array(shape))}
    nir.write(path, nir.NIRGraph(named, list(itertools.pairwise(named)), type_check=False))
    return path


def imported(path, **options):
    model = st.from_nir(path, **options)
    return st.compile(model, inputs=model.inputs, dtype="float64")


@pytest.mark.parametrize(
    ("shape", "axes"), [((4, 4), (0, 1)), ((3, 4, 4), (0, 1, 2)), ((4, 3, 2), (2, 0, 1))]
)
def test_without_a_convolution_only_a_short_last_axis_is_channels(shape, axes, tmp_path, rng):
    network = nn.Sequential(nn.Flatten(), nn.LeakyReadout(int(np.prod(shape)), 3, seed=0))
    learner = st.compile(network, inputs=("batch", *shape), dtype="float64")
    st.to_nir(learner, tmp_path / "a.nir")
    nir.read(tmp_path / "a.nir", type_check=True)
    x = rng.random((9, 2, *shape))
    moved = x.transpose(0, 1, *(axis + 2 for axis in axes))
    np.testing.assert_allclose(
        imported(tmp_path / "a.nir").run(moved).outputs, learner.run(x).outputs, atol=1e-9
    )


@pytest.mark.parametrize(
    "reorder",
    [lambda x: x[:, ::-1], lambda x: st.transpose(st.reshape(x, (x.shape[0], 2, 3)), (0, 2, 1))],
)
def test_reordered_entries_need_a_matrix_after_them(reorder, tmp_path, rng):
    def compiled(step):
        weight = st.Param(rng.normal(size=(6, 2)))
        return compile_sketch(step, [6], lif=nn.Lif(6, reset="zero"), weight=weight)

    path, x = tmp_path / "a.nir", rng.random((20, 2, 6))
    for step in (lambda m, u: reorder(m.lif(u)), lambda m, u: m.lif(reorder(u).reshape(-1, 6))):
        with pytest.raises(ValueError, match="entries were reordered"):
            st.to_nir(compiled(step), path)
    learner = compiled(lambda m, u: reorder(m.lif(u)).reshape(-1, 6) @ m.weight)
    st.to_nir(learner, path)
    assert learner.run(x).outputs.any()
    np.testing.assert_allclose(imported(path).run(x).outputs, learner.run(x).outputs, atol=1e-9)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("metadata/dt", np.zeros(0), "dt' has 0 numbers; give one"),
        ("metadata/dt", [1e-3, 1e-4], "dt' has 2 numbers; give one"),
        ("edges", [b"input", b"output", b"input"], "has 3 names; give two for each edge"),
    ],
)
def test_a_field_of_the_wrong_size_is_refused(key, value, message, tmp_path):
    path = write_chain(tmp_path / "a.nir", [2])
    with h5py.File(path, "r+") as file:
        file["node"].pop(key, None)
        file["node"][key] = value
    with pytest.raises(ValueError, match=message):
        st.from_nir(path)


ONES, REST = np.ones(2), np.array([-65.0, -70.0])
IN_MILLIVOLTS = {
    "LI": nir.LI(0.02 * ONES, ONES, REST),
    "CubaLI": nir.CubaLI(0.005 * ONES, 0.02 * ONES, ONES, REST),
    "LIF": nir.LIF(0.02 * ONES, ONES, REST, -50 * ONES, REST - 5),
    "CubaLIF": nir.CubaLIF(0.005 * ONES, 0.02 * ONES, ONES, REST, -50 * ONES, REST - 5),
}


@pytest.mark.parametrize("kind", IN_MILLIVOLTS)
def test_neurons_start_at_rest_and_are_exported_so(kind, tmp_path, rng):
    learner = imported(write_chain(tmp_path / "a.nir", [2], IN_MILLIVOLTS[kind]), dt=1e-3)
    x = np.concatenate([np.zeros((10, 1, 2)), rng.uniform(0, 120, (60, 1, 2))])
    i, v, expected = 0, REST, []
    for row in x:
        i = i + (row - i) / 5 if "Cuba" in kind else row
        v = v + (REST - v + i) / 20
        expected.append(v > -50 if "LIF" in kind else v)
        v = np.where(v > -50, REST - 5, v) if "LIF" in kind else v
    assert np.ptp(np.array(expected, float), axis=0).min() > 0
    np.testing.assert_allclose(learner.run(x).outputs, expected, atol=1e-9)
    st.to_nir(learner, tmp_path / "b.nir", dt=1e-3)
    np.testing.assert_allclose(imported(tmp_path / "b.nir").run(x).outputs, expected, atol=1e-9)


def test_a_neuron_that_rests_above_its_threshold_fires_at_the_first_step(tmp_path):
    node = nir.LIF(4 * ONES, ONES, 2 * ONES, np.array([1.0, 3.0]))
    learner = imported(write_chain(tmp_path / "a.nir", [2], node), dt=1)
    assert learner.run(np.zeros((4, 1, 2))).outputs[:, 0].T.tolist() == [[1, 0, 0, 1], [0] * 4]


def test_a_state_that_starts_away_from_rest_is_refused(tmp_path):
    def step(self, x):
        self.v.value = 0.5 * self.v.value + x
        return self.v.value

    with pytest.raises(ValueError, match="initial value of 'v'; start it at 0 or at rest"):
        st.to_nir(compile_sketch(step, [2], v=st.State(2, 1.0)), tmp_path / "a.nir")


def test_subtracting_a_negative_threshold_is_warned_of(tmp_path):
    path = write_chain(tmp_path / "a.nir", [2], IN_MILLIVOLTS["LIF"])
    with pytest.warns(UserWarning, match=r"'n0' loses its threshold.*raises its voltage"):
        st.from_nir(path, dt=1e-3, reset="subtract")


@pytest.mark.filterwarnings("error")
def test_a_time_constant_below_the_step(command, tmp_path):
    node = nir.CubaLI(np.float32([1e-3, 1]), ONES, ONES, 0 * ONES)
    path = write_chain(tmp_path / "a.nir", [2], node)
    st.from_nir(path, dt=1e-3)
    with pytest.warns(UserWarning, match=r"'n0' has a 'tau_syn' of 0.001.*overshoot"):
        st.from_nir(path, dt=1.5e-3)
    with pytest.raises(ValueError, match=r"without bound; give a dt of at most 0.001"):
        st.from_nir(path, dt=0.1)
    np.savetxt(tmp_path / "x.csv", np.ones((3, 2)), delimiter=",")
    assert "overshoot" in command("run", path, "x.csv", "--dt", 1.5e-3).stderr


def test_an_input_that_kept_its_batch_axis(tmp_path, rng):
    kernel, weight = rng.normal(size=(3, 2, 2, 2)), rng.normal(size=(4, 12))
    x, outputs = rng.random((8, 2, 2, 5, 5)), []
    for batch in ([], [1]):
        nodes = (
            nir.Conv2d((5, 5), kernel, 1, 0, 1, 1, np.zeros(3)),
            nir.IF(np.ones((*batch, 3, 4, 4)), np.ones((*batch, 3, 4, 4))),
            nir.SumPool2d(np.array([2, 2]), np.array([2, 2]), np.array([0, 0])),
            nir.Flatten(np.array([*batch, 3, 2, 2]), len(batch), -1),
            nir.Linear(weight),
        )
        path = write_chain(tmp_path / "a.nir", [*batch, 2, 5, 5], *nodes)
        outputs.append(imported(path).run(x).outputs)
    assert outputs[0].any()
    np.testing.assert_array_equal(*outputs, strict=True)


@pytest.mark.parametrize("groups", [(1,), (5,), (2, 3)])
def test_a_weight_with_leading_axes_has_a_matrix_for_each_row(groups, tmp_path, rng):
    weight, bias = rng.normal(size=(*groups, 3, 4)), rng.normal(size=(*groups, 3))
    learner = imported(write_chain(tmp_path / "a.nir", [*groups, 4], nir.Affine(weight, bias)))
    x = rng.normal(size=(6, 2, *groups, 4))
    np.testing.assert_allclose(learner.run(x).outputs, (weight @ x[..., None])[..., 0] + bias)
    with pytest.raises(ValueError, match=r"give \[groups..., outputs, inputs\]"):
        st.from_nir(write_chain(tmp_path / "a.nir", [7], nir.Linear(weight)))


def test_nesting_has_a_limit(tmp_path):
    def nested(depth):
        graph = nir.Scale(2 * ONES)
        for _ in range(depth + 1):
            nodes = {"in": nir.Input([2]), "inner": graph, "out": nir.Output([2])}
            graph = nir.NIRGraph(nodes, list(itertools.pairwise(nodes)), type_check=False)
        nir.write(tmp_path / "a.nir", graph)
        return tmp_path / "a.nir"

    assert imported(nested(16)).step([[1, 2]]).outputs.tolist() == [[2, 4]]
    with pytest.raises(ValueError, match="nested more than 16 deep"):
        st.from_nir(nested(17))
