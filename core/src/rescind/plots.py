"""The two plots of a report, as SVG that loads and runs nothing."""

import html
import math
from collections.abc import Mapping, Sequence

from rescind.findings import Rate

LEFT, RIGHT, TOP = 100, 610, 15
INK, FAINT = 'stroke="#1b1b1b" stroke-width="2" fill="none"', 'stroke="#ddd"'
TICKS = 4


def intervals(caption: str, rates: Mapping[str, Rate]) -> str:
    most, bottom = _round_up(max(rate.high for rate in rates.values())), TOP + 40 * len(rates)
    parts = [_axis(most, bottom, "{:.3g}%", 100)]
    for row, (name, rate) in enumerate(rates.items()):
        y, (low, middle, high) = TOP + 40 * row + 20, (_x(one, most) for one in (rate.low, rate.share, rate.high))
        parts += [
            _label(LEFT - 10, y, name, "end"),
            f'<path d="M{low} {y}H{high}" {INK}/><circle cx="{middle}" cy="{y}" r="5"/>',
        ]
    return _figure(f"{caption}, with exact intervals", bottom, parts)


def survival(caption: str, points: Sequence[tuple[int, float]], limit: int) -> str:
    """The shares are on a logarithmic scale, on which a rare long run shows."""
    most, bottom = _round_up(max(points[-1][0], limit) * 1.02), 260
    decades = max(math.ceil(-math.log10(points[-1][1])), 1)

    def y(share: float) -> float:
        return round(TOP - (bottom - TOP) * math.log10(share) / decades, 1)

    parts = [_axis(most, bottom, "{:,.0f}", 1)]
    for share in (10**-power for power in range(decades + 1)):
        parts += [
            _label(LEFT - 10, y(share), f"{share * 100:g}%", "end"),
            f'<path d="M{LEFT} {y(share)}H{RIGHT}" {FAINT}/>',
        ]
    steps = "".join(f"V{y(share)}H{_x(length, most)}" for length, share in points)
    parts.append(f'<path d="M{LEFT} {TOP}{steps}V{bottom}" {INK}/>')
    parts.append(f'<path d="M{_x(limit, most)} {TOP}V{bottom}" stroke="#b3261e" stroke-dasharray="5"/>')
    return _figure(f"{caption}. The dashed line is the limit", bottom, parts)


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * step for step in (1, 2, 4, 6, 8, 10) if unit * step >= value)


def _x(value: float, most: float) -> float:
    return round(LEFT + (RIGHT - LEFT) * value / most, 1)


def _axis(most: float, bottom: int, form: str, scale: int) -> str:
    ticks = [(_x(most * tick / TICKS, most), form.format(most * tick / TICKS * scale)) for tick in range(TICKS + 1)]
    return "".join(
        f'<path d="M{x} {TOP}V{bottom}" {FAINT}/>{_label(x, bottom + 15, text, "middle")}' for x, text in ticks
    )


def _label(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" dominant-baseline="middle">{html.escape(text)}</text>'


def _figure(caption: str, bottom: int, parts: Sequence[str]) -> str:
    caption = html.escape(caption)
    picture = (
        f'<svg viewBox="0 0 640 {bottom + 30}" role="img" aria-label="{caption}" font-size="13">{"".join(parts)}</svg>'
    )
    return f"<figure>{picture}<figcaption>{caption}.</figcaption></figure>"
