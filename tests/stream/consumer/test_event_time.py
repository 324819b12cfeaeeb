import time

import pytest
from msgspec.structs import replace

from copmht.records import DOMAINS
from copmht.results import Assignment, Rejected, StoryResult
from copmht.settings import HOUR
from copmht.simulate import START
from stream.consumer.idle import REPLAY_PATIENCE
from stream.sending import message, send, send_flush, send_watermark
from stream.wire import Flush, Watermark
from tests.stream.helpers import HOURLY, consumer_of, endings, of_kind, results_of, story

YEAR = 365 * 24


class Pipeline:
    def __init__(self, log, consumer):
        self.log, self.consumer = log, consumer

    def send(self, *stories):
        send(self.log, stories)
        self.consumer.catch_up()

    def both(self, *hours):
        self.send(*(story(f"{domain}{h}", h, domain) for h in hours for domain in DOMAINS))

    def watermark(self, hours, domains=DOMAINS):
        send_watermark(self.log, "default", START + hours * HOUR, domains)
        self.consumer.catch_up()

    def flush(self):
        send_flush(self.log, "default")
        self.consumer.catch_up()

    def silence(self, seconds):
        """What the consumer does when the log has been quiet this long. Returns if it wrote."""
        written = self.consumer.partitions[0].silences(time.time() + seconds)
        self.log.send(written)
        self.consumer.catch_up()
        return bool(written)

    @property
    def watch(self):
        return self.consumer.partitions[0].watches["default"].watch

    @property
    def closed(self):
        return (self.watch.tracker.closed_until - START) / HOUR

    def results(self, kind):
        return of_kind(kind, results_of(self.log))

    def assigned(self):
        return {assignment.story for assignment in self.results(Assignment)}

    def late(self):
        return {assignment.story for assignment in self.results(Assignment) if assignment.late}


@pytest.fixture
def pipeline(log):
    with consumer_of(log) as consumer:
        yield Pipeline(log, consumer)


def test_a_step_closes_when_both_domains_have_passed_its_end_and_the_grace(pipeline):
    pipeline.both(0.1, 0.2, 0.3)
    pipeline.watermark(5, ["news"])
    pipeline.watermark(1 + 59 / 3600, ["social"])
    assert pipeline.assigned() == set()
    pipeline.watermark(1 + 60 / 3600, ["social"])
    assert len(pipeline.assigned()) == 6
    assert pipeline.closed == 1


@pytest.mark.parametrize("domain", DOMAINS)
def test_a_silent_domain_does_not_hold_up_the_other(pipeline, domain):
    pipeline.send(*(story(h, h + 0.5, domain) for h in range(5)))
    assert not pipeline.silence(HOURLY.idle / 2)
    assert pipeline.assigned() == set()
    assert pipeline.silence(HOURLY.idle)
    assert pipeline.assigned() == {"0", "1", "2", "3"}


def test_a_domain_that_wakes_is_merged_again(pipeline):
    pipeline.send(*(story(h, h + 0.5) for h in range(5)))
    pipeline.silence(HOURLY.idle)
    pipeline.both(5.5, 6.5, 7.5)
    assert pipeline.closed == 7
    assert {"news5.5", "social5.5"} <= pipeline.assigned()
    assert pipeline.late() == set()


@pytest.mark.parametrize("count", [2, 3, 7])
def test_a_quiet_stream_closes_its_last_step_and_does_not_leap_to_today(pipeline, count):
    pipeline.send(*(story(i, 0.1 + i / 10) for i in range(count)))
    for times in (1, 2, 3):
        pipeline.silence(times * HOURLY.idle)
    assert len(pipeline.assigned()) == count
    assert pipeline.closed == 1


def test_one_live_story_is_tracked_once_its_step_is_over(log):
    now = time.time()
    tracking = replace(HOURLY, tracker=replace(HOURLY.tracker, step=60.0), grace=10)
    with consumer_of(log, tracking) as consumer:
        pipeline = Pipeline(log, consumer)
        pipeline.send(replace(story("alone", 0), time=now))
        pipeline.silence(HOURLY.idle)
        pipeline.silence(80)
        assert pipeline.assigned() == {"alone"}


def test_after_a_flush_the_clock_rests(pipeline):
    pipeline.both(0.1, 0.2, 0.3)
    pipeline.flush()
    assert not pipeline.silence(100 * HOUR)


