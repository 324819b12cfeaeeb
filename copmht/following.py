"""Carries out `follow`, `unfollow` and `mute`."""

import numpy as np

from copmht.blocks import FeatureSpace
from copmht.life.population import Population
from copmht.publishing.publisher import Publisher
from copmht.records import DOMAINS, Follow, Story
from copmht.settings import HOUR


def apply(
    follow: Follow, publisher: Publisher, population: Population, space: FeatureSpace
) -> None:
    record, name = publisher.record, follow.name
    serial = record.named(name) if follow.example else record.find(name)
    if follow.action == "unfollow":
        _unfollow(name, serial, publisher, population)
        return
    if follow.example:
        serial = _give(name, serial, follow.example, publisher, population, space)
    if serial is None:
        record.keywords[name] = follow.action
        return
    chronicle = record.chronicles[serial]
    if follow.action == "mute":
        chronicle.muted = name
    else:
        chronicle.followed, chronicle.muted = name, None


def _unfollow(name: str, serial: int | None, publisher: Publisher, population: Population) -> None:
    publisher.record.keywords.pop(name, None)
    for other, chronicle in publisher.record.chronicles.items():
        if other == serial or chronicle.followed == name:
            chronicle.followed = None
        if other == serial or chronicle.muted == name:
            chronicle.muted = None
        if other == serial and chronicle.name:  # from now on it ends like any other
            chronicle.name, chronicle.examples = None, []
            population.events["given"][population.events["serial"] == serial] = False
            publisher.changed.add(serial)


def _give(
    name: str,
    serial: int | None,
    example: Story,
    publisher: Publisher,
    population: Population,
    space: FeatureSpace,
) -> int:
    """Start a given event from an example, or add an example to one that has no stories yet."""
    if serial is None:
        serial = publisher.born(name=name)
        added = population.add_events(1, publisher.now / HOUR)
        population.events["serial"][added] = serial
    (event,) = np.flatnonzero(population.events["serial"] == serial).tolist()
    population.events["given"][event] = True
    chronicle = publisher.record.chronicles[serial]
    chronicle.name = chronicle.name or name
    if not sum(chronicle.summary.stories) and example not in chronicle.examples:
        chronicle.examples.append(example)
        seed(population, event, chronicle.examples, space)
        population.events["reviewed"][event] = -1  # so that the window is offered to it
    return serial


def seed(population: Population, event: int, examples: list[Story], space: FeatureSpace) -> None:
    """Start each domain's state from its own examples, or else from the other's."""
    for index, domain in enumerate(DOMAINS):
        blocks = space.matrices([s for s in examples if s.domain == domain] or examples)
        population.extend_blocks(blocks)
        population.seed(event, index, blocks)
