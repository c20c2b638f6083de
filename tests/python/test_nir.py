import csv
import json

import nir
import numpy as np
import pytest
from models import Net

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
    v, spikes = np.zeros(3), [np.zeros(3)] * 3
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
        (lambda: nn.Lif(9, refractory=2), "NIR cannot hold"),
        (lambda: nn.Poisson(9, 0.1), "random numbers"),
    ],
)
def test_what_nir_cannot_hold_is_refused_by_name(make, named, tmp_path):
    with pytest.raises(ValueError, match=named):
        st.to_nir(st.compile(make(), inputs=("batch", 9)), tmp_path / "a.nir")
    assert not list(tmp_path.iterdir())


def test_snntorch_gives_the_same_spikes(torch, tmp_path, rng):
    from snntorch.import_nir import import_from_nir

    np.random.seed(0)
    network = nn.Sequential(
        nn.Linear(9, 20, weight_scale=2),
        nn.Lif(20, reset="zero"),
        nn.Linear(20, 5, weight_scale=3),
        nn.CurrentLif(5, reset="zero"),
    )
    learner, x = st.compile(network, inputs=("batch", 9)), rng.random((100, 1, 9)) < 0.3
    st.to_nir(learner, tmp_path / "a.nir")
    theirs, state, spikes = import_from_nir(nir.read(tmp_path / "a.nir")), None, []
    for row in torch.tensor(x, dtype=torch.float32):
        out, state = theirs(row, state)
        spikes.append(out.detach().numpy())
    np.testing.assert_array_equal(spikes, learner.run(x).outputs)
    assert np.sum(spikes) > 20
