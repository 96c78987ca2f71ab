import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import font_manager, image
from playwright.sync_api import sync_playwright

import polysim
from conftest import lines, write_rows
from polysim import PolysimError
from polysim.plotting import fonts

AWKWARD = [
    "cat",
    "猫",
    "고양이",
    "</script><b>",
    "<!--<script>",
    "$x^2$ & _y",
    '"><img src=x onerror=alert(1)>',
    "nul\0\ud83d",
]
SHOWN = AWKWARD[:6]
DRAWN_TEXT = """
    window.drawn = new Set();
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        drawn.add(text);
        fillText.call(this, text, ...rest);
    };
"""


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    require(path, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser):
    """Opens a file offline, and fails the test if the page errs, alerts or fetches anything."""
    context, problems = browser.new_context(offline=True, viewport={"width": 1200, "height": 800}), []

    def open_(path):
        page = context.new_page()
        page.add_init_script(DRAWN_TEXT)
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri())
        return settled(page)

    yield open_
    context.close()
    assert problems == []


def settled(page):
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page


def point_at(page, point):
    box = page.locator("canvas").bounding_box()
    x, y = page.evaluate(f"() => [left({point}), above({point})]")
    page.mouse.move(box["x"] + x, box["y"] + y)
    return x, y


def ring(count):
    angles = np.arange(count) * 2 * np.pi / count + 0.2
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def test_users_text_stays_text(open_page, tmp_path):
    polysim.plot(AWKWARD, tmp_path / "map.html", labels=AWKWARD, ids=AWKWARD, vectors=ring(8), title=AWKWARD[6])
    page = open_page(tmp_path / "map.html")
    assert set(page.evaluate("() => [...drawn]")) >= set(SHOWN)
    assert page.locator("#legend span").all_text_contents()[:7] == AWKWARD[:7]
    assert page.title() == page.text_content("h1") == AWKWARD[6]
    for point, text in enumerate(AWKWARD[:7]):
        point_at(page, point)
        assert page.text_content("#tip-text") == text
    assert page.locator("b, img").count() == 0


def test_zoom_search_and_legend(open_page, cli, tmp_path):
    rows = [("label", "text"), *zip(lines("topics")[:200], lines("ja"), strict=False)]
    assert cli("plot", write_rows(tmp_path / "a.tsv", rows), "-o", tmp_path / "map.html").code == 0
    page = open_page(tmp_path / "map.html")
    before = point_at(page, 7)
    assert page.text_content("#tip-about") == f"{lines('topics')[7]}  ·  #9"
    page.mouse.wheel(0, -900)
    assert 0 < settled(page).evaluate("() => visible.length") < 100
    assert point_at(page, 7) == pytest.approx(before, abs=8)
    page.click("#reset")
    page.click("#legend button")
    assert settled(page).evaluate("() => visible.length") == 160

    page.fill("#search", lines("ja")[99])
    assert page.text_content("#count") == "1 of 200 match"
    page.click("#results button")
    assert page.inner_text("#tip-text") == lines("ja")[99]


def test_twenty_thousand_points(open_page, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(20_000, 8))
    polysim.plot([f"text {row}" for row in range(20_000)], tmp_path / "map.html", vectors=vectors, method="pca")
    page = open_page(tmp_path / "map.html")
    assert page.evaluate("() => [visible.length, document.querySelectorAll('*').length < 50]") == [20_000, True]
    page.fill("#search", "TEXT 1999")
    assert page.text_content("#count") == "12 of 20,000 match"


def test_a_heat_map(open_page, cli, tmp_path):
    assert cli("compare", *AWKWARD[:7], "--plot", tmp_path / "heat.html").code == 0
    page = open_page(tmp_path / "heat.html")
    assert page.locator("bdi").all_text_contents() == AWKWARD[:7]
    assert page.locator("td").all_text_contents()[:2] == ["1.00", f"{polysim.similarity('cat', '猫'):.2f}"]


@pytest.mark.parametrize("method", ["tsne", "pca"])
def test_topics_lie_together(method, tmp_path):
    topics = np.array(lines("topics")[:160] * 2)
    points = polysim.plot(lines("en")[:160] + lines("ko")[:160], tmp_path / "map.html", method=method)
    distances = polysim.distance_matrix(points) + 9 * np.eye(320)
    assert np.mean(topics[distances.argmin(axis=1)] == topics) > (0.85 if method == "tsne" else 0.5)


@pytest.mark.parametrize(
    "draw", [lambda path: polysim.plot(AWKWARD, path, vectors=ring(8)), lambda path: polysim.heat_map(AWKWARD, path)]
)
def test_an_svg_has_real_text_without_any_font(draw, tmp_path, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    draw(tmp_path / "a.svg")
    drawn = [element.text for element in ElementTree.parse(tmp_path / "a.svg").iter("{http://www.w3.org/2000/svg}text")]
    assert all(any(text in shown for shown in drawn) for text in SHOWN)
    with pytest.raises(PolysimError, match="fonts-noto-cjk"):
        draw(tmp_path / "a.png")
    assert not (tmp_path / "a.png").exists()


def test_a_png_draws_japanese_and_korean(tmp_path):
    require(len(fonts.families_for(["猫고"], must_draw=False)) > 1, "a CJK font")
    pictures = set()
    for text in ("猫", "犬", "고", "개"):  # as boxes they would all look alike
        polysim.plot([text, "x"], tmp_path / "a.png", vectors=ring(2), labels=["a", "a"])
        pictures.add(image.imread(tmp_path / "a.png").tobytes())
    assert len(pictures) == 4


@pytest.mark.parametrize("model", ["builtin", "tfidf"])
@pytest.mark.parametrize(
    "texts", [["a"], ["a", "a"], ["a b", "b c"], ["a cat"] * 40 + ["a dog"], lines("en")[:70]], ids=len
)
def test_few_or_equal_texts(texts, model, tmp_path):
    points = polysim.plot(texts, tmp_path / "a.svg", model=model)
    assert points.shape == (len(texts), 2)
    assert len(np.unique(points.round(4), axis=0)) == len(set(texts))


def test_words_and_mistakes(cli, english_folder, tmp_path):
    assert "drew 60 points" in cli("plot", "--words", 60, "-m", english_folder, "-o", tmp_path / "a.svg").err
    assert "End it in .html" in cli("plot", "--words", 60, "-o", tmp_path / "a.pdf").err
    with pytest.raises(PolysimError, match="2 texts and 1 labels"):
        polysim.plot(["a", "b"], tmp_path / "a.html", labels=["x"])
