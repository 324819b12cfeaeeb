"""Plain text from a feed's HTML, without the boilerplate."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from selectolax.lexbor import LexborHTMLParser

_MAX_HTML = 30_000
_BLOCKS = "p, br, div, li, tr, td, blockquote, figcaption, h1, h2, h3, h4, h5, h6"
_LINK_LABEL = re.compile(
    r"(https?://|www\.|[\w-]+(\.[\w-]+)+/)\S*|(continue reading|read more|comments$).*", re.I | re.S
)
_FOOTER = re.compile(r"The post .{1,300} (appeared first|first appeared) on .{1,100}$")
_HASHTAG = re.compile(r"#(\w+)")


def plain(html: str, skip_paragraphs: int = 0) -> str:
    tree = LexborHTMLParser(html[:_MAX_HTML])
    tree.strip_tags(["script", "style"])
    for paragraph in tree.css("p")[:skip_paragraphs]:
        paragraph.decompose()
    for link in reversed(tree.css("a")):
        if _LINK_LABEL.fullmatch(link.text().strip()):
            link.decompose()
    for block in tree.css(_BLOCKS):
        block.insert_before(" ")
        block.insert_after(" ")
    return _FOOTER.sub("", one_line(tree.text())).strip()


def first_image(html: str) -> str | None:
    """The first picture that is not a counting pixel or a sharing button."""
    for image in LexborHTMLParser(html[:_MAX_HTML]).css("img[src]"):
        url = image.attributes["src"] or ""
        if image.attributes.get("width") not in ("0", "1") and "feedburner.com" not in url:
            return url
    return None


def one_line(text: str) -> str:
    return " ".join(text.split())


def as_tag(words: str) -> str:
    """Words as Flickr and Mastodon spell a tag: "Los Angeles!" is "losangeles"."""
    letters = unicodedata.normalize("NFC", words).lower()
    return "".join(c for c in letters if unicodedata.category(c)[0] in "LMN")


def with_tags(text: str, tags: Iterable[str], asked: Collection[str]) -> str:
    """`text` followed by its further tags. Every reply to a query has the tags that we `asked`
    for, so those say nothing about what belongs together, and are left out."""
    text = one_line(_HASHTAG.sub(lambda tag: "" if as_tag(tag[1]) in asked else tag[0], text))
    known = {*asked, *map(as_tag, _HASHTAG.findall(text))}
    return " ".join([text, *(tag for tag in tags if as_tag(tag) not in known)]).strip()
