"""The page in a real browser."""

import hashlib
import json
from importlib.resources import files

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

from benchmarks.browser import PROGRAMS, chromium, set_screen
from stream_app.report.page import page_of, report_of
from tests.stream_app.report.samples import END, HOUR, collection_of

MARKUP = "</script><!--<script>document.title='ran'</script><img src=x.png><b>$data &amp;"
NAME = "</script><img src=x.png onerror=\"document.title='ran'\">"
BAR_OFFSET = """
const canvas = document.querySelector("canvas");
const { x, y } = Chart.getChart(canvas).getDatasetMeta(0).data[arguments[0]].getCenterPoint();
return [x - canvas.clientWidth / 2, y - canvas.clientHeight / 2].map(Math.round);
"""


@pytest.fixture(scope="module")
def browser(program):
    for name in PROGRAMS:
        program(name)
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def hourly():
    """Three posts in each of 48 hours, in which every field that comes from outside has markup."""
    result = {"sentiment": "negative", "subjects": [NAME], "emotion": NAME, "category": NAME}
    return [
        (NAME, END - (48 - hour) * HOUR + minute * 60, f"hour {hour} {MARKUP}", result)
        for hour in range(48)
        for minute in (0, 30, 59)
    ]


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report on some posts, and checks afterwards that it made no request and logged no error."""
    page = tmp_path / "report.html"

    def open_report(posts, width=1200, scheme="light"):
        page.write_bytes(page_of(report_of(collection_of(posts))))
        set_screen(browser, width, 1000, scheme)
        browser.get(page.as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    browser.get("about:blank")
    browser.get_log("performance")
    yield open_report
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = {
        each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"
    }
    assert asked - {"data:,"} == {page.as_uri()}
    # A request that the page's policy stops is logged here.
    assert browser.get_log("browser") == []


def test_clicking_a_bar_shows_its_posts_as_text(show, browser, hourly):
    find = show(hourly)
    ActionChains(browser).move_to_element_with_offset(
        find("canvas")[0], *browser.execute_script(BAR_OFFSET, 17)
    ).click().perform()
    WebDriverWait(browser, 30).until(lambda _: find("dialog[open]"))
    assert find("#posts-title")[0].text == "All posts: 13 Nov 2023, 17:00 to 18:00"
    assert [each.text for each in find("dialog li p:first-child")] == [f"hour 17 {MARKUP}"] * 3
    assert (find("img, b"), browser.title) == ([], "Sentiment report")


def test_names_stay_text_and_every_row_opens_posts(show, browser, hourly):
    find = show(hourly)
    find("nav button")[1].click()
    browser.refresh()
    assert find("h1")[0].text == f"Sentiment report: {NAME}"
    assert len(find("button.row")) == 3
    for row in find("button.row"):
        assert row.text.startswith(NAME)
        row.click()
        assert find("#posts-count")[0].text == "A sample of 20, from 144 posts."
        find("#close")[0].click()
    assert (find("img, b"), browser.title) == ([], "Sentiment report")


def test_an_alert_opens_the_posts_behind_it(show):
    result = {"sentiment": "negative", "subjects": ["acme"]}
    calm = [(f"u{n}", END - HOUR - n * 900, "ab" * (n + 1), result) for n in range(40)]
    texts = [f"blackout in {town}" for town in ("Leeds", "York", "Hull", "Bath", "Ely")]
    find = show(calm + [(text, END - n * 60, text, result) for n, text in enumerate(texts)])
    [alert] = find("button.alert")
    assert "5 people mentioned “blackout in” in posts about acme" in alert.text
    alert.click()
    assert sorted(each.text for each in find("dialog li p:first-child")) == sorted(texts)


def test_a_crowded_page_fits_a_phone_in_the_dark(show, browser):
    posts = [
        ("W" * 200, END - n * 60, "W" * 900, {"sentiment": "negative", "subjects": [f"{n}" + "W" * 200]})
        for n in range(40)
    ]
    find = show(posts, 360, "dark")
    assert len(find("tbody tr")) == 30
    assert browser.execute_script("return document.documentElement.scrollWidth") == 360
    assert find("body")[0].value_of_css_property("background-color") == "rgba(18, 22, 28, 1)"


@pytest.mark.parametrize(
    ("posts", "words"),
    [
        ([], "There are no posts"),
        ([(None, None, "awful", {"sentiment": "negative"})], "The posts have no times"),
        ([("ada", END, "Это ужасно", {"subjects": ["acme"]})], "No post has a sentiment"),
    ],
)
def test_a_page_with_little_to_show_says_so(show, posts, words):
    text = show(posts)("main")[0].text
    assert words in text
    assert [each for each in ("NaN", "undefined", "null") if each in text] == []


def test_the_charts_library_is_its_makers_build():
    library = files("stream_app.report").joinpath("assets", "chart.umd.min.js").read_bytes()
    assert (
        hashlib.sha256(library).hexdigest()
        == "372b48e7d4d88925b6209150e6089664f6fa8665bddf265d9996498c4d9f1f2f"
    )
    assert b"Permission is hereby granted" in page_of(report_of(collection_of([])))
