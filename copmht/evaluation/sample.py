"""Labelled stories, and the views of them that the paper compares."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

from msgspec.structs import replace

from copmht.evaluation.measures import Label
from copmht.records import DOMAINS, Domain, Story

Key = tuple[Domain, str]
# "shuffled" is the control for "visual": the same times, with the pictures dealt out at random.
View = Literal["fused", "textual", "visual", "shuffled"]

SEED_CHOICE = 10  # an event starts from one of its first so many stories or pairs


def key(story: Story) -> Key:
    return story.domain, story.id


@dataclass(frozen=True)
class Sample:
    stories: Sequence[Story]  # featurized, in time order
    labels: Mapping[Key, Label]  # a story that is not here is tracked, but never scored

    def views(self) -> list[View]:
        blocks = {name for story in self.stories for name in story.features}
        if "image" not in blocks:
            return ["textual"]
        return ["fused", "textual", "visual"] if len(blocks) > 1 else ["visual"]

    def view(self, view: View) -> "Sample":
        """A visual view has each image once: finding a copy of it would prove nothing."""
        if view == "fused":
            return self
        if view == "textual":
            stories = [_with_blocks(story, lambda name: name != "image") for story in self.stories]
            return Sample(stories, self.labels)
        first: dict[bytes, Story] = {}
        for story in self.stories:
            if image := story.features.get("image"):
                first.setdefault(image.values, _with_blocks(story, lambda name: name == "image"))
        stories = list(first.values())
        if view == "shuffled":
            others = Random(0).sample(stories, len(stories))
            stories = [
                replace(s, features=o.features) for s, o in zip(stories, others, strict=True)
            ]
        return Sample(stories, self.labels)

    def pairs(self) -> list[list[Story]]:
        """The stories of each link that both domains use."""
        linked = defaultdict(list)
        for story in self.stories:
            if story.link and story.features:
                linked[story.link].append(story)
        return [group for group in linked.values() if len({s.domain for s in group}) > 1]

    def links_weigh(self) -> bool:
        """Whether links change a domain by itself, and not just its coupling to the other.

        A link pools its stories, and takes a photo out of its photographer's batch.
        """
        linked = [story for story in self.stories if story.link is not None]
        sizes = Counter((story.link, story.domain) for story in linked)
        return any(
            sizes[s.link, s.domain] > 1 or (s.domain == "social" and s.source is not None)
            for s in linked
        )

    def unlinked(self) -> "Sample":
        return Sample([replace(story, link=None) for story in self.stories], self.labels)

    def seeds(self, draw: int) -> dict[str, list[Story]]:
        """For each event, one of its first pairs; or else one of its first stories per domain."""
        pairs, singles = defaultdict(list), defaultdict(list)
        for group in self.pairs():
            if len(labels := {self.labels.get(key(story)) for story in group}) == 1:
                pairs[labels.pop()].append(group)
        for story in self.stories:
            if story.features:
                singles[self.labels.get(key(story)), story.domain].append(story)
        random, seeds = Random(draw), {}
        for label in sorted({label for label, _ in singles if label is not None}):
            if pairs[label]:
                seeds[label] = random.choice(pairs[label][:SEED_CHOICE])
            else:
                choices = (singles[label, domain][:SEED_CHOICE] for domain in DOMAINS)
                seeds[label] = [random.choice(stories) for stories in choices if stories]
        return seeds


def _with_blocks(story: Story, keep: Callable[[str], bool]) -> Story:
    return replace(story, features={n: block for n, block in story.features.items() if keep(n)})
