"""What a reader sees of a run's charts and of the printed report."""

import base64
import subprocess

# For each column of the plot, how many of its opaque or of its pale pixels are near a colour.
COLUMNS_WITH = """(async (canvas, name, opaque) => {
  for (const _ of ["resized", "drawn"]) await new Promise(requestAnimationFrame);
  const hex = getComputedStyle(canvas).getPropertyValue(`--${name}`).trim();
  const colour = [1, 3, 5].map(i => parseInt(hex.slice(i, i + 2), 16));
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const counts = new Array(width).fill(0);
  for (let i = 0; i < data.length; i += 4)
    if (data[i + 3] > 10 && data[i + 3] > 100 === opaque &&
        colour.every((part, j) => Math.abs(data[i + j] - part) < 16)) counts[i / 4 % width]++;
  const [box, plot] = [canvas, canvas.parentNode.querySelector(".u-over")]
    .map(node => node.getBoundingClientRect());
  return counts.slice(plot.left - box.left, plot.right - box.left + 1);
})(...arguments)"""

PAPER_INCHES = {"A4": (8.27, 11.69), "Letter": (8.5, 11)}


def painted_spans(browser, chart, colour, band=False):
    """Where a chart has lines and points of a colour of base.css, or else pale bands of its whole
    height, as (from, to) shares of its width."""
    counts = browser.evaluate(COLUMNS_WITH, browser.find(f"{chart} canvas"), colour, not band)
    painted = [False, *(count >= (100 if band else 1) for count in counts), False]
    edges = [x / len(counts) for x in range(len(counts) + 1) if painted[x] != painted[x + 1]]
    return list(zip(edges[::2], edges[1::2]))


def print_to_pdf(browser, path, paper):
    width, height = PAPER_INCHES[paper]
    reply = browser.driver.execute_cdp_cmd("Page.printToPDF",
                                           {"paperWidth": width, "paperHeight": height})
    path.write_bytes(base64.b64decode(reply["data"]))


def pdf_lines(path):
    """Each line as its words."""
    text = subprocess.check_output(["pdftotext", "-layout", path, "-"], text=True)
    return [line.split() for line in text.splitlines()]


def pdf_first_page(path):
    """Rows of (red, green, blue)."""
    image = subprocess.check_output(["pdftoppm", "-r", "60", "-l", "1", path])
    _, size, _, data = image.split(b"\n", 3)
    width = int(size.split()[0])
    pixels = list(zip(data[::3], data[1::3], data[2::3]))
    return [pixels[start:start + width] for start in range(0, len(pixels), width)]
