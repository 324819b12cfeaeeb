"""Paints the demo's pictures. Positions run from 0 to 1, from the top left."""

import math
from collections.abc import Callable, Sequence
from random import Random

from PIL import Image, ImageDraw, ImageOps

WIDTH, HEIGHT = 960, 640  # halved at the end, which smooths the edges
Point = tuple[float, float]


class Canvas:
    def __init__(self, rng: Random, skies: Sequence[tuple[str, str]]) -> None:
        self.rng = rng
        gradient = Image.linear_gradient("L").resize((WIDTH, HEIGHT))
        self.image = ImageOps.colorize(gradient, *rng.choice(skies), whitepoint=190)
        self._draw = ImageDraw.Draw(self.image, "RGBA")

    def shape(self, colour: str, points: Sequence[Point]) -> None:
        self._draw.polygon([(x * WIDTH, y * HEIGHT) for x, y in points], colour)

    def oval(self, colour: str, x: float, y: float, radius: float, stretch: float = 1) -> None:
        dx, dy = radius * stretch * HEIGHT, radius * HEIGHT
        box = (x * WIDTH - dx, y * HEIGHT - dy, x * WIDTH + dx, y * HEIGHT + dy)
        self._draw.ellipse(box, colour)

    def glow(self, colour: str, x: float, y: float, radius: float) -> None:
        for ring in range(1, 9):
            self.oval(colour + "1c", x, y, radius * ring / 8)

    def ridge(self, colour: str, level: float, height: float, waves: float) -> None:
        """Hills or a sea, down to the picture's foot."""
        shift = self.rng.uniform(0, 7)
        angles = [(n / 120, shift + n / 120 * waves * math.tau) for n in range(121)]
        crest = [(x, level + height * (math.sin(a) + 0.4 * math.sin(2.3 * a))) for x, a in angles]
        self.shape(colour, [*crest, (1, 1), (0, 1)])

    def plume(self, colour: str, x: float, y: float, drift: float, height: float) -> None:
        for puff in range(26):
            up = puff / 25
            sway = self.rng.gauss(0, 0.01 + 0.03 * up)
            self.oval(colour, x + drift * up * up + sway, y - height * up, 0.03 + 0.15 * up)

    def specks(self, colour: str, count: int, size: float) -> None:
        for _ in range(count):
            self.oval(colour, self.rng.random(), self.rng.random(), size * self.rng.uniform(0.4, 1))


def _storm(rng: Random) -> Canvas:
    canvas = Canvas(rng, [("#16222f", "#7f98a6"), ("#2b2d47", "#a9a3b4"), ("#1d3a44", "#c6c8ad")])
    for _ in range(22):
        canvas.oval(
            "#0e172140", rng.random(), rng.uniform(-0.05, 0.25), rng.uniform(0.06, 0.14), 2.4
        )
    x, top = rng.uniform(0.15, 0.85), rng.uniform(0.22, 0.4)
    canvas.shape("#fff3c440", [(x, top), (round(1 - x), top - 0.14), (round(1 - x), top + 0.16)])
    for band, colour in enumerate(["#f2eee6", "#c4453c"] * 2):
        y, half = top + 0.025 + 0.11 * band, 0.02 + 0.005 * band
        corners = [(-half, 0), (half, 0), (half + 0.005, 0.11), (-half - 0.005, 0.11)]
        canvas.shape(colour, [(x + dx, y + dy) for dx, dy in corners])
    canvas.glow("#fff3c4", x, top, 0.1)
    canvas.oval("#fff8dc", x, top, 0.026)
    canvas.shape("#1a222b", [(x - 0.028, top - 0.02), (x, top - 0.065), (x + 0.028, top - 0.02)])
    for depth, colour in enumerate(["#d5e3e6", "#3c6b7d", "#bcd3d8", "#27505f", "#143340"]):
        canvas.ridge(colour, 0.66 + 0.065 * depth, 0.035, rng.uniform(2, 4))
    for _ in range(120):
        x, y = rng.random(), rng.random()
        canvas.shape("#ffffff38", [(x, y), (x - 0.035, y + 0.06), (x - 0.033, y + 0.06)])
    return canvas


def _wildfire(rng: Random) -> Canvas:
    canvas = Canvas(rng, [("#4a1f1c", "#f59a3c"), ("#7a4a35", "#ffd08a"), ("#24141f", "#dd5429")])
    canvas.oval("#ffe2a8b0", rng.uniform(0.1, 0.9), rng.uniform(0.15, 0.3), 0.06)
    canvas.ridge("#8a3a2490", 0.55, 0.05, 1.2)
    x = rng.uniform(0.25, 0.7)
    canvas.plume("#2a171840", x, 0.62, rng.uniform(-0.5, 0.5), 0.6)
    canvas.glow("#ffc24d", x, 0.7, 0.4)
    for colour, tallest in (("#e8491d", 0.34), ("#ff9427", 0.25), ("#ffdc6b", 0.15)):
        for _ in range(26):
            at, tall = rng.gauss(x, 0.14), rng.uniform(0.4, 1) * tallest
            canvas.shape(colour, [(at - 0.03, 0.8), (at + 0.012, 0.78 - tall), (at + 0.03, 0.8)])
    canvas.ridge("#2b1412", 0.78, 0.025, 0.9)
    for _ in range(22):
        at, foot, tall = rng.random(), rng.uniform(0.86, 1.05), rng.uniform(0.16, 0.3)
        for tier in (1, 0.7, 0.4):
            base = foot - tall * (1 - tier) * 0.9
            half = 0.04 * tier
            canvas.shape("#150a0b", [(at - half, base), (at, base - tall * 0.5), (at + half, base)])
    canvas.specks("#ffc860c0", 50, 0.004)
    return canvas


