"""The speed benchmark's results as a Markdown table and as a chart."""

from html import escape

NAMES = {"groupchat": "groupchat", "autogen": "AutoGen", "sk": "Semantic Kernel", "bare": "Bare"}
PEERS = ("autogen", "sk")
# Each has a contrast of 3:1 or more on white and on a dark page.
COLOURS = {"groupchat": "#1f7fe0", "autogen": "#c9701a", "sk": "#a06cd5", "bare": "#7b838d"}
INK = "#757d87"


def number(value):
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def table(figures):
    lines = [
        f"| Measure | {' | '.join(NAMES.values())} | Ratio | Target |",
        f"|---|{'--:|' * (len(NAMES) + 1)}---|",
    ]
    for figure in figures:
        values, ratio, target = figure["values"], figure["ratio"], figure["target"]
        cells = [number(values[name]) if name in values else "" for name in NAMES]
        verdict = ""
        if target and ratio is not None:
            verdict = f"{target:g}" if figure["met"] else f"{target:g}: **missed**"
        cells += ["" if ratio is None else f"{ratio:.2f}", verdict]
        lines.append(f"| {figure['label']}, {figure['unit']} | {' | '.join(cells)} |")
    return "\n".join(lines)


def headline(figures):
    """The ratios that the README and the performance page quote."""

    def span(*keys):
        low, *_, high = sorted(f"{figures[key]['ratio']:.2f}" for key in keys)
        return low if low == high else f"{low} to {high}"

    return (
        "Against the better of AutoGen and Semantic Kernel, a turn takes "
        f"{span('process-12', 'process-100', 'process-1000')} of the CPU in process and "
        f"{span('wire-12', 'wire-100', 'wire-300')} over HTTP. 200 chats at once take "
        f"{figures['many-200']['ratio']:.2f} of the CPU and "
        f"{figures['many-200-peak']['ratio']:.2f} of the memory."
    )


def chart(figures, columns=3, width=290, height=128):
    """A small bar chart for each figure, on its own scale from zero."""
    size = (columns * width, -(-len(figures) // columns) * height + 24)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}" '
        f'viewBox="0 0 {size[0]} {size[1]}" role="img" font-family="system-ui, sans-serif" '
        f'font-size="13" fill="{INK}">',
        "<title>CPU time and memory of groupchat and its peers</title>",
    ]
    for at, figure in enumerate(figures):
        values = figure["values"]
        parts += [
            f'<g transform="translate({at % columns * width + 4} {at // columns * height})">',
            f'<text y="18" font-weight="bold">{escape(figure["label"])}'
            f'<tspan font-weight="normal">, {figure["unit"]}</tspan></text>',
        ]
        for line, name in enumerate(NAMES):
            y, length = 28 + line * 21, max(1, 112 * values[name] / max(values.values()))
            bold = ' font-weight="bold"' * (name == "groupchat")
            parts += [
                f'<text y="{y + 12}"{bold}>{NAMES[name]}</text>',
                f'<rect x="112" y="{y}" width="{length:.1f}" height="15" fill="{COLOURS[name]}"/>',
                f'<text x="{117 + length:.1f}" y="{y + 12}"{bold}>{number(values[name])}</text>',
            ]
        parts.append("</g>")
    note = "CPU time, or peak memory. Shorter is better; each panel has its own scale."
    return "\n".join([*parts, f'<text x="4" y="{size[1] - 10}">{note}</text>', "</svg>", ""])
