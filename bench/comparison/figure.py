"""Quality against time."""

from matplotlib.figure import Figure


def draw(path, results):
    """`results` maps each suite to its separators' mean (gain, seconds)."""
    figure = Figure(figsize=(2.6 * len(results) + 1.4, 3.2), layout="constrained")
    names = list(dict.fromkeys(name for means in results.values() for name in means))
    kinds = list(dict.fromkeys(name.partition(":")[0] for name in names))
    handles = {}
    axes = figure.subplots(1, len(results), sharex=True, squeeze=False)[0]
    for axis, (suite, means) in zip(axes, results.items(), strict=True):
        for name, (gain, seconds) in means.items():
            kind = name.partition(":")[0]
            style = {"marker": "*", "s": 160} if kind == "unweave" else {"marker": "o"}
            handles[kind] = axis.scatter(seconds, gain, color=f"C{kinds.index(kind)}", **style)
        axis.set_title(suite, parse_math=False)
        axis.set(xscale="log", xlabel="CPU seconds a scene")
        axis.margins(0.12)
        axis.grid(alpha=0.3)
    axes[0].set_ylabel("SDR gain (dB)")
    figure.legend(handles.values(), handles, loc="outside right center")
    figure.savefig(path, dpi=90)
