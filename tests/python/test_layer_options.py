"""The typed signatures of `spiketrace.nn` against the engine's one list of each layer's options."""

import inspect
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import spiketrace as st
from spiketrace import nn
from spiketrace._native import core

# The arguments that are no options.
SIZES = dict.fromkeys(["size", "inputs", "outputs", "channels", "kernel", "rank"], 2)
REQUIRED = {**SIZES, "groups": 2, "matrix": st.Dense(np.ones((2, 2)))}
PLAIN = """AveragePool ConductanceSynapse Delay Dropout Embedding ExponentialSynapse Flatten History
LayerNorm MaxPool Poisson Refractory RmsNorm Scale Sequential TimeAverage TimeConstant"""
# The real options that have two bounds, which a refusal names.
BOUNDED = {
    "momentum": "number above 0 and at most 1",
    "refractory_leak": "number from 0 up to, but not including, 1",
    "utilization": "number from 0 to 1",
}
LAYERS = [getattr(nn, name) for name in nn.__all__ if name not in PLAIN.split()]


def parameters(layer):
    return inspect.signature(layer).parameters


def make(layer, **options):
    required = {
        name: REQUIRED[name]
        for name, given in parameters(layer).items()
        if given.default is given.empty and given.kind != given.VAR_KEYWORD
    }
    return layer(**required, **options)


class Spy:
    """Stands in for the engine's blueprints, and keeps what the last one was asked."""

    def __init__(self, monkeypatch):
        for name in ("blueprint", "projection_blueprint"):
            monkeypatch.setattr(core, name, self.wrap(getattr(core, name)))

    def wrap(self, find):
        def wrapped(kind):
            self.kind, self.blueprint = kind, find(kind)
            self.listed = {option.name: option for option in self.blueprint.options()}
            return self

        return wrapped

    def options(self):
        return self.blueprint.options()

    def build(self, sizes, seed, values):
        self.values = values
        return self.blueprint.build(sizes, seed, values)


@pytest.fixture
def spy(monkeypatch):
    return Spy(monkeypatch)


def keywords(layer):
    """Those in its signature, and those in the TypedDict of its **options."""
    names = set()
    for name, given in parameters(layer).items():
        if given.kind == given.VAR_KEYWORD:
            typed = re.fullmatch(r"Unpack\[(\w+)\]", given.annotation)[1]
            names |= set(vars(sys.modules[layer.__init__.__module__])[typed].__annotations__)
        elif given.default is not given.empty and name != "seed":
            names.add(name)
    return names


def plain(option, value):
    """A converted value, or a default, in a form that compares."""
    if option.kind == "time constant":
        return value.steps, value.spread, value.learn
    if option.kind == "surrogate":
        model = st.compile(Slope(value), inputs=("batch", 3))
        return model.run(np.array([[[-0.3, 0.1, 2]]])).outputs.tolist()
    if option.kind == "choice" and isinstance(value, int):
        return option.choices[value]
    return np.asarray(value).tolist()


class Slope(st.Module):
    def __init__(self, native):
        self._slope = native

    def step(self, x):
        return st.Value(self._slope(x._native))


def other_value(option):
    return {
        "flag": lambda: not option.default,
        "integer": lambda: option.default + 1,
        "real": lambda: 0.875 * option.default + 0.001,
        "sizes": lambda: [option.default[0] + 1],
        "choice": lambda: next(c for c in option.choices if c != option.default),
        "time constant": lambda: nn.TimeConstant(7, spread=2, learn=True),
        "surrogate": lambda: "box",
        "array": lambda: 3,
        "optional array": lambda: -1,
    }[option.kind]()


@pytest.mark.parametrize("layer", LAYERS)
def test_a_signature_has_the_listed_names_and_defaults(layer, spy):
    make(layer)
    assert keywords(layer) == set(spy.listed)
    for name, value in spy.values.items():
        assert plain(spy.listed[name], value) == plain(spy.listed[name], spy.listed[name].default)


@pytest.mark.parametrize("layer", LAYERS)
def test_each_keyword_reaches_its_own_field_and_no_other(layer, spy):
    def fields():
        return {option.name: plain(option, option.default) for option in spy.blueprint.options()}

    make(layer)
    defaults = fields()
    for name, option in list(spy.listed.items()):
        make(layer, **{name: other_value(option)})
        assert [key for key, value in fields().items() if value != defaults[key]] == [name]


def test_every_kind_of_layer_has_a_class(spy):
    kinds = set()
    for layer in set(LAYERS) - {nn.Projection}:
        make(layer)
        kinds.add(spy.kind)
    assert kinds == set(core.blueprint_kinds())


@pytest.mark.parametrize("layer", [nn.Lif, nn.Linear])
def test_docstrings_give_the_listed_defaults(layer, spy):
    make(layer)
    entries = dict(re.findall(r"^    (\w+): (.*(?:\n        .*)*)", inspect.getdoc(layer), re.M))
    assert set(spy.listed) <= set(entries)
    for name, option in spy.listed.items():
        if (default := spelt(option)) is not None:
            assert f"{default} by default" in " ".join(entries[name].split())


def spelt(option):
    if option.kind == "time constant":
        return f"{option.default.steps:g}"
    if option.kind == "flag":
        return str(option.default)
    return f"{option.default:g}" if option.kind in ("integer", "real") else None


def test_the_manual_gives_the_listed_defaults():
    manual = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text()
    for kind in core.blueprint_kinds():
        for option in core.blueprint(kind).options():
            if (default := spelt(option)) is not None:
                assert f"`{option.name} = {default.lower()}`" in manual, kind


def test_mistakes_are_named():
    with pytest.raises(TypeError, match=r"unexpected keyword argument 'taus'.* tau, threshold"):
        nn.AdaptiveLif(2, taus=3)
    with pytest.raises(TypeError, match=r"jump is 'a' \(str\); give a number"):
        nn.SecondOrderLif(2, jump="a")
    with pytest.raises(ValueError, match="reset is 'none'; give one of 'subtract', 'zero'"):
        nn.Lif(2, reset="none")


@pytest.mark.parametrize("layer", LAYERS)
def test_every_real_option_is_checked(layer, spy):
    make(layer)
    in_use = {"recurrent": True} if "recurrent" in spy.listed else {}
    reals = [name for name, option in spy.listed.items() if option.kind == "real"]
    for name in reals:
        wanted = BOUNDED.get(name, "finite")
        with pytest.raises(ValueError, match=f"^{name} is nan; give a {wanted}"):
            make(layer, **in_use, **{name: np.nan})


def test_code_may_give_what_a_config_may_not(command, tmp_path):
    nn.Lif(2, threshold=0, recurrent_scale=-1)
    with pytest.raises(ValueError, match="threshold is -1; give a finite number of at least 0"):
        nn.Lif(2, threshold=-1)
    (tmp_path / "a.toml").write_text('[[model.layers]]\ntype = "lif"\nthreshold = 0')
    assert "above 0" in command("train", "--config", "a.toml", status=1).stderr


def test_a_layer_without_a_seed_draws_none():
    np.random.seed(1)
    for layer in (nn.Izhikevich, nn.RatePenalty, nn.Projection):
        make(layer)
    assert np.random.randint(2**31) == np.random.RandomState(1).randint(2**31)