def test_a_pause_in_a_replay_is_not_silence(pipeline):
    pipeline.log.send([message("default", "news", Watermark(replay=True))])
    pipeline.send(*(story(h, h) for h in range(5)))
    assert not pipeline.silence(REPLAY_PATIENCE / 2)
    assert pipeline.silence(REPLAY_PATIENCE)


def test_a_late_story_keeps_its_step_in_the_window_and_is_marked_beyond_it(pipeline):
    pipeline.both(*range(30))
    pipeline.send(story("in window", 25), story("older", 2), story("ancient", -10 * YEAR))
    pipeline.flush()
    assert pipeline.late() == {"older"}
    assert [(r.story, r.reason[:7]) for r in pipeline.results(Rejected)] == [("ancient", "too old")]
    assert set(endings(results_of(pipeline.log)).values()) == {1}


@pytest.mark.parametrize("position", [0, 1, 10])
@pytest.mark.parametrize("hours", [YEAR, -20 * YEAR])
def test_one_wrong_date_never_moves_the_clock(pipeline, position, hours):
    stories = [story(h, h + 0.5) for h in range(20)]
    stories.insert(position, story("wrong", hours))
    for one in stories:
        pipeline.send(one)
        pipeline.silence(HOURLY.idle)
        assert pipeline.closed <= 21
    pipeline.flush()
    assert pipeline.late() <= {"wrong"}
    assert {r.story for r in pipeline.results(Rejected)} <= {"wrong"}
    assert endings(results_of(pipeline.log)) == {one.id: 1 for one in stories}


def test_a_date_after_the_moment_of_sending_is_rejected(pipeline):
    now = time.time()
    pipeline.send(
        replace(story("soon", 0), time=now + 60), replace(story("no", 0), time=now + HOUR)
    )
    send_watermark(pipeline.log, "default", now + HOUR)
    pipeline.flush()
    assert pipeline.assigned() == {"soon"}
    reasons = [rejected.reason for rejected in pipeline.results(Rejected)]
    assert "future" in reasons[0]
    assert ["watermark" in reason for reason in reasons[1:]] == [True, True]


def test_a_gap_of_a_year_is_believed_when_confirmed_and_costs_few_advances(pipeline, monkeypatch):
    pipeline.both(0, 1, 2, 3)
    reports, take = [], pipeline.watch.tracker.take_reports
    monkeypatch.setattr(
        pipeline.watch.tracker, "take_reports", lambda: reports.extend(take()) or []
    )
    pipeline.both(YEAR + 0.5)
    assert pipeline.closed < 4
    pipeline.both(YEAR + 1.5, YEAR + 2.5, YEAR + 3.5)
    assert pipeline.closed >= YEAR + 2
    assert 0 < len(reports) < 100


def test_stories_weeks_apart_are_all_tracked(pipeline):
    stories = [story(i, i * 24 * 20, DOMAINS[i % 3 == 0]) for i in range(12)]
    pipeline.send(*stories)
    pipeline.flush()
    assert pipeline.results(Rejected) == []
    assert pipeline.late() == set()
    assert endings(results_of(pipeline.log)) == {one.id: 1 for one in stories}


def test_a_flush_leaves_the_watch_open_and_a_repeat_does_nothing(pipeline):
    pipeline.both(0, 1)
    pipeline.flush()
    once = results_of(pipeline.log)
    pipeline.flush()
    assert results_of(pipeline.log) == once
    pipeline.both(2, 3)
    pipeline.flush()
    assert list(endings(results_of(pipeline.log)).values()) == [1] * 8


@pytest.mark.parametrize("domain", DOMAINS)
def test_half_a_flush_from_a_killed_producer_blocks_nothing(pipeline, domain):
    pipeline.both(0, 1, 2)
    pipeline.log.send([message("default", domain, Flush())])
    pipeline.both(3, 4, 5, 6, 7, 8)
    assert pipeline.closed >= 6
    pipeline.flush()
    assert pipeline.late() == set()
    assert list(endings(results_of(pipeline.log)).values()) == [1] * 18


def test_a_resent_story_counts_once_and_new_content_is_an_edit(pipeline):
    pipeline.both(0, 1, 2, 3, 4)
    pipeline.send(
        story("news0", 0), story("news1", 4, text="corrected"), story("news0", 0, "social")
    )
    pipeline.flush()
    shown = [(r.story, r.domain, r.text) for r in pipeline.results(StoryResult)]
    assert shown.count(("news0", "news", "story news0")) == 1
    assert ("news1", "news", "corrected") in shown
    counts = endings(results_of(pipeline.log))
    assert (counts["news0"], counts["news1"]) == (2, 1)  # an id belongs to its domain
