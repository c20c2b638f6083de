"""Uses each library that an installed spiketrace needs. It needs nothing else, not even pytest."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import spiketrace as st


def command(*arguments):
    script = "import sys, _spiketrace_command; sys.exit(_spiketrace_command.main())"
    words = [sys.executable, "-c", script, *arguments]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def train():
    """From tables in UTF-16, which need ICU's converters, whose headers differ in case."""
    rng = np.random.default_rng(0)
    for k in range(60):
        folder = Path("data", ("early", "late")[k % 2])
        folder.mkdir(parents=True, exist_ok=True)
        rows = rng.random((20, 2)) < 0.05 + 0.6 * np.eye(2)[k % 2]
        lines = ["Été,Hiver" if k % 3 else "ÉTÉ,HIVER", *(f"{a:d},{b:d}" for a, b in rows)]
        (folder / f"{k}.csv").write_text("\n".join(lines), encoding="utf-16")
    Path("small.toml").write_text(
        'model.layers = [{type = "lif", size = 16}, {type = "readout"}]\n'
        "optimizer.learning_rate = 0.05\ntraining = {epochs = 5, batch_size = 6, validation = 0.2}"
    )
    run = st.Recipe("small.toml").train("data", out="run")
    assert run.validation.accuracy > 0.9
    return run.learner


def export(learner):
    x = np.ones((8, 1, 2))
    st.to_nir(learner, "model.nir", reset="subtract_after_leak")
    model = st.from_nir("model.nir")
    again = st.compile(model, inputs=model.inputs).run(x).outputs
    np.testing.assert_allclose(again, learner.run(x).outputs, atol=1e-4)
    command("export", "run", "--to", "c")
    assert list(Path().rglob("*.c"))
    if importlib.util.find_spec("onnx"):
        st.to_onnx(learner, "model.onnx")
        assert Path("model.onnx").stat().st_size > 0


def reason():
    Path("rules.lp").write_text("a ; b. c :- a. c :- b. sure :- &k{c}. unsure :- not &k{a}.")
    assert "sure" in command("reason", "rules.lp").replace("unsure", "")


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    export(train())
    reason()
print(f"spiketrace {st.__version__} trains, exports and reasons on Python {sys.version.split()[0]}")
