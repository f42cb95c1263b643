"""One SVG: each contender's CPU for a first pass and for a repeat, by component."""

from collections.abc import Iterator, Mapping
from xml.sax.saxutils import escape

from benchmarks.meter import Phase

_TITLES = {"burst": "First pass", "repeat": "Repeat"}
_COLOURS = ("#2f7ed8", "#e08a1e", "#2a9d78", "#b06ab3", "#8b949e")
_INK = "#737d87"
"""As far from white as from the dark themes' near-black, so the chart needs no background."""
_WIDTH, _LEFT, _LONGEST, _ROW = 720, 80, 470, 24


def draw(contenders: Mapping[str, Mapping[str, Phase]]) -> str:
    groups = {
        title: {name: phases[phase] for name, phases in contenders.items() if phase in phases}
        for phase, title in _TITLES.items()
    }
    every = [phase for group in groups.values() for phase in group.values()]
    scale = _LONGEST / max(phase.total_cpu_ms for phase in every)
    shapes, y = [], 0
    for title, group in groups.items():
        if group:
            y += _ROW + 6
            shapes.append(_text(0, y - 8, f"{title}: CPU for each subject", ' font-weight="bold"'))
        for name, phase in group.items():
            rate = f", {phase.rate:.1f} a second" if title == _TITLES["burst"] else ""
            shapes += _bar(y, name, phase, scale, f"{phase.total_cpu_ms:.0f} ms{rate}")
            y += _ROW
    x = 0
    for part, colour in zip(every[0].cpu_ms, _COLOURS, strict=True):
        shapes += [_box(x, y + 14, 12, 12, colour), _text(x + 17, y + 25, part)]
        x += 32 + 7 * len(part)
    size = f'width="{_WIDTH}" height="{y + 34}" viewBox="0 0 {_WIDTH} {y + 34}"'
    style = f'font-family="sans-serif" font-size="13" fill="{_INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style} role="img">'
    return "\n".join([head, "<title>CPU for each subject, by contender and component</title>", *shapes, "</svg>\n"])


def _bar(y: int, name: str, phase: Phase, scale: float, label: str) -> Iterator[str]:
    yield _text(_LEFT - 10, y + 14, name, ' text-anchor="end"')
    x = float(_LEFT)
    for cpu_ms, colour in zip(phase.cpu_ms.values(), _COLOURS, strict=True):
        yield _box(x, y, cpu_ms * scale, 18, colour)
        x += cpu_ms * scale
    yield _text(x + 8, y + 14, label)


def _box(x: float, y: int, width: float, height: int, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _text(x: float, y: int, text: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}"{more}>{escape(text)}</text>'
