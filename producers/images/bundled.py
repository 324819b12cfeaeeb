"""Rebuilds the bundled codebook: `python -m producers.images.bundled`.

It is fitted on collages of the sample photos in two packages, so scikit-image must be installed.
From scikit-image (CC0 or public domain): see `SAMPLES`. From scikit-learn: china.jpg and
flower.jpg, from Flickr, which it credits to danielbuechele under CC BY 2.0.
"""

from collections.abc import Iterator
from importlib.metadata import distribution
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from producers.images.codebook import BUNDLED, Codebook
from producers.images.loading import SIDE, Picture, decode

# How often each is drawn: people and outdoor scenes most, as in the news.
SAMPLES: dict[tuple[str, str], dict[str, float]] = {
    ("scikit-image", "skimage/data"): {
        "astronaut.png": 3,
        "camera.png": 3,
        "rocket.jpg": 3,
        "chelsea.png": 1,
        "coffee.png": 1,
        "brick.png": 0.5,
        "coins.png": 0.5,
        "text.png": 0.5,
        "clock_motion.png": 0.3,
        "grass.png": 0.3,
        "gravel.png": 0.3,
        "hubble_deep_field.jpg": 0.3,
    },
    ("scikit-learn", "sklearn/datasets/images"): {"china.jpg": 4, "flower.jpg": 1},
}
PICTURES = 800


def collages(count: int) -> Iterator[Picture]:
    """Crops in other light and colours, some with insets or captions, saved as JPEG."""
    random = np.random.default_rng(0)
    photos = [
        Image.open(str(distribution(package).locate_file(f"{folder}/{name}"))).convert("RGB")
        for (package, folder), names in SAMPLES.items()
        for name in names
    ]
    shares = np.array([share for names in SAMPLES.values() for share in names.values()])

    def crop(width: int, height: int) -> Image.Image:
        photo = photos[random.choice(len(photos), p=shares / shares.sum())]
        scale = random.uniform(0.3, 1) * min(photo.width / width, photo.height / height)
        left = random.uniform(0, photo.width - scale * width)
        top = random.uniform(0, photo.height - scale * height)
        box = (left, top, left + scale * width, top + scale * height)
        pixels = np.asarray(photo.resize((width, height), box=box))[:, :: random.choice([1, -1])]
        grey = pixels.mean(axis=2, keepdims=True)
        tinted = (grey + (pixels - grey) * random.uniform(-0.7, 1)).clip(0, 255) / 255
        gamma = np.exp(random.normal(0, 0.45) + random.normal(0, 0.07, 3))
        return Image.fromarray((255 * tinted**gamma).astype(np.uint8))

    for _ in range(count):
        collage = crop(SIDE, SIDE * 3 // 4)
        for _ in range(random.integers(1, 6) * (random.random() < 0.5)):
            width, height = random.integers(SIDE // 8, SIDE // 2, 2).tolist()
            corner = random.integers((collage.width - width, collage.height - height))
            collage.paste(crop(width, height), corner.tolist())
        for _ in range(random.integers(1, 5) * (random.random() < 0.2)):
            ImageDraw.Draw(collage).text(
                (5, int(random.integers(collage.height))),
                "".join(random.choice(list("etaoin shrdluETAN"), 40)),
                fill=str(random.choice(["white", "black"])),
                font_size=int(random.integers(9, 28)),
            )
        saved = BytesIO()
        collage.save(saved, "JPEG", quality=80)
        yield decode(saved.getvalue())


if __name__ == "__main__":
    Codebook.fit(collages(PICTURES)).save(BUNDLED)
