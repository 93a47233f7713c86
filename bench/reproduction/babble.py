"""Dam et al., case 2: a talker in babble. Tables III to V, figures 3 to 8."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pystoi import stoi

from oracle import dam
from paper_scenes import FS, PRINTED_CANCELLER, SWAPPED_CANCELLER, cancelled_parts, decibels, parts
from reproduction.race import Race, complexity_table
from reproduction.report import plot_spectrograms
from tables import table
from unweave import NoiseCanceller, pick_speech
from unweave.metrics import sdr, sdr_matrix, si_sdr

SECONDS, FITTED = 16, 8 * FS
CANCELLERS = {
    "none": NoiseCanceller(step=0),
    "as printed": PRINTED_CANCELLER,
    "λ and β swapped": SWAPPED_CANCELLER,
    "swapped, not lagged": replace(SWAPPED_CANCELLER, lagged=False),
    "unweave's default": NoiseCanceller(),
}


def speech_output(split):
    return pick_speech(split.sum(axis=0)[:, :FITTED], FS, band=None)


def separation(demixing_filter, images):
    """The picked output's SNR, the others' best NSR, and whether the pick has the best SDR."""
    split = parts(demixing_filter, images[..., :FITTED])
    picked, snr = speech_output(split), decibels(*split)
    best = sdr_matrix(images[0, 0, :FITTED], split.sum(axis=0)).argmax()
    return snr[picked], -np.delete(snr, picked).min(), picked == best


def cancellation(canceller, split, images):
    """The SNR in each 4 s, the distortion that the canceller adds, the SDR gain and the STOI."""
    picked, talker = speech_output(split), images[0, 0]
    shares = cancelled_parts(canceller, split, FS, picked)
    gain = sdr(talker, shares.sum(axis=0))[0] - sdr(talker, images[:, 0].sum(axis=0))[0]
    snr = decibels(*shares.reshape(2, -1, 4 * FS))
    return *snr, -si_sdr(split[0, picked], shares[0]), gain, stoi(talker, shares.sum(axis=0), FS)


def known_noise_snr(split, order=SWAPPED_CANCELLER.order):
    """The SNR in each 4 s after the fixed canceller that is fitted to the noise alone."""
    picked = speech_output(split)
    spectra = np.array([dam.spectra(part, 512, 128) for part in split])
    others = sliding_window_view(np.delete(spectra, picked, axis=2), order, axis=-1)
    others = others.swapaxes(2, 3).reshape(*spectra.shape[:2], others.shape[3], -1)
    wanted = spectra[:, :, picked, order - 1 :, None]
    rest = np.abs(wanted - others @ (np.linalg.pinv(others[1]) @ wanted[1]))
    return [decibels(*span.reshape(2, -1)) for span in np.array_split(rest, SECONDS // 4, axis=2)]


def spectrograms(folder, split, images):
    picked, outputs = speech_output(split), split.sum(axis=0)
    noisiest = min(
        (k for k in range(len(outputs)) if k != picked), key=decibels(*split).__getitem__
    )
    late = {"Canceller's output": NoiseCanceller().apply(outputs, FS, speech=picked)[FITTED:]}
    late["First microphone"] = images[:, 0, FITTED:].sum(axis=0)
    heard = dict(zip(("Speech", "Noise"), images[:, 0, :FITTED], strict=True))
    separated = {
        "Speech output": outputs[picked, :FITTED],
        "Noise output": outputs[noisiest, :FITTED],
    }
    plot_spectrograms(folder / "dam_figure_6.png", "At the first microphone", heard, FS)
    plot_spectrograms(folder / "dam_figure_7.png", "Searched step, 4 microphones", separated, FS)
    plot_spectrograms(folder / "dam_figure_8.png", "With the canceller", late, FS, FITTED / FS)


def run(data, folder):
    rooms = list(data.babble_rooms(FS, SECONDS))
    races, separations, cancellations = {}, [], []
    for count in (2, 3, 4):
        sets = [images[:, :count] for images in rooms]
        race = races[count] = Race([images.sum(axis=0)[:, :FITTED] for images in sets])
        race.plot(folder / f"dam_figure_{count + 1}.png", f"Talker in babble, {count} microphones")
        for name, filters in race.filters():
            snr, nsr, right = np.transpose([separation(f, sets[k]) for k, f in filters.items()])
            picks = f"{right.sum():.0f} of {len(right)}"
            separations.append([str(count), name, snr.mean(), nsr.mean(), picks])
        splits = [parts(found.filter, x) for found, x in zip(race.searched, sets, strict=True)]
        for name, canceller in CANCELLERS.items():
            scores = [cancellation(canceller, *case) for case in zip(splits, sets, strict=True)]
            *snr, distortion, gain, intelligibility = np.mean(scores, axis=0)
            added = distortion if canceller.step else "–"
            cancellations.append([str(count), name, *snr, added, gain, f"{intelligibility:.2f}"])
        best = np.mean([known_noise_snr(split) for split in splits], axis=0)
        cancellations.append([str(count), "fitted to the noise alone", *best, *"–––"])
    spectrograms(folder, splits[0], sets[0])

    header = ["Microphones", "Step", "SNR", "NSR", "Kurtosis right"]
    yield table("Dam, table III (dB)", header, separations)
    yield complexity_table("Dam, table IV", "Microphones", races)
    heard = np.mean([stoi(images[0, 0], images[:, 0].sum(axis=0), FS) for images in rooms])
    spans = [f"SNR {start}-{start + 4} s" for start in range(0, SECONDS, 4)]
    header = ["Microphones", "Canceller", *spans, "Distortion", "SDR gain", "STOI"]
    yield table(f"Dam, table V (dB); the microphone's STOI is {heard:.2f}", header, cancellations)
