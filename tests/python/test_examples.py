import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def numbers_printed(pattern, script, *arguments):
    command = [sys.executable, ROOT / "examples" / script, *arguments]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [float(number) for number in re.findall(pattern, output)]


@pytest.mark.slow
def test_evidence_is_remembered_for_1000_steps_in_constant_memory():
    accuracy, short, long = numbers_printed(r"(?:accuracy|holds) ([\d.]+)", "evidence.py")
    assert accuracy > 0.9
    assert long == short


def test_three_factor_learns_from_reward():
    at_first, at_last = numbers_printed(r"in ([\d.]+)", "reward.py")
    assert at_first < 0.3
    assert at_last > 0.9


def test_the_decoder_follows_drifting_neurons_as_well_as_under_adam():
    _, adaptive, frozen = numbers_printed(r"R² (\S+)", "decoder.py")
    _, under_adam, _ = numbers_printed(r"R² (\S+)", "decoder.py", "--optimizer=adam")
    assert adaptive > max(0.75, under_adam - 0.01)
    assert frozen < 0.3


@pytest.mark.slow
def test_the_actor_critic_solves_cart_pole():
    at_first, at_last = numbers_printed(r"length of (\S+)", "cartpole.py")
    assert at_first < 100
    assert at_last >= 475


@pytest.mark.slow
def test_a_convolutional_network_learns_nmnist_online(data):
    online, exact = numbers_printed(r"accuracy ([\d.]+)", "nmnist.py", data / "nmnist", "--seeds=1")
    assert online > max(0.85, exact - 0.05)


def test_a_check_digit_lowers_the_error_rate(data):
    argmax_error, share, error = numbers_printed(
        r"(?:rate|share) ([\d.]+)",
        "check_digit.py",
        data / "fsdd",
        "--networks=3",
        "--epochs=3",
        "--codes=500",
    )
    assert share > 0.7
    assert error < argmax_error / 3


def last_line(script, data, *arguments):
    command = [sys.executable, ROOT / "examples" / script, data / "fsdd", "--validate", *arguments]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


@pytest.mark.slow
@pytest.mark.parametrize("digits", ["1", "4"])
def test_spoken_digits_are_learned_from_their_sums(digits, data):
    assert last_line("digit_sums.py", data, "--digits", digits)["accuracy"] > 0.94


@pytest.mark.slow
def test_comparisons_on_a_stream_improve_on_a_few_labels(data):
    result = last_line("higher_lower.py", data, "--epochs=6")
    assert result["accuracy"] > max(0.85, result["from_labels"] + 0.15)


@pytest.mark.slow
def test_a_check_digit_teaches_a_new_voice(data):
    result = last_line("new_speaker.py", data, "--speakers", "0", "3")
    assert result["accuracy"] > max(result["before"] + 0.1, result["self_training"])


def test_conductances_are_recovered_from_a_voltage_trace():
    found = numbers_printed(r"found ([\d.]+)", "conductances.py")
    assert found == pytest.approx([120, 36, 0.3], rel=0.02)
