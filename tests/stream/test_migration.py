"""Changing the featurizer, as the docs describe it."""

import json
from collections import Counter

from copmht.simulate import START
from tests.stream.helpers import copmht, flags_of

# The same three subjects, in another width and under another fingerprint.
FEATURIZERS = """
import numpy as np
from copmht.blocks import dense_block

def of_width(width):
    def vector(story):
        subject, number = story.text.split()
        values = np.random.default_rng(int(number)).standard_normal(width) * 0.5 / width**0.5
        values[["fire", "flood", "strike"].index(subject)] += 1
        return {"own": dense_block(values, f"width-{width}")}
    return lambda stories: [vector(story) for story in stories]

old, new = of_width(32), of_width(48)
"""


def test_events_keep_their_ids_and_do_not_alert_again(either, tmp_path):
    (code := tmp_path / "own.py").write_text(FEATURIZERS)
    old, new = (["--featurizer", f"{code}:{name}", *flags_of(either)] for name in ("old", "new"))

    def track(numbers, flags, **options):
        rows = (
            {"id": n, "time": START + 180 * n, "domain": "news"}
            | {"text": f"{['fire', 'flood', 'strike'][n % 3]} {n}"}
            for n in numbers
        )
        done = copmht("track", "-", *flags, input="\n".join(map(json.dumps, rows)), **options)
        return done, [json.loads(line) for line in done.stdout.splitlines()]

    def events_by_subject(results):
        finals = [r for r in results if r["type"] == "assignment" and r["final"]]
        votes = [Counter(r["event"] for r in finals if int(r["story"]) % 3 == s) for s in range(3)]
        return [vote.most_common(1)[0][0] for vote in votes]

    _, before = track(range(150), old)
    assert any(result.get("reason") == "new" for result in before)

    refused, nothing = track(range(150, 300), new, check=False)
    assert (refused.returncode, nothing) == (1, [])
    assert "copmht migrate" in refused.stderr

    copmht("migrate", *new)
    _, after = track(range(150, 300), new)
    assert None not in events_by_subject(before)
    assert events_by_subject(after) == events_by_subject(before)
    assert not [r for r in after if r["type"] == "rejected" or r.get("reason") == "new"]
