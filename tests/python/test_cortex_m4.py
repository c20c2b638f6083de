"""Exported models in the firmware of examples/cortex_m4, under QEMU."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from int8_models import EXAMPLES, compiled, random_model, random_samples, score
from models import separable

import spiketrace as st
from spiketrace import nn

FLOAT_SPOKEN_DIGITS = 537_000  # The bytes of flash that the float export's weights take.


@pytest.fixture(autouse=True)
def _tools():
    missing = [t for t in ("arm-none-eabi-gcc", "qemu-system-arm") if shutil.which(t) is None]
    assert not missing or "CI" not in os.environ, f"CI needs {missing}"
    if missing:
        pytest.skip(f"needs {' and '.join(missing)}, which scripts/test all installs")


@pytest.fixture
def firmware_of(tmp_path):
    def make(learner, **options):
        st.to_c(learner, tmp_path / "a.c", **options)
        return score.Firmware(tmp_path / "a.c", tmp_path / "firmware")

    return make


def section_sizes(source, *flags):
    """The bytes of .text, .rodata, .data and .bss, with no padding between arrays."""
    target = ["-mcpu=cortex-m4", "-mthumb", "-fdata-sections"]
    built = source.with_suffix(".o")
    subprocess.run(["arm-none-eabi-gcc", *target, *flags, "-c", source, "-o", built], check=True)
    table = subprocess.check_output(["arm-none-eabi-size", "-A", built], text=True)
    rows = [line.split() for line in table.splitlines() if line.startswith(".")]
    return [
        sum(int(size) for name, size, _ in rows if name.startswith(section))
        for section in (".text", ".rodata", ".data", ".bss")
    ]


@pytest.mark.parametrize("options", [{"int8": True}, {}, {"learn": True}], ids=str)
@pytest.mark.parametrize("name", ["adaptive", "pictures", "sparse"])
def test_the_footprint_is_what_the_cross_compiler_makes(name, options, tmp_path, x, labels):
    learner = compiled(name, st.Rule("d_rtrl", window=1))
    learner.grad(x, labels)
    footprint = st.to_c(learner, tmp_path / "a.c", **options)
    _, constants, initialised, zeroed = section_sizes(tmp_path / "a.c", "-O0")
    assert footprint == st.Footprint(flash=constants + initialised, ram=initialised + zeroed)


@pytest.mark.parametrize("seed", range(3))
def test_the_chip_gives_the_integers_of_this_computer(seed, firmware_of):
    learner, options = random_model(seed)
    firmware, samples = firmware_of(learner, int8=True, **options), random_samples(seed)
    emulated, native = (np.concatenate(firmware.run(samples, way)) for way in ("emulate", "native"))
    assert len(np.unique(emulated["output"])) > 20
    np.testing.assert_array_equal(emulated["output"], native["output"])
    np.testing.assert_array_equal(emulated["saturated"], native["saturated"])


def test_instructions_are_counted_and_a_fault_ends_the_run(tmp_path):
    (tmp_path / "a.c").write_text(r"""
        #define MODEL_INPUTS 1
        #define MODEL_OUTPUTS 1
        #define MODEL_ONE 1
        static void model_reset(void) {}
        static int model_saturated(void) { return 0; }
        static void model_step(const int16_t* input, int32_t* output) {
          int rounds = output[0] = input[0];
          if (rounds == 0) __builtin_trap();
          __asm__ volatile("1: nop\n subs %0, #1\n bne 1b" : "+r"(rounds) : : "cc");
        }""")
    firmware = score.Firmware(tmp_path / "a.c", tmp_path / "firmware")
    rounds = np.array([1000, 30_000, 5000])
    counted = score.instructions(firmware.run([score.Sample(rounds[:, None], 0)]))
    np.testing.assert_allclose(counted, 3 * rounds, atol=2 * score.INSTRUCTIONS_IN_A_TICK)
    with pytest.raises(RuntimeError, match="the processor has faulted"):
        firmware.run([score.Sample(np.zeros((1, 1)), 0)])


def learner_for_the_chip(inputs, neurons):
    model = nn.Sequential(
        nn.Linear(inputs, neurons, weight_scale=2, seed=0),
        nn.AdaptiveLif(neurons, seed=0),
        nn.LeakyReadout(neurons, 3, tau=3, seed=0),
    )
    rule = st.Rule("pp_prop", window=1)
    learner = st.compile(model, rule, inputs=("batch", inputs), loss=st.losses.cross_entropy)
    learner.grad(np.zeros((1, 1, inputs)), [0])
    return learner


def test_a_small_model_learns_on_the_chip(firmware_of, rng):
    inputs, labels = separable(rng, samples=120)
    samples = list(map(score.Sample, inputs, labels))
    test, lessons = samples[:40], score.lessons_from(samples[40:], rate=0.01, epochs=2)
    records = firmware_of(learner_for_the_chip(9, 21), learn=True).run(test + lessons + test)
    assert score.accuracy(test, records[:40]) < 0.6
    assert score.accuracy(test, records[-40:]) > 0.9


def test_the_example_scores_what_the_command_exports(command, tmp_path, rng):
    inputs, labels = separable(rng)
    np.savez(tmp_path / "a.npz", x=np.pad(inputs, [(0, 0), (0, 0), (0, 247)]), y=labels)
    command("train", "a.npz", "--config", EXAMPLES / "cortex_m4/learner.toml")

    def printed(*flags):
        script = [sys.executable, EXAMPLES / "cortex_m4/score.py", "run/model.c", "a.npz"]
        return subprocess.check_output([*script, "--dt=0.01", *flags], cwd=tmp_path, text=True)

    command("export", "run", "--to", "c", "--int8")
    assert "outputs unlike this computer's 0\n" in printed()
    command("export", "run", "--to", "c", "--learn")
    assert float(printed("--learn=a.npz").split("accuracy ")[1].split()[0]) > 0.9


def test_a_model_that_needs_over_256_kb_of_ram_does_not_link(firmware_of):
    with pytest.raises(RuntimeError, match="region `RAM' overflowed"):
        firmware_of(learner_for_the_chip(256, 256), learn=True).size()


@pytest.mark.slow
def test_the_spoken_digits_keep_their_accuracy_in_a_third_of_the_flash(data, firmware_of, tmp_path):
    test = data / "fsdd/test.h5"
    recipe = st.Recipe(EXAMPLES / "fsdd.toml")
    run = recipe.train(data / "fsdd/train.h5", test=test, out=tmp_path / "run")
    footprint = st.to_c(run.learner, tmp_path / "a.c", int8=True)
    firmware, samples = firmware_of(run.learner, int8=True), score.read_samples(test, 0.01)
    emulated, native = firmware.run(samples), firmware.run(samples, "native")

    steps = np.concatenate(emulated)
    np.testing.assert_array_equal(steps["output"], np.concatenate(native)["output"])
    assert not steps["saturated"].any()
    assert run.test.accuracy > 0.95
    assert score.accuracy(samples, emulated) > run.test.accuracy - 0.01
    assert firmware.size()[0] < FLOAT_SPOKEN_DIGITS / 3
    code, constants, _, variables = section_sizes(tmp_path / "a.c", "-O2")
    assert code < 4000
    assert (constants, variables) == pytest.approx((footprint.flash, footprint.ram), rel=0.02)
