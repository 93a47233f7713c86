"""The comparison runs from end to end on a folder of scenes."""

import soundfile

import compare
from scenes import scene


def test_a_folder_gives_a_table_and_a_figure(tmp_path, capsys):
    room, folder = scene(seconds=4), tmp_path / "pairs" / "one"
    folder.mkdir(parents=True)
    for name, x in zip(
        ("mixture", "source_0", "source_1"), (room.mixture, *room.images), strict=True
    ):
        soundfile.write(folder / f"{name}.wav", x.T, room.fs, "FLOAT")

    compare.main([str(folder.parent), "--figure", str(tmp_path / "figure.png")])

    rows = [line.split("|")[1:3] for line in capsys.readouterr().out.splitlines()[4:-1]]
    gains = {name.strip(): float(gain) for name, gain in rows}
    assert len(gains) == 5 and max(gains, key=gains.get) == "unweave" and min(gains.values()) > 0
    assert (tmp_path / "figure.png").stat().st_size > 0
