"""Where the wall clock enters: a silence is written to the log, and acts only from there."""

import math

from copmht.records import DOMAINS, Domain
from stream.consumer.watch import Watch
from stream.log import Message
from stream.sending import message
from stream.wire import Idle, Watermark, other

REPLAY_PATIENCE = 600.0  # a producer may stall on a file's images, and results must not change


def silences(watch: Watch, timeout: float, now: float, opened: float) -> list[Message]:
    """What to write for a watch that has merged all it can of what the log held at `now`."""
    state, merge, clock = watch.state, watch.merge, watch.state.merge.clock
    awaited = merge.next_lane().domain
    waiting = merge.lanes[other(awaited)].queue
    if state.replay:
        timeout = max(timeout, REPLAY_PATIENCE)

    def silence(domain: Domain) -> float:
        return now - state.heard.get(domain, waiting[0].timestamp if waiting else opened)

    if silence(awaited) < timeout:
        return []
    aside = state.merge.aside
    if waiting or (aside.flush if aside else clock.time < max(clock.latest.values())):
        return [message(watch.name, awaited, Idle(), now)]

    quiet = min(map(silence, DOMAINS))
    if state.flushed or quiet < timeout:
        return []
    # Event time runs on at the wall clock's pace, and at least closes the last story's step.
    last = max(clock.newest_believed, _credible_jump(watch, now))
    step_end = (last // watch.step + 1) * watch.step if last > -math.inf else last
    grace = state.tracking.grace
    time = min(now, max(max(clock.time, last) + quiet, step_end + grace))
    if time == -math.inf or time - grace < watch.tracker.closed_until + watch.step:
        return []
    return [message(watch.name, domain, Watermark(time, idle=True), now) for domain in DOMAINS]


def _credible_jump(watch: Watch, now: float) -> float:
    """No third story may ever come. Two will do then, or a first one that fits the wall clock."""
    clock = watch.state.merge.clock
    times = sorted(time for domain in DOMAINS for time in clock.unconfirmed[domain])
    if len(times) > 1:
        return times[-2]
    if times and clock.time == -math.inf and times[0] > now - watch.jump:
        return times[0]
    return -math.inf
