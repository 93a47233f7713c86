import numpy as np
import pytest

from unweave import metrics, simulate

FS = 16_000


@pytest.mark.parametrize("fs", [8_000, 44_100])
def test_clips_say_the_same_at_any_rate(fs):
    voices = simulate.clips(fs)
    assert voices.shape == (2, 10 * fs)
    band = slice(1_000, 30_000)  # 0.1 to 3 kHz
    ours, native = (np.abs(np.fft.rfft(v))[:, band] for v in (voices, simulate.clips()))
    assert metrics.si_sdr(native, ours).min() > 60


def test_direct_sound_has_the_delay_and_level_of_its_distance():
    room = simulate.Room(rt60=0)
    near, far = room.responses([1, 1, 1], [[2, 1, 1], [3.5, 1, 1]], FS)[0]
    frequencies = np.fft.rfftfreq(len(near), 1 / FS)
    band = (frequencies > 200) & (frequencies < 2_000)
    expected = np.exp(-2j * np.pi * frequencies * 1.5 / 343) / 2.5
    ratio = np.fft.rfft(far)[band] / np.fft.rfft(near)[band]
    np.testing.assert_allclose(ratio, expected[band], atol=0.02)


def test_first_echo_comes_from_the_nearest_wall():
    room = simulate.Room(size=(9, 9, 9), rt60=0.3)
    response = room.responses([4, 4, 1.5], [4, 4, 0.5], 34_300)[0, 0]  # a sample is 1 cm
    assert sorted(np.argsort(response)[-2:]) == [100, 200]


@pytest.mark.parametrize("rt60", [0.2, 0.5])
def test_echoes_die_away_in_about_rt60(rt60):
    response = simulate.Room(rt60=rt60).responses([1, 1.2, 1.4], [3.9, 3, 1.1], FS)[0, 0]
    decay = 10 * np.log10(np.cumsum(response[::-1] ** 2)[::-1] / np.sum(response**2))
    measured = 3 * (np.argmax(decay < -25) - np.argmax(decay < -5)) / FS
    assert 0.9 * rt60 < measured < 1.6 * rt60  # a box decays more slowly than Eyring's diffuse room


def test_images_are_convolutions():
    rng = np.random.default_rng(0)
    sources, responses = rng.standard_normal((2, 300)), rng.standard_normal((2, 3, 50))
    expected = [
        [np.convolve(s, h)[:300] for h in r] for s, r in zip(sources, responses, strict=True)
    ]
    np.testing.assert_allclose(simulate.images(sources, responses), expected, atol=1e-10)


def test_a_talker_at_a_negative_angle_reaches_microphone_0_first():
    heard = simulate.conversation(8_000, spacing=0.343, angles=(-90,), room=simulate.Room(rt60=0))
    assert metrics.si_sdr(heard[0, 0, :-8], heard[0, 1, 8:]) > 25


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: simulate.Room(rt60=60), "rt60"),
        (lambda: simulate.Room(size=(1, 2)), "size"),
        (lambda: simulate.Room().responses([9, 1, 1], [1, 1, 1], FS), "inside the room"),
        (lambda: simulate.Room().responses([1, 1, 1], [1, 1, 1], FS), "within 1 cm"),
    ],
)
def test_impossible_rooms_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