def _whale(rng: Random) -> Canvas:
    canvas = Canvas(rng, [("#5aa9d6", "#e9f4f2"), ("#7d9fd0", "#fbdcc0")])
    canvas.ridge("#7fae9d", 0.45, 0.06, 1.1)
    canvas.ridge("#568f7d", 0.53, 0.03, 1.7)
    canvas.ridge("#3b93b0", 0.6, 0.002, 9)
    x, size = rng.uniform(0.3, 0.7), rng.uniform(0.8, 1.2)
    fluke = [(0.05, 0), (0.03, 0.15), (0.035, 0.24), (0.11, 0.28), (0.17, 0.34), (0.2, 0.44)]
    fluke += [(0.13, 0.4), (0.04, 0.39), (0, 0.35)]
    outline = [*fluke, *((-dx, up) for dx, up in reversed(fluke))]
    canvas.shape("#1b2c3c", [(x + size * dx, 0.82 - size * up) for dx, up in outline])
    for _ in range(50):
        canvas.oval(
            "#ffffffb0", rng.gauss(x, 0.06), rng.gauss(0.78, 0.025), rng.uniform(0.003, 0.014)
        )
    canvas.ridge("#2a7b9b", 0.8, 0.008, 7)
    canvas.ridge("#1d6383", 0.9, 0.012, 5)
    return canvas


def _airship(rng: Random) -> Canvas:
    canvas = Canvas(rng, [("#3d86c9", "#dcecf2"), ("#5a6fb5", "#ffcf9e"), ("#2f9bc4", "#fbeec9")])
    for _ in range(7):
        canvas.oval("#ffffff60", rng.random(), rng.uniform(0.1, 0.65), rng.uniform(0.02, 0.04), 5)
    x, y, r = rng.uniform(0.38, 0.62), rng.uniform(0.25, 0.45), rng.uniform(0.08, 0.14)
    fins = [(-1.1, 0), (-1.75, -1.05), (-2.05, -1.05), (-1.85, 0), (-2.05, 1.05), (-1.75, 1.05)]
    canvas.shape("#d9553b", [(x + r * dx, y + r * dy) for dx, dy in fins])
    canvas.oval("#2c3547", x + 0.2 * r, y + r, 0.22 * r, 3)
    canvas.oval("#f6f2e8", x, y, r, 2.8)
    canvas.oval("#24407a", x, y - 0.48 * r, 0.42 * r, 4.6)
    for depth, colour in enumerate(["#dba06e", "#c4743f", "#94492a"]):
        canvas.ridge(colour, 0.76 + 0.08 * depth, 0.02, rng.uniform(0.7, 1.6))
    return canvas


def _volcano(rng: Random) -> Canvas:
    canvas = Canvas(rng, [("#130f2b", "#a23a4e"), ("#1b1c3a", "#6e5a8e"), ("#22101f", "#d1583a")])
    canvas.specks("#ffffff90", 40, 0.003)
    x, top = rng.uniform(0.3, 0.7), rng.uniform(0.46, 0.6)
    canvas.plume("#4a3a4a60", x, top, rng.uniform(-0.45, 0.45), 0.55)
    canvas.glow("#ff7a2e", x, top, 0.34)
    for _ in range(170):
        up = abs(rng.gauss(0, 0.13))
        spark = rng.choice(["#ffd35c", "#ff8c2e", "#ff5a26"])
        canvas.oval(spark, rng.gauss(x, 0.012 + 0.16 * up), top - up, rng.uniform(0.003, 0.011))
    slope = [(0.06, 0), (0.17, 0.17), (0.36, 0.32), (0.75, 0.55)]
    outline = [*((-dx, dy) for dx, dy in reversed(slope)), *slope]
    canvas.shape("#1c1422", [(x + dx, top + dy) for dx, dy in outline])
    for lean in (rng.uniform(-0.5, -0.1), rng.uniform(0.1, 0.5)):
        flow = [(x + lean * n / 30 + rng.gauss(0, 0.006), top + n / 30) for n in range(12)]
        canvas.shape("#ff6a24", [*flow, *((at + 0.014, y) for at, y in flow[-2::-1])])
    canvas.ridge("#0d0a14", 0.92, 0.02, 1.4)
    return canvas


def _comet(rng: Random) -> Canvas:
    canvas = Canvas(rng, [("#050a24", "#27508a"), ("#0b0a2a", "#5d4a8c"), ("#04141f", "#1f6f78")])
    canvas.specks("#ffffffc0", 160, 0.004)
    x, y, dx = rng.uniform(0.3, 0.7), rng.uniform(0.42, 0.6), rng.choice([-0.36, 0.36])
    for n in range(1, 13):
        reach, spread = 1.3 - 0.07 * n, 0.009 * (13 - n)
        tip = (x + dx * reach, y - 0.42 * reach)
        canvas.shape("#cdf3ff16", [(x, y), (tip[0], tip[1] - spread), (tip[0], tip[1] + spread)])
    canvas.glow("#bff7ee", x, y, 0.06)
    canvas.oval("#ffffff", x, y, 0.013)
    canvas.ridge("#111a33", 0.8, 0.04, 1.8)
    canvas.ridge("#070b18", 0.9, 0.025, 1.1)
    return canvas


_SCENES: dict[str, Callable[[Random], Canvas]] = {
    "storm": _storm,
    "wildfire": _wildfire,
    "whale": _whale,
    "airship": _airship,
    "volcano": _volcano,
    "comet": _comet,
}


def paint(scene: str, rng: Random) -> Image.Image:
    return _SCENES[scene](rng).image.reduce(2)
