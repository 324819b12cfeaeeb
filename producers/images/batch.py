"""The image blocks of many stories at once."""

import logging
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Semaphore

from threadpoolctl import ThreadpoolController

from copmht.records import Block
from producers.cores import cores
from producers.images.codebook import Code, Codebook
from producers.images.loading import ImageError, decode, fetch
from producers.stories import MAX_IMAGES

_DOWNLOADS = 8  # at a time

logger = logging.getLogger(__name__)


class Images:
    def __init__(self, codebook: Codebook, failures: Counter[str], *, allow_private: bool) -> None:
        """`failures` counts the images that could not be used, by cause."""
        self._codebook = codebook
        self._failures = failures
        self._allow_private = allow_private
        self._computing = Semaphore(cores())  # also bounds the memory of decoding
        self._libraries = ThreadpoolController()

    def blocks(self, stories: Sequence[Sequence[str]]) -> list[Block | None]:
        """One block for each story's images, or None if it has no usable one."""
        stories = [images[:MAX_IMAGES] for images in stories]
        distinct = list(dict.fromkeys(image for images in stories for image in images))
        with (
            self._libraries.limit(limits=1, user_api="blas"),  # images run side by side instead
            ThreadPoolExecutor(max(_DOWNLOADS, cores())) as pool,
        ):
            outcomes = dict(zip(distinct, pool.map(self._code, distinct), strict=True))
        return [self._block([outcomes[image] for image in images]) for images in stories]

    def _code(self, image: str) -> Code | ImageError:
        try:
            data = fetch(image, allow_private=self._allow_private)
            with self._computing:
                return self._codebook.code(decode(data))
        except ImageError as error:
            return ImageError(error.cause, str(error))  # without the frames, which hold the data

    def _block(self, outcomes: list[Code | ImageError]) -> Block | None:
        for error in outcomes:
            if isinstance(error, ImageError):
                self._failures[error.cause] += 1
                if self._failures[error.cause] == 1:
                    logger.warning(
                        "Going on without an image that is %s (%s); further ones are only counted",
                        error.cause,
                        error,
                    )
        codes = [code for code in outcomes if isinstance(code, Code)]
        return self._codebook.block(codes) if codes else None
