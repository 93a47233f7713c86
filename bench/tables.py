"""Markdown tables."""


def table(title, header, rows):
    """Numbers get one decimal."""
    lines = [header, ["---"] * len(header), *rows]
    cells = [[c if isinstance(c, str) else f"{c:.1f}" for c in line] for line in lines]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)
