import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copmht.records import Story
from producers.dates import to_seconds
from producers.errors import InputError
from producers.feeds import apart
from producers.files import BadLine, SortedStories, read_events, read_stories
from producers.files.rows import MAX_ROW_BYTES
from producers.stories import Defaults, to_story
from tests.feed_servers import item, rss

ROWS = [
    {"id": "a", "time": "2024-03-01 14:30", "domain": "news", "text": 'Café, "shut";\nnow'},
    {"id": "b", "time": "2024-03-02 09:00", "domain": "social", "text": "洪水"},
]
LINES = [json.dumps(row) for row in ROWS]


def table(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def saved(folder, content, name="stories"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture
def read(tmp_path):
    return lambda content, **given: list(
        read_stories([saved(tmp_path, content)], Defaults(**given))
    )


FORMS = {
    "lines": "\n".join(LINES),
    "lines from Windows": "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n",
    "array": json.dumps(ROWS),
    "indented array": "\ufeff" + json.dumps(ROWS, indent=2),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "wrapped array": json.dumps({"count": 2, "stories": ROWS}, indent=1),
    "wrapped by hand": '{"stories": [\n' + ",\n".join(LINES) + "\n]}",
    "commas": table(),
    "tabs": table(delimiter="\t", lineterminator="\n"),
    "semicolons": "\ufeffsep=;\r\n" + table(delimiter=";", quoting=csv.QUOTE_ALL),
    "title and blank rows": "Desk export, by time\n,,,\n\n" + table().replace("\r\n", "\r\n,,\r\n"),
    "header in capitals": table().replace("id,time,domain,text", "ID, Time ,DOMAIN,Text,Notes"),
    "two exports joined": table(ROWS[:1]) + table(ROWS[1:]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_stories(read, form):
    assert read(FORMS[form]) == [to_story(row) for row in ROWS]


@pytest.mark.parametrize("form", ["lines", "array", "semicolons"])
def test_standard_input(monkeypatch, form):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FORMS[form].encode())))
    assert list(read_stories(["-"])) == [to_story(row) for row in ROWS]


def test_a_folder_gives_its_story_files_with_images_beside_each(tmp_path):
    saved(tmp_path, json.dumps(ROWS[0] | {"image": "1.jpg"}), "march/a.JSONL")
    saved(tmp_path, rss([item("Dam bursts", date=10**9)]), "saved.xml")
    for ignored in ("notes.md", ".hidden/b.csv"):
        saved(tmp_path, "not stories", ignored)
    first, second = read_stories([tmp_path], Defaults(watch="desk"))
    assert first.images == (str(tmp_path / "march/1.jpg"),)
    assert (second.title, second.time, second.watch) == ("Dam bursts", 10**9, "desk")


def test_a_wrapped_array_on_one_line_may_be_longer_than_a_row(read):
    rows = [row | {"notes": "x" * (MAX_ROW_BYTES // 2)} for row in ROWS]
    assert read(json.dumps({"stories": rows})) == [to_story(row) for row in ROWS]


def test_a_feed_that_would_take_hours_to_parse_is_rejected_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(apart, "PARSE_SECONDS", 1)
    endless = saved(tmp_path, rss([item("a", extra=f"<author>{'a' * 10**6}</author>")]), "a.xml")
    saved(tmp_path, rss([item("Dam bursts")]), "b.xml")
    bad, story = read_stories([tmp_path])
    assert bad == BadLine(str(endless), 1, "the feed could not be parsed within 2 s")
    assert story.title == "Dam bursts"


def test_bad_lines_are_reported_and_reading_goes_on(read):
    lines = [b"oops", b'{"text": "\xff"}', b"", b'{"id": "c"}', b"x" * 2 * MAX_ROW_BYTES]
    *bad, last = read(b"\n".join([*lines, LINES[1].encode()]))
    assert [(line.line, line.story) for line in bad] == [(1, None), (2, None), (4, "c"), (5, None)]
    for line, cause in zip(bad, ["JSON", "UTF-8", "time", "limit"], strict=True):
        assert cause in line.reason
    assert last.id == "b"


def test_bad_items_of_arrays_and_tables_have_their_line(read):
    assert read(json.dumps([ROWS[0], {"id": "c"}], indent=1))[1].line == 8
    bad = read(table() + "c,2024-03-03,news,one, two\n")[2]
    assert (bad.line, bad.reason[:23]) == (5, "5 cells under 4 columns")


def test_a_stray_quote_swallows_no_row(read):
    texts = ['"Never closed', "plain", '"Ready," says mayor', '"Open again', "last"]
    rows = "".join(f"{time}\t{text}\n" for time, text in enumerate(texts))
    assert [story.text for story in read("time\ttext\n" + rows, domain="news")] == texts


def test_cells_hold_meta_vectors_and_several_images(read):
    (story,) = read('time,domain,meta,vector,image,image\n0,news,"{""a"": 1}","[1, 2]",a.jpg,b.jpg')
    assert (story.meta, story.features["vector"].width, len(story.images)) == ({"a": 1}, 2, 2)


def test_a_later_date_settles_the_order_of_day_and_month(read):
    dates = "time,domain,text\n01/02/2024,news,a\n"
    assert read(dates + "25/02/2024,news,b")[0].time == to_seconds("2024-02-01")
    assert read(dates + "02/25/2024,news,b")[0].time == to_seconds("2024-01-02")
    assert read(dates, date_order="dmy")[0].time == to_seconds("2024-02-01")
    for unsettled in (dates, dates + "25/02/2024,news,b\n02/25/2024,news,c"):
        with pytest.raises(InputError, match=r"stories: line 2: time '01/02/2024'.*--date-order"):
            read(unsettled)


UNREADABLE = {
    "no time column among 'date'": "date,domain,text\n2024-03-01,news,a",
    "no text or title or image or vector column": "time,domain,body\n0,news,a",
    "no domain column.*--domain": "time,text\n0,a",
    "two columns are called text": "time,domain,text,Text\n0,news,a,b",
    "day number": "time,domain,text\n45352.6,news,a",
    "never closed": "time,domain,text\n" + 'a","b\n' * 5000,
    "not UTF-8": table(ROWS[:1]).encode("cp1252"),
    "UTF-16": LINES[0].encode("utf-16"),
    "compressed": gzip.compress(b"{}"),
    "workbook": b"PK\x03\x04",
    "line 1: not valid JSON": json.dumps(ROWS)[:-9],
    "HTML": "<!doctype html><html><body>Sorry</body></html>",
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_unreadable_file_names_itself_and_the_cause(read, cause):
    with pytest.raises(InputError, match=f"stories: .*{cause}"):
        read(UNREADABLE[cause])


def test_nothing_to_read(tmp_path, read):
    with pytest.raises(InputError, match="gone: No such file"):
        list(read_stories([tmp_path / "gone"]))
    with pytest.raises(InputError, match="no story files"):
        list(read_stories([tmp_path]))
    assert read("") == read("[]") == read("time,domain,text\n") == []


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('ab"\n,;\t é', max_size=8), max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives_a_table(tmp_path_factory, texts, delimiter):
    rows = [ROWS[0] | {"text": f"<{text}>"} for text in ["", *texts]]
    path = saved(tmp_path_factory.getbasetemp(), table(rows, delimiter=delimiter))
    assert list(read_stories([path])) == [to_story(row) for row in rows]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(list(FORMS.values())), st.integers(0, 200), st.binary(max_size=4))
def test_a_damaged_file_never_crashes(tmp_path_factory, content, place, damage):
    data = content.encode()
    path = saved(tmp_path_factory.getbasetemp(), data[:place] + damage + data[place + 2 :])
    try:
        assert all(isinstance(item, Story | BadLine) for item in read_stories([path]))
    except InputError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)


@settings(derandomize=True)
@given(st.lists(st.integers(0, 5)))
def test_sorting_is_stable_and_keeps_everything(times):
    stories = [Story(id=str(i), time=time, domain="news") for i, time in enumerate(times)]
    bad = BadLine("file", 1, "reason")
    with SortedStories([*stories, bad]) as ordered:
        assert list(ordered) == list(ordered) == sorted(stories, key=lambda story: story.time)
        assert (ordered.times.tolist(), ordered.bad) == (sorted(times), [bad])


def test_events_have_a_description_or_an_example(tmp_path):
    events = [
        {"name": "dam", "description": "Harwick dam bursts"},
        {"name": "fire", "example": {"text": "Smoke", "domain": "social", "image": "1.jpg"}},
        {"name": "quake", "example": "The ground shook", "watch": "desk"},
        {"name": "ferry", "text": "Ferry sinks"},
        {"name": "Orsk viaduct"},
    ]
    follows = read_events(saved(tmp_path, json.dumps({"events": events})))
    texts = ["Harwick dam bursts", "Smoke", "The ground shook", "Ferry sinks", "Orsk viaduct"]
    assert [(f.name, f.example.text) for f in follows] == [
        (event["name"], text) for event, text in zip(events, texts, strict=True)
    ]
    fire = follows[1].example
    assert (fire.domain, fire.images, follows[2].watch) == (
        "social",
        (f"{tmp_path}/1.jpg",),
        "desk",
    )
    assert read_events(saved(tmp_path, "Name;Description\ndam;Harwick dam bursts")) == follows[:1]


def test_an_event_may_have_an_example_in_each_domain(tmp_path):
    rows = "name,domain,text\ndam,news,Dam bursts\ndam,social,So much water"
    follows = read_events(saved(tmp_path, rows))
    assert [(f.name, f.example.domain) for f in follows] == [("dam", "news"), ("dam", "social")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"text": "a"}', "line 1: an event needs a name"),
        ('{"name": "a"}\n{', "line 2"),
        ("", "no ev"),
    ],
)
def test_a_bad_event_stops_the_run(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_events(saved(tmp_path, content))
