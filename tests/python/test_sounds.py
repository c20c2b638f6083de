"""Sounds, and the cochlea that turns them into spikes."""

import json

import numpy as np
import pytest
import scipy.signal
import soundfile

import spiketrace as st

pytestmark = pytest.mark.filterwarnings("error")


def centres(bands=64, low=100, high=3700):
    return (np.geomspace(1 + 0.00437 * low, 1 + 0.00437 * high, bands) - 1) / 0.00437


def tone(hertz, seconds=0.2, rate=8000):
    t = np.arange(round(seconds * rate)) / rate
    return 0.3 * np.sin(2 * np.pi * hertz * t) * np.sin(np.pi * t / seconds)


def chord(rate=8000):
    return tone(300, 0.5, rate) + 0.2 * tone(1100, 0.5, rate) + 0.05 * tone(3300, 0.5, rate)


def plain_cochlea(sound):
    """The model as docs/formats.md gives it, at 8 kHz in float64: each (t, channel)."""
    sound = scipy.signal.lfilter([1, -0.95], 1, sound - sound.mean())
    bands = []
    for centre in centres():
        t = np.arange(1024) / 8000
        envelope = t**3 * np.exp(-2 * np.pi * 1.019 * 24.7 * (1 + 0.00437 * centre) * t)
        response = envelope / envelope.sum() * np.exp(2j * np.pi * centre * t)
        band = scipy.signal.oaconvolve(sound, response)[: len(sound)]
        bands.append(abs(band)[: len(band) // 8 * 8].reshape(-1, 8).mean(1))
    leak = np.exp(-1 / 5)
    amplitudes = scipy.signal.lfilter([1 - leak], [1, -leak], bands).T
    decibels = 20 * np.log10(amplitudes / amplitudes.max() + 1e-30)
    drives = np.clip((decibels[..., None] - [-32, -24, -16, -8]) / 8, 0, 1).reshape(-1, 256)
    voltage, adaptation, spikes = np.zeros(256), np.zeros(256), set()
    for step, drive in enumerate(drives):
        voltage += (3 * drive - voltage) / 10
        fires = voltage > 1 + adaptation
        voltage[fires] = 0
        adaptation = adaptation * np.exp(-1 / 60) + 2 * fires
        spikes |= {(1000 * step + 500, channel) for channel in np.flatnonzero(fires)}
    return spikes


@pytest.fixture
def hear(tmp_path):
    def hear(sound, rate=8000, cochlea=None, **how):
        soundfile.write(
            tmp_path / "a", sound, rate, **(how or {"format": "WAV", "subtype": "FLOAT"})
        )
        return st.Recording(tmp_path / "a", cochlea=cochlea).read()

    return hear


def as_set(events):
    return set(events[["t", "x"]].tolist())


def distance(events, others):
    """Between the counts of each channel, as a share of the spikes."""
    counts = [np.bincount(one["x"], minlength=256) for one in (events, others)]
    return abs(counts[0] - counts[1]).sum() / len(others)


@pytest.mark.parametrize("samples", [9001, pytest.param(280_003, marks=pytest.mark.slow)])
def test_the_spikes_are_those_of_the_plain_model(samples, hear, rng):
    """The longer is too long to keep, and so is filtered twice. Its peak comes last."""
    sound = rng.normal(0.1, 0.1, samples) * np.sin(np.arange(samples) / 900) ** 2
    sound[-1600:] += 2 * tone(2000)
    expected = plain_cochlea(sound)
    assert len(expected) > 300
    # A voltage within rounding of its threshold may move a spike.
    assert len(as_set(hear(sound)) ^ expected) <= len(expected) / 500


@pytest.mark.parametrize(
    ("cochlea", "rate"), [(st.Cochlea(), 8000), (st.Cochlea(13, 500, 15000), 44100)]
)
def test_a_tone_is_loudest_in_its_own_band(cochlea, rate, hear):
    for band in (1, 7, cochlea.bands - 2):
        hertz = centres(cochlea.bands, cochlea.low, cochlea.high)[band]
        channels = hear(tone(hertz, rate=rate), rate, cochlea)["x"]
        assert np.median(channels[channels % 4 == 3] // 4) == pytest.approx(band, abs=0.5)


@pytest.mark.parametrize("rate", [11025, 16000, 44100, 192000])
def test_the_sample_rate_hardly_matters(rate, hear):
    expected, found = hear(chord()), hear(chord(rate), rate)
    assert distance(found, expected) < 0.05
    assert abs(found["t"].mean() - expected["t"].mean()) < 5000


def test_neither_gain_nor_offset_matters_and_channels_are_averaged(hear):
    expected = as_set(hear(chord()))
    assert as_set(hear(chord() / 64 + 0.01)) == expected
    assert (
        as_set(hear(np.stack([chord() + tone(700, 0.5), chord() - tone(700, 0.5)], 1))) == expected
    )


@pytest.mark.parametrize(
    "name", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "FLAC", "OGG", "MP3"]
)
def test_each_kind_of_file(name, hear, tmp_path):
    soundfile.write(tmp_path / "a.mp3", chord(), 8000, format=name)
    found = st.Recording(tmp_path / "a.mp3").read()
    assert distance(found, hear(chord())) < (0.1 if name in ("OGG", "MP3") else 0.01)


@pytest.mark.parametrize("name", ["WAV", "AIFF", "AU", "FLAC"])
def test_a_truncated_sound_gives_its_start_and_a_warning(name, tmp_path):
    path = tmp_path / "a"
    soundfile.write(path, np.tile(chord(), 8), 8000, format=name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.warns(UserWarning, match=r"truncated; the 2\.\d+ s that it has"):
        assert 1.8e6 < st.Recording(path).read()["t"].max() < 2.5e6


def test_silence_is_not_amplified(hear, rng):
    for sound in (np.zeros(0), np.full(999, 0.5), rng.integers(-1, 2, 9999) / 32768):
        with pytest.warns(UserWarning, match="is silent"):
            assert len(hear(sound)) == 0


def test_bands_above_what_the_file_holds_are_silent(hear, rng):
    above = (centres() >= 2000).sum()
    with pytest.warns(
        UserWarning, match=f"nothing above 2000 Hz, so the cochlea's top {above} bands"
    ):
        assert hear(rng.normal(0, 0.1, 999), 4000)["x"].max() // 4 == 63 - above


def test_what_cannot_be_heard_is_refused(hear, tmp_path):
    with pytest.raises(st.FileError, match="sample 1 is nan"):
        hear(np.array([0, np.nan]))
    with pytest.raises(st.FileError, match="has 360 samples a second"):
        hear(chord(), 360)
    with pytest.raises(ValueError, match="64 bands from 5000 to 3700 Hz"):
        hear(chord(), cochlea=st.Cochlea(low=5000))
    soundfile.write(tmp_path / "c.wav", chord(), 8000)
    with pytest.raises(ValueError, match="is a sound, and no table"):
        st.Recording(tmp_path / "c.wav", time_unit="ms")
    (tmp_path / "b").write_bytes(b"RIFF\0\0\0\0WAVE" + bytes(99))
    with pytest.raises(st.FileError, match="cannot read the sound"):
        st.Recording(tmp_path / "b")


def test_a_table_whose_header_begins_like_a_sound_is_a_table(tmp_path):
    (tmp_path / "a").write_text("ID3,caffeine,t_us,x,y,p\n0,0,1,2,3,1\n")
    assert st.Recording(tmp_path / "a").read().tolist() == [(1, 2, 3, 1)]
    with pytest.warns(UserWarning, match="apply only to sounds"):
        st.Recording(tmp_path / "a", cochlea=st.Cochlea()).read()


@pytest.mark.parametrize(
    ("config", "pitches"),
    [("", (400, 1500)), ("[cochlea]\nbands = 16\nlow = 4000\nhigh = 7500", (5000, 6500))],
)
def test_a_folder_of_sounds_trains_and_its_model_keeps_the_cochlea(
    config, pitches, command, tmp_path, rng
):
    for folder, count in (("train", 32), ("test", 5)):
        for pitch in pitches:
            (tmp_path / folder / f"{pitch}Hz").mkdir(parents=True)
            for k in range(count):
                rate = [16000, 22050][k % 2]
                sound = tone(pitch * rng.uniform(0.95, 1.05), rate=rate) * rng.uniform(0.1, 1)
                soundfile.write(tmp_path / folder / f"{pitch}Hz/{k}.wav", sound, rate)
    (tmp_path / "a.toml").write_text(config)
    command("train", "train", *(["--config", "a.toml"] if config else []))
    assert json.loads(command("eval", "run", "test", "--json").stdout)["accuracy"] == 1
    (tmp_path / "b.toml").write_text("cochlea.bands = 8")
    assert "another meaning" in command("eval", "run", "test", "--config", "b.toml").stderr
    for label, pitch in enumerate(sorted(pitches, key=str)):
        rows = command("run", "run", f"test/{pitch}Hz/0.wav").stdout.splitlines()
        assert np.loadtxt(rows, delimiter=",").sum(0).argmax() == label
