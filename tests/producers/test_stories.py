import json
from pathlib import Path

import msgspec
import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copmht.records import Story, StoryError
from producers.stories import MAX_TEXT_BYTES, Defaults, canonical_url, parse_object, to_story

PLAIN = {"time": 60, "domain": "news", "text": "Dam bursts"}


def test_every_field_is_read_and_unknown_ones_are_ignored():
    same = {"title": "T", "source": "S", "url": "https://a.example/1", "link": "L", "watch": "W"}
    fields = PLAIN | same | {"id": 7, "domain": " Flickr", "lat": "1,5", "lon": -2, "taken": 30}
    assert to_story(fields | {"meta": {"a": [1]}, "label": "x", "backlog": True}) == Story(
        id="7",
        time=60,
        domain="social",
        text="Dam bursts",
        lat=1.5,
        lon=-2,
        taken=30,
        meta={"a": [1]},
        **same,
    )


def test_defaults_fill_only_what_is_missing():
    defaults = Defaults(watch="desk", domain="social")
    assert to_story(PLAIN, defaults).domain == "news"
    story = to_story(PLAIN | {"domain": None}, defaults)
    assert (story.domain, story.watch) == ("social", "desk")


def test_an_absent_id_comes_from_the_url_or_else_the_content():
    def id_of(**fields):
        return to_story(PLAIN | fields).id

    assert id_of(url="http://a.example/1") == id_of(url="https://a.example/1?fbclid=2", text="New")
    assert id_of(url="http://a.example/1") != id_of(url="http://a.example/2")
    assert len({id_of(), id_of(), id_of(text="Other"), id_of(source="B"), id_of(time=61)}) == 4


@pytest.mark.parametrize("tail", ["?p=2", "?ref=1234", "#post-17", "/B"])
def test_what_names_another_page_is_kept(tail):
    assert canonical_url(f"https://a.example/a{tail}") == f"a.example/a{tail}"


@pytest.mark.parametrize("tail", ["/", "?ref=rss&at_medium=RSS", "#0", "#xtor=RSS-3208", "?rss"])
def test_tracking_is_dropped(tail):
    assert canonical_url(f"http://www.A.example/a{tail}") == "a.example/a"


def test_only_a_story_from_a_file_may_name_a_local_image(tmp_path):
    images = [str(tmp_path / "a.jpg"), "b.jpg", f"file://{tmp_path}/c.jpg", "HTTPS://a.example/d"]
    assert to_story(PLAIN | {"image": images}).images == ("HTTPS://a.example/d",)
    assert to_story(PLAIN | {"image": "b.jpg"}, folder=tmp_path).images == (f"{tmp_path}/b.jpg",)
    with pytest.raises(StoryError, match="usable image"):
        to_story(PLAIN | {"text": "", "image": "b.jpg"})


def test_a_vector_keeps_its_precision():
    block = to_story({"time": 0, "domain": "news", "vector": [1, 123456.5]}).features["vector"]
    assert np.frombuffer(block.values, block.dtype).tolist() == [1, 123456.5]


def test_what_pandas_and_cut_posts_leave_is_usable():
    story = to_story(parse_object(json.dumps(PLAIN | {"lat": np.nan, "title": "Fire \ud83d"})))
    assert (story.lat, story.title) == (None, "Fire ?")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"time": None}, "time is missing"),
        ({"taken": "soon"}, "taken 'soon'"),
        ({"domain": ""}, "--domain"),
        ({"domain": "radio"}, "'radio'"),
        ({"text": " "}, "no text"),
        ({"text": ["a"]}, "text is not text"),
        ({"text": "a" * (MAX_TEXT_BYTES + 1)}, "limit"),
        ({"id": "a" * 5000}, "id is over the limit"),
        ({"lat": 91, "lon": 0}, "lat 91"),
        ({"meta": "a" * 200_000}, "meta is over"),
        ({"meta": 10**30}, "meta cannot"),
        ({"vector": [1, np.nan]}, "NaN"),
        ({"vector": [10**400]}, "too large"),
        ({"vector": [[1]]}, "list of numbers"),
        ({"vector": [0] * 20_000}, "limit"),
    ],
)
def test_a_bad_story_names_its_cause(change, cause):
    with pytest.raises(StoryError, match=cause):
        to_story(PLAIN | change)


@pytest.mark.parametrize("data", [b"\xff", b"{", b"[]", b"[" * 10**5, b"1" * 5000], ids=len)
def test_bad_json_is_a_story_error(data):
    with pytest.raises(StoryError):
        parse_object(data)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
FIELDS = st.sampled_from([*Story.__struct_fields__, "image", "vector"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.dictionaries(FIELDS, VALUES, max_size=2))
def test_any_object_is_refused_or_survives_the_wire(change):
    try:
        story = to_story(PLAIN | change, folder=Path("folder"))
    except StoryError:
        return
    assert msgspec.json.decode(orjson.dumps(msgspec.to_builtins(story)), type=Story) == story
