"""Whole corrections in a real browser, from a planted wrong order to the frames of the exported videos."""

import re

import pytest
from footage import panning, write_video
from playwright.sync_api import expect, sync_playwright
from reviewing import ORDER, Review, join, places_of, plant

PATIENCE_MILLISECONDS = 120_000
MARKUP = "<img src=x onerror=document.title=1>\"'.mp4"
A, B, C, D = "a.mp4", "b.mp4", "c.mp4", "d.mp4"

expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as browsers:
        yield browsers.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Afterwards, no page may have met an error or asked anyone but its server."""
    pages, problems = [], []

    def opened(review, width=1000, **options):
        page = browser.new_page(viewport={"width": width, "height": 700}, **options)
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda asked: review.url.netloc in asked.url or problems.append(asked.url))
        page.goto(review.address)
        expect(page.get_by_text("Saved in")).to_contain_text(ORDER)
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert not problems


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def answer(page, field, text):
    expect(page.get_by_label(field)).to_be_focused()
    page.keyboard.type(text)
    press(page, "Enter")


def expect_playing(page, before, after):
    expect(page.locator("#timeline span")).to_have_text([before, after])
    expect(page.locator("#screen-note")).to_be_empty()
    page.wait_for_function("() => document.querySelector('video').currentTime > 0")


def expect_strips(page, *clips):
    expect(page.locator(".recording img")).to_have_count(len(clips))
    for picture, clip in zip(page.locator(".recording img").all(), clips, strict=True):
        expect(picture).to_have_attribute("alt", clip)


def test_a_correction_by_keyboard_alone(tmp_path, pieces, open_page):
    """The truth is A, B, C, D. The given order has a stray in it, C astray, and D as a duplicate."""
    stray = write_video(tmp_path / "stray.mp4", panning(7, 24))
    plant(
        tmp_path,
        dict(zip((A, B, C, D), pieces, strict=True)),
        groups=[[A, B, stray.name], [C], [D]],
        joins=[join(A, B, 0.8, overlap_seconds=1 / 24), join(B, stray.name, 0.4)],
        alternatives=[join(B, C, 0.3)],
        duplicates=[{"path": D, "original": A}],
    )
    with Review(tmp_path, "given.json") as review:
        page = open_page(review)
        expect(page.locator("#duplicates")).to_contain_text(f"a copy of {A}")
        press(page, "c")
        expect_playing(page, B, stray.name)  # the worst first
        press(page, "ArrowDown")
        expect_playing(page, B, C)
        assert page.evaluate("document.querySelector('video').webkitAudioDecodedByteCount") > 0
        press(page, "1")
        expect_playing(page, A, B)
        expect(page.get_by_label("Overlap")).to_have_value("1")
        press(page, "]", "]", "[", "Enter")
        expect(page.get_by_text("Nothing is left to check")).to_be_visible()

        press(page, "End", "k", "Home", "x", "z", "y", "z", "o", "ArrowRight", "ArrowRight", "j")
        answer(page, "Filter", D)
        expect_playing(page, C, D)
        press(page, "Enter", "End", "Delete", "Home", "n")
        answer(page, "file name", "Day one")
        expect(page.get_by_role("heading", name="Day one")).to_be_visible()

        press(page, "e")
        answer(page, "Folder", "")
        expect(page.locator("#export-account")).to_contain_text("7.92 s written")
    (video,) = (tmp_path / "videos").glob("*.mp4")
    assert video.name == "recording-01 Day one.mp4"
    assert places_of(video, pieces) == [*range(46), *range(48, 192)]


def test_a_correction_by_mouse_in_two_tabs(tmp_path, pieces, open_page, run):
    clips = dict(zip((MARKUP, B, C, D), pieces, strict=True))
    plant(tmp_path, clips, groups=[[B, MARKUP, C, D]], joins=[join(B, MARKUP), join(MARKUP, C), join(C, D, 0.5)])
    with Review(tmp_path, "given.json") as review:
        wide = open_page(review, color_scheme="light")
        narrow = open_page(review, width=360, color_scheme="dark")
        frames = wide.locator(".recording .frame")
        frames.nth(1).drag_to(frames.first, target_position={"x": 5, "y": 30})
        expect_strips(narrow, MARKUP, B, C, D)

        narrow.get_by_text("50%").click()
        expect_playing(narrow, C, D)
        assert narrow.evaluate("document.documentElement.scrollWidth") == 360
        narrow.get_by_role("button", name="Cut here").click()
        expect(narrow.locator("#lone")).to_contain_text("you set it apart")
        assert narrow.evaluate("document.documentElement.scrollWidth") == 360

        wide.reload()
        expect_strips(wide, MARKUP, B, C)
        wide.get_by_role("button", name="Play the join").click()
        expect_playing(wide, MARKUP, B)
        assert (wide.title(), wide.locator("img[src=x]").count()) == ("Review · clipline", 0)
        colours = [page.evaluate("getComputedStyle(document.body).backgroundColor") for page in (wide, narrow)]
        assert [int(re.search(r"\d+", colour)[0]) > 128 for colour in colours] == [True, False]
    expect(wide.get_by_text("clipline has stopped")).to_be_visible()

    run("export", ORDER, "--join", "videos", cwd=tmp_path)
    assert places_of(tmp_path / "videos" / "recording-01.mp4", pieces) == list(range(144))
    assert places_of(tmp_path / "videos" / "recording-02.mp4", pieces) == list(range(144, 192))
