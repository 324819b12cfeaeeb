import json
from contextlib import suppress
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from producers.feeds.page import FeedError
from producers.feeds.parse import parse_page
from producers.feeds.saved import read_saved_feed
from producers.files.formats import is_feed
from tests.feed_servers import Photo, flickr_atom, item, rss

NOON = 1_800_014_400
MASTODON = "<title>#flood</title><generator>Mastodon v4.4.0</generator>"
FLICKR_JSONP = rb"""jsonFlickrFeed({"title": "Uploads", "generator": "https://www.flickr.com",
"items": [{"title": "Ann\'s street", "link": "https://www.flickr.com/photos/ann/7/",
"media": {"m": "https://photos.example/7_m.jpg"}, "published": "2027-01-15T12:00:00Z",
"date_taken": "2027-01-15T11:00:00-08:00", "author": "nobody@flickr.com (\"Ann\")",
"description": "<p>Ann posted a photo:</p><p><img></p><p>C:\\'s</p>", "tags": "flood elm"}]})"""


def only(data, asked=()):
    [story] = parse_page(data, asked).stories
    return story


def described(html):
    return f"<description>{escape(html)}</description>"


def api(**photo):
    photo = {"id": "7", "owner": "1@N0", "dateupload": str(NOON)} | photo
    return json.dumps({"photos": {"pages": 1, "photo": [photo]}, "stat": "ok"}).encode()


def test_an_article():
    html = (
        "<p>Water &amp; mud</p><p>on <b>E</b>lm Street.<script>x()</script></p>"
        '<a href="/">Continue reading...</a>'
    )
    sizes = "".join(
        f'<media:content width="{w}" url="https://img.example/{w}.jpg"/>' for w in (140, 700, 3000)
    )
    story = only(rss([item("a", "Dam  fails", NOON, extra=described(html) + sizes)]))
    assert (story.title, story.text) == ("Dam fails", "Water & mud on Elm Street.")
    assert (story.time, story.domain, story.source) == (NOON, "news", "outlet.example")
    assert story.images == ("https://img.example/700.jpg",)


@pytest.mark.parametrize(
    "tracking", ["?utm_source=rss", "?at_medium=RSS&fbclid=1", "?maca=en-rss", "#xtor=RSS-1", "#3"]
)
@pytest.mark.parametrize("with_guid", [False, True])
def test_identity_survives_an_edit_and_tracking(tracking, with_guid):
    def story(title, link):
        extra = f"<guid>{escape(link)}</guid>" if with_guid else ""
        return only(rss([item("", title, link=link, extra=extra)]))

    before = story("3 missing", "https://outlet.example/dam")
    assert story("9 missing", f"https://outlet.example/dam{tracking}").id == before.id
    assert story("3 missing", "https://outlet.example/dam?id=2").id != before.id


def test_two_outlets_may_use_the_same_guid():
    guid = '<guid isPermaLink="false">1</guid>'
    ids = {only(rss([item("a", site=site, extra=guid)])).id for site in ("a.example", "b.example")}
    assert len(ids) == 2


def test_an_outlets_sub_domains_are_one_witness():
    sites = ["edition.herald.example", "herald.test", "courier.example"]
    feed = rss([item("a", site=s) for s in sites], "<link>https://www.herald.example/</link>")
    sources = [story.source for story in parse_page(feed).stories]
    assert sources == ["herald.example", "herald.example", "courier.example"]


def test_google_news_loses_its_suffix_and_its_repeated_title():
    extra = described('<a href="x">Dam fails - again</a>&nbsp;&nbsp;<font>The Herald</font>')
    extra += '<source url="https://www.herald.example">The Herald</source>'
    story = only(rss([item("a", "Dam fails - again - The Herald", extra=extra)]))
    assert (story.title, story.text, story.source) == ("Dam fails - again", "", "herald.example")


@pytest.mark.parametrize("date", [None, "soon", "Thu, 01 Jan 1970 00:00:00 GMT"])
def test_an_undated_item_of_a_saved_feed_takes_the_feeds_time(date):
    stories = read_saved_feed(rss([item("a", date=NOON), item("b", date=date)]))
    assert [story.time for story in stories] == [NOON, NOON]


def test_the_servers_charset_is_used():
    feed = "<rss version='2.0'><channel><item><title>Пожар</title></item></channel></rss>"
    page = parse_page(feed.encode("koi8-r"), content_type="application/rss+xml; charset=koi8-r")
    assert page.stories[0].title == "Пожар"


def test_a_flickr_photo_without_boilerplate_or_the_querys_tag():
    tags = ["flood", "elmstreet", "uploaded:by=instagram"]
    photo = Photo(7, NOON, "ann", "IMG_1234.JPG", tags, "The weir at dawn #Flood")
    story = only(flickr_atom([photo]), asked={"flood"})
    assert (story.id, story.domain, story.source) == ("flickr:7", "social", "ann")
    assert (story.title, story.text, story.link) == ("", "The weir at dawn elmstreet", None)
    assert story.images == ("https://flickr.example/7_b.jpg",)


