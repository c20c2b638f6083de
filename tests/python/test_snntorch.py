"""Networks go to and from the real snnTorch through NIR."""

import re
from pathlib import Path

import nir
import numpy as np
import pytest

import spiketrace as st
from spiketrace import nn

KINDS = ["Leaky", "Synaptic", "RLeaky"]


@pytest.fixture
def snn(torch):
    import snntorch.export_nir
    import snntorch.import_nir

    torch.manual_seed(0)
    return snntorch


@pytest.fixture
def x(rng):
    return (rng.random((100, 2, 9)) < 0.3).astype("float32")


def spikes_of_import(torch, network, x):
    state, spikes = None, []
    for row in torch.tensor(x):
        out, state = network(row, state)
        spikes.append(out.detach().numpy())
    assert np.sum(spikes) > 20
    return spikes


@pytest.mark.filterwarnings("ignore:nirtorch.extract_nir_graph")
@pytest.mark.parametrize(
    ("kind", "reset", "theirs"),
    [
        *((kind, "subtract_after_leak", {}) for kind in [*KINDS, "RSynaptic"]),
        # snnTorch's own RSynaptic raises a TypeError under reset_delay=False.
        *((kind, "zero", {"reset_mechanism": "zero", "reset_delay": False}) for kind in KINDS),
        ("Leaky", "zero", {"reset_mechanism": "zero"}),
    ],
)
def test_its_neurons_come_over(kind, reset, theirs, torch, snn, x, tmp_path):
    ones = torch.ones(6)
    options = {"beta": 0.9 * ones, "threshold": 0.8 * ones, "init_hidden": True, "output": True}
    options |= {"alpha": 0.5 * ones} if "Synaptic" in kind else {}
    options |= {"linear_features": 6} if kind[0] == "R" else {}
    network = torch.nn.Sequential(torch.nn.Linear(9, 6), getattr(snn, kind)(**options, **theirs))
    with torch.no_grad():
        network[0].weight += 0.15
        expected = [network(row)[0].numpy() for row in torch.tensor(x)]
    nir.write(tmp_path / "a.nir", snn.export_nir.export_to_nir(network, torch.tensor(x[0, 0])))
    model = st.from_nir(tmp_path / "a.nir", dt=1e-4, reset=reset)
    np.testing.assert_array_equal(st.compile(model, inputs=model.inputs).run(x).outputs, expected)
    assert np.sum(expected) > 20


def test_what_its_files_leave_out_is_warned_of(command, tmp_path):
    one = np.ones(1)
    path = tmp_path / "a.nir"
    nir.write(path, nir.NIRGraph.from_list(nir.LIF(1e-3 * one, 10 * one, 0 * one, one)))
    with pytest.warns(UserWarning, match="'subtract_after_leak' for snnTorch's default"):
        st.from_nir(path, dt=1e-4)
    with pytest.warns(UserWarning, match="give a dt of 0.0001"):
        st.from_nir(path, dt=1e-3, reset="zero")
    np.savetxt(tmp_path / "x.csv", np.full(12, 0.37))
    run = ("run", path, "x.csv", "--dt", 1e-4)
    assert "snnTorch" in command(*run).stderr
    done = command(*run, "--reset", "subtract_after_leak")
    assert "snnTorch" not in done.stderr
    v, expected = 0, []
    for _ in range(12):
        v = 0.9 * v + 0.37 - (v > 1)
        expected.append(str(int(v > 1)))
    assert done.stdout.split() == expected


def two_layers(reset):
    network = nn.Sequential(
        nn.Linear(9, 20, weight_scale=2, seed=0),
        nn.Lif(20, reset=reset),
        nn.Linear(20, 5, weight_scale=3, seed=1),
        nn.CurrentLif(5, reset=reset),
    )
    return st.compile(network, inputs=("batch", 9))


def test_a_reset_to_zero_goes_back_as_it_is(torch, snn, x, tmp_path):
    learner = two_layers("zero")
    st.to_nir(learner, tmp_path / "a.nir")
    theirs = snn.import_nir.import_from_nir(nir.read(tmp_path / "a.nir"))
    spikes = spikes_of_import(torch, theirs, x)
    np.testing.assert_array_equal(spikes, learner.run(x).outputs)
    assert np.sum(spikes) > 20


def test_the_default_reset_goes_back_as_the_manual_says(torch, snn, x, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/migrating.md").read_text()
    (steps,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {"st": st, "learner": two_layers("subtract")}
    exec(steps, names)
    np.testing.assert_array_equal(
        spikes_of_import(torch, names["theirs"], x), names["learner"].run(x).outputs
    )
