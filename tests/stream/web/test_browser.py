"""The page in real Chromium, served and as a report."""

import re
import shutil
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from stream.web.report import write_report
from tests.stream.web.scenario import MARKUP, alert, change, newsroom, publish, site, state, story

expect.set_options(timeout=20_000)
STORM = "Storm batters the coast"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the browser tests need `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails its test if the page has an error, breaks its policy, or asks another host."""
    faults = []

    def guard(route):
        if urlsplit(route.request.url).hostname in ("127.0.0.1", None):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    with browser.new_context(timezone_id="UTC") as context:
        context.route("**/*", guard)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", note)
        yield page
    assert not faults


@pytest.fixture(scope="module", params=["server", "report"])
def view(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("view")
    Image.new("RGB", (900, 600), "teal").save(picture := folder / "sea.png")
    if request.param == "server":
        with site(folder, newsroom(str(picture)), image_folders=(folder,)) as (_, url):
            yield f"{url}/"
    else:
        write_report(newsroom(str(picture)), folder / "report.html", [folder], MARKUP)
        picture.unlink()
        yield (folder / "report.html").as_uri()


def titles(page):
    return page.locator(".event h2")


def test_the_overview_ranks_searches_and_filters(page, view):
    page.goto(f"{view}#/?state=live&sort=rising")
    expect(titles(page)).to_have_text(["Incêndio perto de Coimbra", "台風が接近", STORM])
    storm = page.locator(".event", has_text=STORM)
    expect(storm.locator(".counts")).to_have_text("20 news40 social")
    expect(storm.locator("img")).to_have_js_property("naturalWidth", 560)
    expect(storm.get_by_role("img", name="20 news and 40 social stories")).to_be_visible()

    page.get_by_label("Search events").press_sequentially("incendio")
    expect(titles(page)).to_have_text(["Incêndio perto de Coimbra"])
    page.get_by_label("Watch").select_option("東京")
    expect(page.locator(".notice")).to_contain_text("No event matches “incendio”")
    page.get_by_label("Search events").clear()
    expect(titles(page)).to_have_text(["台風が接近"])
    page.reload()
    expect(titles(page)).to_have_text(["台風が接近"])


def test_an_event_page_tells_its_story(page, view):
    page.goto(view)
    page.get_by_role("link", name=STORM).click()
    expect(page.locator("h1")).to_have_text(STORM)
    first = page.locator(".period").first
    expect(first.locator(".keywords")).to_contain_text("ferries")
    expect(first.locator(".photos img")).to_be_visible()
    expect(first.locator(".story a").first).to_have_attribute(
        "href", re.compile("^https://example")
    )
    expect(page.locator(".fresh")).to_have_text(["waves"])
    expect(page.get_by_role("rowheader", name="waves")).to_be_visible()
    expect(page.locator(".topics")).to_contain_text("cancelled")
    expect(page.get_by_role("img", name=re.compile("Map: Brest.*then Plymouth"))).to_be_visible()
    assert page.locator(".map .land").count() >= 2


def test_an_events_stories_can_all_be_read(page, view):
    page.goto(f"{view}#/events/storm")
    page.get_by_role("link", name="all stories").click()
    expect(page.locator("h1")).to_have_text("60 stories")
    page.get_by_role("link", name="Older stories").click()
    expect(page.locator(".story")).to_have_count(10)
    page.get_by_label("Domain").select_option("news")
    expect(page.locator(".story.news")).to_have_count(20)
    page.get_by_role("link", name=STORM).click()
    expect(page.locator("h1")).to_have_text(STORM)


def test_a_merged_address_leads_to_the_survivor_and_a_wrong_one_says_so(page, view):
    page.goto(f"{view}#/events/gale?watch=default")
    expect(page.locator("h1")).to_have_text(STORM)
    expect(page.locator(".merged")).to_contain_text("gale")
    assert "#/events/storm?" in page.url
    page.goto(f"{view}#/events/nothing?watch=default")
    expect(page.locator(".notice")).to_contain_text("no event “nothing”")


def test_story_text_stays_text(page, view):
    for route in ["?state=ended", "events/odd?watch=default", "alerts"]:
        page.goto(f"{view}#/{route}")
        expect(page.locator("main").get_by_role("heading", name=MARKUP)).to_be_visible()
        assert page.locator("#injected").count() == 0
        links = page.eval_on_selector_all("a", "links => links.map(a => a.getAttribute('href'))")
        assert all(link.startswith(("#/", "https://")) for link in links)


def test_the_keyboard_is_enough(page, view):
    page.goto(view)
    expect(titles(page).first).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("storm coast")
    expect(titles(page)).to_have_text([STORM])
    for key in ("Enter", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text(STORM)
    page.keyboard.press("Escape")
    expect(page.get_by_label("Search events")).to_have_value("storm coast")


def test_every_page_fits_a_phone(page, view):
    page.set_viewport_size({"width": 340, "height": 700})
    pages = {"?state=all": "4 events", "events/storm": STORM, "alerts": "3 alerts"}
    for route, heading in (pages | {"health": "Tracker health"}).items():
        page.goto(f"{view}#/{route}")
        expect(page.locator("h1")).to_have_text(heading)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
    expect(page.locator("main")).to_contain_text("in.jsonl, line 7")


def test_the_theme_follows_the_system_until_one_is_chosen(page, view):
    page.emulate_media(color_scheme="dark")
    page.goto(view)
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 26)")
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(250, 248, 244)")


def test_it_updates_by_itself_keeps_the_focus_and_tells_when_the_server_is_gone(page, tmp_path):
    with site(tmp_path) as (log, url):
        page.goto(url)
        expect(page.locator(".notice")).to_contain_text("Waiting for the first stories")
        publish(log, newsroom())
        page.get_by_role("link", name=STORM).focus()
        publish(log, state("quake", 25, "Earthquake") + change("fire", 25, "dormant"))
        publish(log, alert("quake", 25, "Earthquake felt"))
        expect(page.locator("aside")).to_contain_text("Earthquake felt")
        expect(titles(page).first).to_have_text("Earthquake")
        expect(page.get_by_role("link", name=STORM)).to_be_focused()
    expect(page.locator("#banner")).to_contain_text("does not answer")
    expect(titles(page)).to_have_count(3)
    with site(tmp_path, port=urlsplit(url).port):
        expect(page.locator("#banner")).to_be_empty()


def test_a_link_from_an_alert_survives_signing_in(page, tmp_path):
    with site(tmp_path, newsroom(), token="öpen sesame") as (_, url):
        page.goto(f"{url}/events/gale?watch=default")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        page.get_by_label("Token").fill("öpen sesame")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(STORM)
        page.get_by_role("link", name="all stories").click()
        page.get_by_role("link", name="Older stories").click()
        expect(page.locator(".story")).to_have_count(10)


def open_report(page, folder, results, route=""):
    write_report(results, folder / "report.html")
    page.goto(f"{(folder / 'report.html').as_uri()}#/{route}")


def test_a_story_may_be_a_title_alone(page, tmp_path):
    results = story("e", 1, "", domain="news", title="Dam fails") + state("e", 2, "Dam", news=1)
    open_report(page, tmp_path, results, "events/e")
    expect(page.locator(".lead")).to_have_text("Dam fails")
    expect(page.locator(".title .counts")).to_have_text("1 news")


def test_the_middles_of_areas_make_no_path(page, tmp_path):
    texts = ["Rates rise in the UK"] * 15 + ["Banks stay in Scotland"] * 15
    results = [result for hour, text in enumerate(texts) for result in story("e", hour, text)]
    open_report(page, tmp_path, results, "events/e")
    expect(page.get_by_role("img", name="Map: Scotland")).to_be_visible()
    assert page.locator(".route").count() == 0


def test_a_report_too_large_to_list_its_stories_says_so(page, tmp_path):
    open_report(page, tmp_path, story("e", 1) + state("e", 2, "Vast", news=10**6), "events/e")
    expect(page.locator(".timeline-area .heading")).to_contain_text("leading stories only")


def test_a_report_of_nothing_says_so(page, tmp_path):
    open_report(page, tmp_path, [])
    expect(page.locator(".notice")).to_contain_text("No events were found")
