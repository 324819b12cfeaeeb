"""The tracker as a library, with no broker."""

from copmht import Settings, Story, Tracker
from copmht.results import Alert
from producers.featurizer import Featurizer

texts = [
    "Harwick dam bursts after days of rain",
    "Towns evacuated as the dam at Harwick gives way",
    "Floodwater from the burst Harwick dam reaches the valley",
    "Ten recipes for a quick supper",
]
stories = [Story(id=str(i), time=60 * i, domain="news", text=t) for i, t in enumerate(texts)]
tracker = Tracker(Settings(step=300))
for story in Featurizer()(stories):
    tracker.add(story)
print([(r.event, r.title) for r in tracker.flush() if isinstance(r, Alert)])
