from msgspec.structs import replace

from copmht.results import Alert, Example
from stream.log import Message
from stream.wire import encode_result


def alert(number=1, **changes):
    title = "Dam fails above the town"
    examples = [
        Example("dam", "news", title, "https://herald.example/dam", "herald.example"),
        Example("flickr:7", "social", "The spillway", "https://photos.example/7", "ann"),
    ]
    sample = Alert(
        watch="default",
        time="2027-01-15T12:05:00Z",
        id=f"a{number}",
        event=f"e{number}",
        reason="new",
        title=title,
        keywords=["dam", "spillway"],
        news=3,
        social=1,
        examples=examples,
    )
    return replace(sample, **changes)


def publish(log, *results):
    log.send([Message("results", r.watch.encode(), encode_result(r)) for r in results])
