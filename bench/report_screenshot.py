"""The README's picture of a report: its verdict and first charts, as two columns.

python bench/report_screenshot.py RECORD_FOLDER [--output docs/report.png]
"""

import argparse
import io
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from PIL import Image

from support.browser import offline_page

WIDTH, SCALE = 660, 1.5
COLOURS = 64  # enough for text and thin lines, and it keeps the file small
# Each column runs from the top of one section to the top of another. The page starts at 0.
COLUMNS = ((0, 2), (2, 4))


def screenshot(report):
    with offline_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=SCALE) as page:
        page.goto(report.resolve().as_uri())
        tops = [0, *(section.bounding_box()["y"] for section in page.locator("section").all())]
        whole = Image.open(io.BytesIO(page.screenshot(full_page=True)))
    columns = [
        whole.crop((0, round(tops[first] * SCALE) + 3, whole.width, int(tops[last] * SCALE) - 3))
        for first, last in COLUMNS
    ]
    size = whole.width * len(columns), max(column.height for column in columns)
    picture = Image.new("RGB", size, "white")
    for place, column in enumerate(columns):
        picture.paste(column, (place * whole.width, 0))
    return picture.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("--output", type=Path, default=Path("docs/report.png"))
    given = parser.parse_args()
    screenshot(given.record / "report.html").save(given.output, optimize=True)
    print(f"{given.output}: {given.output.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
