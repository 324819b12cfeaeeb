from collections import Counter
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from copmht.results import Place, Rejected
from stream.web.index import Index, Limits
from stream.web.links import Pictures
from stream.web.models import EventsQuery, StoriesQuery
from stream.web.queries import Queries
from tests.stream.web.scenario import alert, at, change, state, story


@pytest.fixture
def index(tmp_path):
    with closing(Index(tmp_path / "index.db")) as index:
        yield index


def event_page(index, event):
    with index.reading() as db:
        queries = Queries(db, Pictures())
        return queries.event(queries.find("default", event))


_ACTIONS = st.tuples(st.booleans(), st.integers(0, 11), st.integers(0, 4), st.booleans())


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(_ACTIONS, max_size=50), st.integers(1, 30))
def test_counts_follow_reassignments_and_merges_in_any_batches(tmp_path_factory, actions, batch):
    live, leads_to, events_of = list("abcde"), {}, {}
    results = [result for event in live for result in change(event, 0, "born")]
    for is_merge, number, pick, final in actions:
        event, other = live[pick % len(live)], live[number % len(live)]
        if is_merge and event != other:
            results += change(other, 30, "merged", into=event)
            live.remove(other)
            leads_to[other] = other
            for names in (leads_to, events_of):
                names.update({key: event for key, value in names.items() if value == other})
        else:
            events_of[number] = None if pick == 4 else event
            told, assigned = story(events_of[number], number * 2, id=str(number))
            results += [told, replace(assigned, final=final)]

    with closing(Index(tmp_path_factory.mktemp("index") / "index.db")) as index:
        for start in range(0, len(results), batch):
            index.add(results[start : start + batch])
        sizes = Counter(events_of.values())
        for event in "abcde":
            page = event_page(index, event)
            assert page.card.id == leads_to.get(event, event)
            assert sum(page.volume.social) == sizes[page.card.id]
            assert sum(period.social for period in page.periods) == sizes[page.card.id]


def test_an_edit_changes_the_text_and_keeps_the_assignment(index):
    told, assigned = story("e", 1, "Two hurt", id="x")
    index.add([told, assigned, replace(told, text="Three hurt")])
    assert [s.text for p in event_page(index, "e").periods for s in p.stories] == ["Three hurt"]


def test_an_endless_stream_levels_off(tmp_path):
    limits = Limits(stories=300, events=20, changes=40, alerts=10, rejections=10)
    sizes = []
    with closing(Index(tmp_path / "index.db", limits)) as index:
        for hour in range(400):
            event = f"e{hour}"
            results = change(event, hour, "born") + change(f"e{hour - 3}", hour, "ended")
            results += [result for _ in range(20) for result in story(event, hour, "word " * 40)]
            results.append(Rejected(f"watch {hour}" * 20, at(hour), "too many watches"))
            index.add(results + state(event, hour, "Title") + alert(event, hour, "Title"))
            with index.reading() as db:
                sizes.append(db.execute("PRAGMA page_count").fetchone()[0])
        assert sum(event_page(index, "e399").volume.social) == 20
    assert sizes[-1] <= 1.2 * sizes[80]


def test_results_that_another_writer_has_added_are_not_added_again(tmp_path, index):
    with closing(Index(tmp_path / "index.db")) as second:
        assert index.add(alert("e", 1, "Once"), None, lambda: b"1")
        assert not second.add(alert("e", 1, "Once"), None, lambda: b"1")
    with index.reading() as db:
        assert db.execute("SELECT count(*) FROM alerts").fetchone()[0] == 1


def test_an_unusable_result_costs_none_of_its_neighbours(index):
    (told, assigned), (undated, _) = story("e", 1), story("e", 1)
    index.add([replace(undated, published="yesterday"), told, assigned])
    index.add(state("e", 2, "Counted", news=1) + state("e", 2, "Countless", news=2**70))
    page = event_page(index, "e")
    assert (page.card.title, sum(page.volume.social)) == ("Counted", 1)


def test_copies_do_not_make_an_event_rise(index):
    results = [r for _ in range(40) for r in story("echo", 5, copy="first")]
    results += [r for _ in range(5) for r in story("real", 5)]
    index.add(results)
    with index.reading() as db:
        cards = Queries(db, Pictures()).events(EventsQuery()).items
    assert [(card.id, card.trend) for card in cards] == [("real", "rising"), ("echo", "quiet")]


def test_one_photographer_does_not_move_an_event(index):
    lisbon, oslo = Place(38.72, -9.14), Place(59.91, 10.75)
    results = [r for n in range(3) for r in story("e", 1, source=f"p{n}", place=lisbon)]
    results += [r for _ in range(24) for r in story("e", 1, source="busy", place=oslo)]
    index.add(results)
    assert event_page(index, "e").card.place.name == "Lisbon, Portugal"


def test_a_busy_first_day_is_not_lost_in_a_long_tail(index):
    hours = [n / 100 for n in range(2400)] + [24 * day for day in range(2, 60)]
    index.add([result for hour in hours for result in story("e", hour)])
    periods = event_page(index, "e").periods
    assert sum(period.end <= at(24) for period in periods) >= 6
    assert sum(period.social for period in periods) == len(hours)


def test_an_event_of_copies_alone_still_lists_them(index):
    index.add(story("e", 1, copy="elsewhere"))
    with index.reading() as db:
        queries = Queries(db, Pictures())
        assert queries.stories(queries.find("default", "e"), StoriesQuery()).items[0].copy