def test_flickrs_json_feed_with_its_invalid_escape():
    story = only(FLICKR_JSONP)
    assert (story.id, story.title, story.source) == ("flickr:7", "Ann's street", "Ann")
    assert (story.text, story.time, story.taken) == ("C:\\'s flood elm", NOON, NOON - 3600)


def test_flickrs_api():
    story = only(api(latitude="51.5", longitude=-0.1, description={"_content": "a &amp; <b>b</b>"}))
    assert (story.id, story.time, story.text) == ("flickr:7", NOON, "a & b")
    assert (story.lat, story.lon, story.images) == (51.5, -0.1, ())
    assert only(api(latitude=0, longitude=0)).lat is None
    assert only(api(datetaken="2027-01-15 11:00:00", datetakenunknown="1")).taken is None


@pytest.mark.parametrize(("rating", "images"), [("nonadult", 1), ("adult", 0)])
def test_a_mastodon_post(rating, images):
    extra = described(
        '<p>Knee deep <a href="x">#<span>Flood</span></a> <a href="x">#<span>Elm</span></a>'
        ' <a href="x"><span>https://</span><span>short.example/1</span></a></p>'
    )
    extra += (
        '<media:content url="https://files.example/1.png" type="image/png" medium="image">'
        f'<media:rating scheme="urn:simple">{rating}</media:rating>'
        "<media:description>A street</media:description></media:content>"
        "<category>flood</category><category>elm</category>"
    )
    post = item("", "New post by ann", NOON, "https://toot.example/@ann/1", extra)
    story = only(rss([post], MASTODON), asked={"flood"})
    assert (story.domain, story.source) == ("social", "ann@toot.example")
    assert (story.title, story.text, len(story.images)) == ("", "Knee deep #Elm", images)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b"<!DOCTYPE html><html><body>Oops</body></html>", "an HTML page"),
        (b"", "not an RSS or Atom feed"),
        (rss([item("a"), item("b")])[:-60], "cut short"),
        (b'{"stat":"fail","code":105,"message":"Unavailable"}', "Flickr error 105: Unavailable"),
        (b'<rsp stat="fail"><err code="100" msg="Bad key" /></rsp>', "Flickr error 100: Bad key"),
        (b'{"hello": 1}', "not a Flickr reply"),
    ],
)
def test_replies_that_hold_no_stories(reply, message):
    with pytest.raises(FeedError, match=message):
        parse_page(reply)


def test_a_feed_never_leads_to_a_local_file(tmp_path):
    secret = tmp_path / "secret.xml"
    secret.write_bytes(rss([item("secret")]))
    with pytest.raises(FeedError):
        parse_page(bytes(secret))
    extra = f'<enclosure type="image/png" url="{secret.as_uri()}"/>'
    extra += f'<media:thumbnail url="{secret}"/>' + described(f'<img src="{secret}">')
    story = only(rss([item("a", link="javascript:alert(1)", extra=extra)]))
    assert (story.images, story.url) == ((), None)
    assert only(api(url_m=str(secret))).images == ()


def test_entities_cannot_multiply_a_feed():
    feed = (
        f'<?xml version="1.0"?>\n<!DOCTYPE rss [\n<!ENTITY big "{"z" * 1000}">\n]>\n'
        '<rss version="2.0"><channel><item><title>Dam &big;</title></item></channel></rss>'
    )
    assert "z" not in only(feed.encode()).title


def test_feeds_are_told_from_story_files():
    assert all(map(is_feed, [rss([]), flickr_atom([]), FLICKR_JSONP, api()]))
    assert not any(map(is_feed, [b'{"id": "1", "text": "<b>"}', b"id,time\n", b'[{"id": 1}]']))


SAMPLES = [
    rss([item("a", date=NOON, extra=described("<p>b</p>") + "<guid>c</guid>")]),
    rss([item("a", link="https://toot.example/@ann/1")], MASTODON),
    flickr_atom([Photo(7, NOON, "ann", "Weir", ["flood"])]),
    FLICKR_JSONP,
    api(latitude="1", longitude="2"),
]
DAMAGE = st.binary(max_size=6) | st.sampled_from(
    [b"&#xD800;", b"&#99999999999;", b"\\ud800", b"<", b"[", b":", b"</item>", b"<source>", b"e999"]
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(SAMPLES), st.integers(0, 999), st.integers(0, 8), DAMAGE)
def test_damaged_replies_give_stories_or_a_feed_error(sample, place, cut, damage):
    place %= len(sample)
    with suppress(FeedError):
        for story in read_saved_feed(sample[:place] + damage + sample[place + cut :]):
            assert f"{story.id}{story.title}{story.text}".encode()
            assert all(image.lower().startswith("http") for image in story.images)
