"""A codebook: the visual words, and what ordinary pictures have in common."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from copmht.blocks import dense_block
from copmht.records import Block
from producers.errors import InputError
from producers.images import coding, sift
from producers.images.loading import Picture

BUNDLED = Path(__file__).with_name("codebook.npz")
WORDS = 1024
WIDTH = 1024
COLOUR_WEIGHT = 0.4  # against 1 for the pyramid
_DESCRIPTORS_PER_WORD = 200  # more only makes k-means slower

Vector = NDArray[np.float32]


class Code(NamedTuple):
    """One picture."""

    pyramid: Vector
    colours: Vector


class Codebook:
    def __init__(self, words: Vector, mean: Code) -> None:
        # Half precision, as saved, so that a fitted codebook and its file agree.
        self._arrays = [np.asarray(array, np.float16) for array in (words, *mean)]
        self.words, *means = (array.astype(np.float32) for array in self._arrays)
        self._common = Code(*map(_unit, means))
        # Signed hashing keeps cosines and makes the block five times smaller. This generator's
        # stream, unlike the newer one's, is the same in every version of numpy.
        random = np.random.RandomState(0)
        length = sum(map(len, mean))
        self._columns = random.permutation(length) % WIDTH
        self._signs = random.choice([-1, 1], length)
        constants = (sift.VERSION, coding.NEIGHBOURS, coding.ALPHA, COLOUR_WEIGHT, WIDTH)
        content = b"".join([repr(constants).encode(), *(a.tobytes() for a in self._arrays)])
        self.fingerprint = f"image-{xxh3_64_hexdigest(content)}"

    def code(self, picture: Picture) -> Code:
        return Code(coding.pyramid(sift.patches(picture), self.words), sift.colours(picture))

    def block(self, codes: Sequence[Code]) -> Block | None:
        """One story's pictures, max-pooled, as a unit vector. Blank pictures give nothing.

        Raw codes are all positive, so any two are similar. With their common direction removed,
        unrelated pictures have a cosine near 0.
        """
        pooled = Code(*(np.max(parts, axis=0) for parts in zip(*codes, strict=True)))
        if not pooled.pyramid.any():
            return None
        shapes, colours = (
            _unit(part - part @ common * common)
            for part, common in zip(pooled, self._common, strict=True)
        )
        signed = np.concatenate([shapes, COLOUR_WEIGHT * colours]) * self._signs
        folded = np.bincount(self._columns, signed, WIDTH).astype(np.float32)
        return dense_block(_unit(folded), self.fingerprint)

    @classmethod
    def fit(cls, pictures: Iterable[Picture], size: int = WORDS) -> Self:
        from sklearn.cluster import MiniBatchKMeans

        measured = [(sift.patches(picture), sift.colours(picture)) for picture in pictures]
        count = sum(len(patches.descriptors) for patches, _ in measured)
        if count < 10 * size:
            raise InputError(
                f"{len(measured)} usable images give {count:,} descriptors, and {size:,} words "
                f"need {10 * size:,}: add photos, or pass a smaller --words"
            )
        descriptors = np.concatenate([patches.descriptors for patches, _ in measured])
        sample = np.random.default_rng(0).permutation(count)[: _DESCRIPTORS_PER_WORD * size]
        kmeans = MiniBatchKMeans(size, init="random", n_init=1, batch_size=4096, random_state=0)
        words = kmeans.fit(descriptors[sample]).cluster_centers_
        pyramid = np.mean([_unit(coding.pyramid(patches, words)) for patches, _ in measured], 0)
        return cls(words, Code(pyramid, np.mean([colours for _, colours in measured], 0)))

    def save(self, path: Path) -> None:
        words, pyramid, colours = self._arrays
        with path.open("wb") as file:  # given a name, numpy would add a suffix to it
            np.savez_compressed(
                file, version=sift.VERSION, words=words, pyramid=pyramid, colours=colours
            )

    @classmethod
    def load(cls, path: Path = BUNDLED) -> Self:
        try:
            with np.load(path) as saved:
                words, mean = saved["words"], Code(saved["pyramid"], saved["colours"])
                size = max(len(words), coding.NEIGHBOURS)
                shapes = [(size, sift.DESCRIPTOR_WIDTH), (coding.CELLS * size,), (sift.COLOURS,)]
                if saved["version"] != sift.VERSION or [a.shape for a in (words, *mean)] != shapes:
                    raise ValueError
                return cls(words, mean)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile):
            raise InputError(
                f"{path}: not a codebook of this version; make one with `copmht codebook`"
            ) from None


def _unit(vector: Vector) -> Vector:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)
