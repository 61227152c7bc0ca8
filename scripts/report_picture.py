"""Draw the README's picture of a validation report, from a report in evidence/."""

import argparse
from collections import Counter
from html import escape

from scripts.evidence import Report, device_names, read_report
from scripts.generated import ROOT, write_or_check

REPORT = ROOT / "evidence/pytorch-cuda13.0-own-base-h200.json"
PICTURE = ROOT / "docs/pictures/report.svg"
SHOWN_CHECKS = ("driver", "matmul", "tflops", "bandwidth", "smoke", "resume")

# The picture has a background of its own, so that it reads the same on light and dark pages.
_BACKGROUND = "#1c2530"
_TEXT = "#f0f3f6"
_MUTED = "#aab6c3"
_CURVE = "#6cb6ff"
_STATUS_COLORS = {"passed": "#6bd982", "failed": "#ff8f87", "not run": _MUTED}
_FONTS = "Helvetica, Arial, DejaVu Sans, sans-serif"
_WIDTH = 880
_HEIGHT = 222
_PLOT_LEFT = 680
_PLOT_TOP = 84
_PLOT_WIDTH = 180
_PLOT_HEIGHT = 100


def _text(x: int, y: int, text: str, color: str, size: int = 12) -> str:
    return f'<text x="{x}" y="{y}" fill="{color}" font-size="{size}">{escape(text)}</text>'


def _heading(report: Report) -> list[str]:
    counts = Counter(check["status"] for check in report["checks"])
    totals = ", ".join(f"{count} {status}" for status, count in counts.items())
    title = f"{report['cell']} on {', '.join(device_names(report))}"
    summary = f"level {report['level']}; torch {report['environment']['torch']}; checks: {totals}"
    return [_text(20, 32, title, _TEXT, size=16), _text(20, 53, summary, _MUTED)]


def _checks(report: Report) -> list[str]:
    checks = {check["name"]: check for check in report["checks"]}
    elements = []
    for row, name in enumerate(SHOWN_CHECKS):
        y = 87 + 23 * row
        status = checks[name]["status"]
        elements.append(_text(20, y, status, _STATUS_COLORS[status]))
        elements.append(_text(76, y, name, _TEXT))
        elements.append(_text(152, y, checks[name]["detail"], _MUTED))
    return elements


def _loss_curve(report: Report) -> list[str]:
    run = report["losses"]["run"]
    last_step = run[-1][0]
    highest = max(loss for _, loss in run)
    bottom = _PLOT_TOP + _PLOT_HEIGHT
    points = []
    for step, loss in run:
        x = _PLOT_LEFT + _PLOT_WIDTH * step / last_step
        y = bottom - _PLOT_HEIGHT * loss / highest
        points.append(f"{x:.0f},{y:.0f}")
    axes = f"M{_PLOT_LEFT} {_PLOT_TOP - 6}V{bottom}h{_PLOT_WIDTH}"
    return [
        f'<path d="{axes}" fill="none" stroke="{_MUTED}"/>',
        f'<polyline points="{" ".join(points)}" fill="none" stroke="{_CURVE}" stroke-width="2"/>',
        _text(_PLOT_LEFT, bottom + 18, f"training loss over {last_step} steps", _MUTED),
    ]


def picture(report: Report) -> str:
    """Return an SVG with some of the report's checks and its loss curve."""
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
        f'viewBox="0 0 {_WIDTH} {_HEIGHT}" font-family="{_FONTS}">',
        f"<!-- Written by `make generated` from {REPORT.relative_to(ROOT)}. -->",
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="10" fill="{_BACKGROUND}"/>',
        *_heading(report),
        *_checks(report),
        *_loss_curve(report),
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the picture is out of date")
    options = parser.parse_args()
    write_or_check({PICTURE: picture(read_report(REPORT))}, check=options.check)


if __name__ == "__main__":
    main()
