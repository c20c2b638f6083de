import copy
import multiprocessing
import pickle

import numpy as np
import pytest
from models import Net

import spiketrace as st
from spiketrace import nn


def through_pickle(thing):
    return pickle.loads(pickle.dumps(thing))


@pytest.fixture(params=[through_pickle, copy.deepcopy])
def twin_of(request):
    return request.param


def outputs_of(model, x):
    return st.compile(model, inputs=("batch", *x.shape[2:])).run(x).outputs


class Product(st.Module):
    def __init__(self, matrix):
        self.matrix = matrix

    def step(self, x):
        return x @ self.matrix


def sparse():
    return st.CSR.fromdense(np.triu(np.arange(81.0).reshape(9, 9)))


MODELS = [
    Net,
    lambda: nn.Sequential(nn.Linear(9, 4, signs=[1, -1, 1, 1]), st.tanh, nn.Dropout(0.5)),
    lambda: nn.AdaptiveLif(9, tau=nn.TimeConstant(4, 2, True), surrogate=st.surrogate("box", 3)),
    lambda: nn.Sequential(nn.DelayedLinear(9, 5, weight_scale=40, max_delay=3), nn.SeAdLif(5)),
    lambda: nn.Sequential(nn.Gru(9, 3), nn.RunningNorm(3), nn.Scale([1, 2, 3]), nn.TimeAverage(3)),
    lambda: nn.Sequential(st.binarize, nn.Delay(9, 2), nn.ExponentialSynapse(9, 3)),
    lambda: nn.Sequential(st.binarize, nn.Projection(sparse(), delay=1, learn=True)),
    lambda: Product(sparse().T),
    lambda: Product(sparse().with_data(st.Param(np.arange(44.0)))),
    lambda: Product(st.Dense(np.arange(27.0).reshape(3, 9)).T),
    lambda: Product(st.JITCNormalC((0, 1, 0.5, 7), shape=(9, 4))),
]


@pytest.mark.parametrize("make", MODELS)
def test_a_models_twin_gives_its_outputs(make, twin_of, x):
    model = make()
    expected = outputs_of(model, x)
    assert expected.any()
    assert (outputs_of(twin_of(twin_of(model)), x) == expected).all()


def test_what_is_shared_stays_shared_and_a_twin_is_not(twin_of):
    layer = nn.LeakyReadout(9, 9)
    tied = nn.Sequential(layer, Product(layer.linear.weight))
    paths = st.compile(nn.Sequential(tied, twin_of(tied)), inputs=("batch", 9)).parameters()
    assert sorted(paths) == [f"{k}.0.linear.{name}" for k in "01" for name in ("bias", "weight")]


def test_a_twin_keeps_bounds_and_the_arrays_as_they_were_given(twin_of, x):
    thresholds = np.linspace(0.5, 2, 9)
    model = nn.Sequential(Product(st.Param(np.eye(9), low=0)), nn.Lif(9, threshold=thresholds))
    thresholds[:] = 99
    twin = twin_of(model)
    assert (outputs_of(twin, x) == outputs_of(model, x)).all()
    learner = st.compile(twin, inputs=("batch", 9), loss=st.losses.squared_error)
    learner.fit([(x, np.zeros((3, 9)))])
    assert learner.parameters()["0.matrix"].min() == 0


def test_a_nir_model_needs_its_file_no_more(twin_of, x, tmp_path):
    model = nn.Sequential(nn.Linear(9, 4, weight_scale=3), nn.Lif(4, reset="zero"))
    st.to_nir(st.compile(model, inputs=("batch", 9)), tmp_path / "a.nir")
    read = st.from_nir(tmp_path / "a.nir")
    (tmp_path / "a.nir").unlink()
    assert (outputs_of(twin_of(read), x) == outputs_of(read, x)).all()


@pytest.mark.parametrize("twin_of", [through_pickle, copy.deepcopy, copy.copy])
@pytest.mark.parametrize("steps_before", [0, 5])
def test_a_learners_twin_goes_on_alike_and_by_itself(twin_of, steps_before, x, labels):
    learner = st.compile(
        Net(),
        inputs=("batch", 9),
        loss=lambda y, label: 2 * st.losses.cross_entropy(y, label),
        window=2,
        optimizer=st.Optimizer("adam", 0.1),
    )
    for step in x[:steps_before]:
        learner.step(step, labels)
    twin = twin_of(learner)
    found, expected = ([one.step(step, labels).loss for step in x] for one in (twin, learner))
    assert found == expected
    assert (twin.parameters()["w_in"] == learner.parameters()["w_in"]).all()


def test_results_and_histories(twin_of, learner, x, labels):
    result = learner.grad(x, labels, record=["v"], record_spikes=["v"])
    twin = twin_of(result)
    assert (twin.loss, twin.weight) == (result.loss, result.weight)
    np.testing.assert_equal(
        [twin.outputs, twin.grads, twin.recorded, twin.spikes],
        [result.outputs, result.grads, result.recorded, result.spikes],
    )
    history = learner.fit([(x, labels)], 2)
    assert twin_of(history) == history
    checks = st.check_gradients(learner, x, labels, rules="d_rtrl")
    assert twin_of(checks) == checks


@pytest.mark.parametrize(
    ("thing", "newer"),
    [
        (st.Score(1, None), "metrics"),
        (st.Optimizer(), "parameters"),
        (st.logic.Query("p", [(1, 2)]), "columns"),
        (st.logic.Answer([], "none", [], None), "probabilities"),
        (st.Dataset(0, None, True, st.Binning(), None, []), "roles"),
    ],
)
def test_pickles_from_before_a_field_existed_load(thing, newer):
    older = copy.copy(thing)
    del vars(older)[newer]
    assert vars(through_pickle(older)) == vars(thing)


def test_a_query_without_its_columns_numbers_them():
    query = st.logic.Query("p", [(1, 2)])
    assert query.to_numpy().tolist() == [[1, 2]]
    assert query.to_frame().to_dict("list") == {0: [1], 1: [2]}


@pytest.mark.slow
def test_another_process_takes_a_learner_and_returns_a_result(learner, x, labels):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(st.Learner.grad, (learner, x, labels))
    np.testing.assert_equal(result.grads, learner.grad(x, labels).grads)
