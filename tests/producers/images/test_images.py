import os
from collections import Counter
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from copmht.blocks import stack
from producers.errors import InputError
from producers.images import bundled, coding
from producers.images.batch import Images
from producers.images.codebook import Codebook
from producers.images.loading import MAX_BYTES, SIDE, ImageError, decode
from producers.images.sift import Patches
from tests.pictures import encoded, scene

CODEBOOK = Codebook.load()


def block_of(*images, codebook=CODEBOOK):
    return codebook.block([codebook.code(decode(encoded(image))) for image in images])


def cosines(blocks):
    vectors = stack(blocks, blocks[0])
    return vectors @ vectors.T


def test_soft_assignment_is_equation_27():
    random = np.random.default_rng(0)
    descriptors, words = (random.random((n, 8), np.float32) for n in (20, 30))
    nearest, weights = coding.soft_assign(descriptors, words)
    for descriptor, columns, values in zip(descriptors, nearest, weights, strict=True):
        distances = ((words - descriptor) ** 2).sum(axis=1)
        assert columns.tolist() == np.argsort(distances)[: coding.NEIGHBOURS].tolist()
        kernel = np.exp(-coding.ALPHA * distances[columns])
        assert values == pytest.approx(kernel / kernel.sum(), abs=1e-4)


def test_the_pyramid_keeps_each_cells_largest_weight():
    words = np.eye(6, dtype=np.float32)
    places = np.array([[0.1, 0.1], [0.2, 0.2], [0.9, 0.1], [0.9, 0.9]], np.float32)
    pooled = coding.pyramid(Patches(places, words[[0, 0, 1, 2]]), words).reshape(-1, 6)
    assert pooled == pytest.approx(
        np.array([words[:3].sum(0), *words[:2], [0] * 6, words[2]]), abs=1e-6
    )


def test_a_cropped_or_resized_photo_stands_out_from_unrelated_ones():
    photos = [Image.fromarray(picture) for picture in bundled.collages(12)]
    similar = cosines([block_of(photo) for photo in photos])
    assert abs(np.median(similar[np.triu_indices(12, 1)])) < 0.1

    scenes = [scene(seed) for seed in range(6)]
    copies = [scenes[0].crop((20, 15, 310, 230)), scene(0, (1600, 1200))]
    similar = cosines([block_of(image) for image in scenes + copies])[0]
    assert similar[0] == pytest.approx(1, abs=0.01)
    assert min(similar[6:]) > max(similar[1:6]) + 0.15


def test_a_story_with_two_photos_resembles_both():
    both = block_of(scene(0), scene(1))
    assert both == block_of(scene(1), scene(0))
    _, first, second, other = cosines([both, *(block_of(scene(seed)) for seed in range(3))])[0]
    assert min(first, second) > other + 0.2


@pytest.mark.parametrize("size", [(1, 1), (2000, 2), (3, 900), (300, 200)])
def test_a_blank_picture_gives_no_block(size):
    assert block_of(Image.new("RGB", size, "white")) is None


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"])
def test_formats_decode_to_the_same_small_picture(format):
    picture = decode(encoded(scene(0, (640, 480)), format))
    assert np.abs(picture - np.asarray(scene(0, (SIDE, SIDE * 3 // 4)), float)).mean() < 8


def test_rotation_transparency_and_depth_are_as_a_viewer_shows_them():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert decode(encoded(scene(0, (1280, 640)), exif=exif)).shape == (SIDE, SIDE // 2, 3)
    assert decode(encoded(Image.new("RGBA", (9, 9)), "PNG")).min() == 255
    assert decode(encoded(Image.new("I;16", (9, 9), 2**15), "PNG")).max() == 128


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_failures_are_counted_and_the_other_images_are_used(tmp_path):
    photo = encoded(scene(0))
    contents = {"good": photo, "cut": photo[:900], "page": b"<html>", "empty": b"", "large": b""}
    contents["vast"] = encoded(Image.new("1", (10_000, 10_000)), "PNG")
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    os.truncate(tmp_path / "large", MAX_BYTES + 1)
    os.mkfifo(tmp_path / "pipe")
    good, *bad = (str(tmp_path / name) for name in [*contents, "pipe", "gone", "a" * 999, "\0"])
    failures = Counter()
    blocks = Images(CODEBOOK, failures, allow_private=False).blocks([[*bad, good], bad[:1]])
    assert blocks == [block_of(scene(0)), None]
    assert failures == {"broken": 4, "huge": 2, "unavailable": 4}


SMALL = [encoded(scene(0, (40, 30)), format) for format in ("JPEG", "PNG", "GIF", "WEBP")]


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(SMALL), st.integers(0, 400), st.binary(min_size=1, max_size=3))
def test_a_damaged_image_is_a_picture_or_an_image_error(data, place, damage):
    try:
        picture = decode(data[:place] + damage + data[place + len(damage) :])
    except ImageError:
        return
    assert np.isfinite(CODEBOOK.code(picture).pyramid).all()


def test_a_fitted_codebook_is_repeatable_and_survives_its_file(tmp_path):
    first, second = (Codebook.fit(bundled.collages(4), 32) for _ in range(2))
    first.save(tmp_path / "book")
    loaded = Codebook.load(tmp_path / "book")
    assert block_of(scene(0), codebook=loaded) == block_of(scene(0), codebook=second)
    assert loaded.fingerprint != CODEBOOK.fingerprint


def test_another_file_is_no_codebook(tmp_path):
    array, archive = BytesIO(), BytesIO()
    np.save(array, [1])
    np.savez(archive, words=[1])
    for content in (b"", b"text", array.getvalue(), archive.getvalue(), archive.getvalue()[:50]):
        (tmp_path / "book").write_bytes(content)
        with pytest.raises(InputError, match="not a codebook"):
            Codebook.load(tmp_path / "book")
