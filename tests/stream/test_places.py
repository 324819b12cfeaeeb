import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream.places import name_at, places_named_by


@pytest.mark.parametrize(
    ("lat", "lon", "name"),
    [
        (51.05, -114.1, "Calgary, Canada"),
        (48.86, 2.3, "Paris, France"),
        (-23.9, -70.0, "near Antofagasta, Chile"),
        (53.31, -4.63, "near Bangor, United Kingdom"),  # Dublin and Liverpool are far larger
        (-16.5, -179.9, "near Labasa, Fiji"),  # across the date line
        (0, -140, None),
    ],
)
def test_a_position_is_named_after_the_town_that_people_would_name(lat, lon, name):
    assert name_at(lat, lon) == name


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Floods reach Calgary", "Calgary, Canada"),
        ("stay strong #PrayForNairobi", "Nairobi, Kenya"),
        ("Power cut across Sao Paulo", "São Paulo, Brazil"),
        ("Пожар: Москва в дыму", "Moscow, Russia"),
        ("Tornado in Paris, Texas", "Paris, United States"),
        ("Strike in Paris", "Paris, France"),
        ("Drought grips Kenya", "Kenya"),
        ("Fire in Nice", "Nice, France"),
        ("Derailment in Lac-Mégantic", None),
        ("Delays on the Boston-Xyzzy line", "Boston, United States"),
        ("Nice weather for Reading", None),
        ("Obama speaks in March", None),
        ("Aboard the Queen Victoria", None),
    ],
)
def test_names_are_told_from_words_and_people(text, name):
    assert next((place.name for place, _ in places_named_by([[text]] * 3)), None) == name


def test_several_witnesses_must_agree():
    assert places_named_by([["Fire in Calgary"] * 24, ["Calgary again"], ["Rain in Oslo"]]) == []


def test_a_few_among_hundreds_do_not_place_an_event():
    few = [["On sale in the UK"]] * 4
    assert places_named_by(few + [["The game is out"]] * 40)
    assert not places_named_by(few + [["The game is out"]] * 400)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text())
def test_a_name_is_found_whatever_precedes_it(text):
    assert "Nairobi, Kenya" in [p.name for p, _ in places_named_by([[f"{text}, Nairobi"]] * 3)]
