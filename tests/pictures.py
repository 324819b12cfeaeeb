"""Drawn pictures: each seed is another scene."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw


def scene(seed, size=(320, 240)):
    random = np.random.default_rng(seed)
    image = Image.new("RGB", (320, 240), tuple(random.integers(256, size=3)))
    draw = ImageDraw.Draw(image)
    for _ in range(60):
        corners = random.integers((320, 240)) + random.integers(-40, 40, (4, 2))
        draw.polygon([tuple(c) for c in corners.tolist()], tuple(random.integers(256, size=3)))
    return image.resize(size)


def encoded(image, format="JPEG", **options):
    data = BytesIO()
    image.save(data, format, **options)
    return data.getvalue()
