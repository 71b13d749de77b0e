"""What the page keeps through Back and reload, and through slow and failed replies."""

import json

import pytest
from playwright.sync_api import expect

from hotloop.results.survey.classifications import classifications_path
from tests.reporting.viewer.browsing import Link, pressed, selected
from tests.reporting.viewer.test_routes import CLIENT


@pytest.fixture
def outline(page, serve, basin):
    page.goto(serve(basin).url + "#outline")
    expect(selected(page)).to_contain_text("do j = 2, ny - 1")
    return page


def stored(page, basin):
    expect(page.locator(".status span")).to_have_text("Saved")
    entries = json.loads(classifications_path(basin).read_text())["classifications"]
    return [(entry["label"], entry["note"]) for entry in entries]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_back_and_reload_keep_the_tree_the_scheme_and_the_sort(outline):
    page = outline
    page.get_by_label("Search").press_sequentially("relax.f:6\n")
    expect(selected(page)).to_contain_text("DO 10 I")
    page.go_back()
    expect(selected(page)).to_contain_text("do j = 2, ny - 1")
    page.keyboard.press("ArrowDown")
    button(page, "ES2").click()
    rows = page.locator(".row").all_inner_texts()
    page.reload()
    expect(selected(page)).to_contain_text("do i = 2, nx - 1")
    expect(button(page, "ES2")).to_have_attribute("aria-pressed", "true")
    assert page.locator(".row").all_inner_texts() == rows

    page.get_by_role("link", name="Project").click()
    button(page, "Score").dblclick()
    page.reload()
    expect(page.locator(".kernels .where a")).to_have_text(["relax", "multiply", "advance"])
    page.get_by_role("link", name="Outline").click()
    expect(selected(page)).to_contain_text("do i = 2, nx - 1")


def test_back_and_reload_keep_the_place_in_the_source(page, serve, tmp_path):
    (tmp_path / "long.f90").write_text("".join(f"subroutine part{n}\nend\n" for n in range(400)))
    page.goto(serve(tmp_path).url + "#source?file=long.f90&line=3")
    far = page.locator(".line[data-line='700']")
    page.locator(".code").evaluate(
        "code => new Promise(done => { code.onscroll = done; code.scrollTop = 690 * 20 })"
    )
    expect(far).to_be_in_viewport()
    page.get_by_role("link", name="Outline").click()
    expect(page.get_by_role("tree")).to_be_visible()
    page.go_back()
    expect(far).to_be_in_viewport()
    page.reload()
    expect(far).to_be_in_viewport()


def test_enter_opens_the_source_after_a_click_on_a_button(outline):
    for name in ("ES1", "Paths to kernels", "Kernel"):
        button(outline, name).click()
        outline.keyboard.press("Enter")
        expect(outline.locator(".toolbar h2")).to_have_text("src/waves.f90")
        outline.go_back()
        expect(selected(outline)).to_be_visible()


def test_a_note_that_is_saved_during_a_click_does_not_swallow_it(outline, basin):
    outline.get_by_label("Note").fill("hot")
    button(outline, "Kernel").hover()
    outline.mouse.down()
    assert stored(outline, basin) == [("unsure", "hot")]
    outline.mouse.up()
    assert stored(outline, basin) == [("kernel", "hot")]


def test_a_note_typed_while_a_classification_is_on_its_way_keeps_the_classification(outline, basin):
    link = Link(outline, "classifications", "PUT")
    button(outline, "Kernel").click()
    classification = link.next()
    outline.get_by_label("Note").fill("hot")
    outline.wait_for_timeout(400)
    expect(pressed(outline)).to_have_text("Kernel")
    classification.continue_()
    assert stored(outline, basin) == [("kernel", "hot")]


def test_text_outlives_a_reload_and_a_request_that_arrives_after_it(outline, basin):
    link = Link(outline, "classifications", "PUT")
    outline.get_by_label("Note").fill("ho")
    late = link.next().request
    outline.get_by_label("Note").fill("hot")
    outline.reload()
    assert stored(outline, basin) == [("unsure", "hot")]
    assert CLIENT.put(late.url, content=late.post_data).status_code == 200
    assert stored(outline, basin) == [("unsure", "hot")]


def test_a_failed_save_keeps_the_text_and_can_be_repeated(outline, basin):
    link = Link(outline, "classifications", "PUT")
    outline.get_by_label("Note").fill("hot")
    link.next().abort()
    expect(outline.locator("#alert")).to_contain_text("Not saved")
    expect(outline.get_by_label("Note")).to_have_value("hot")
    button(outline, "Try again").click()
    assert stored(outline, basin) == [("unsure", "hot")]
    expect(outline.locator("#alert")).to_be_hidden()
    button(outline, "Withdraw").click()
    expect(outline.locator(".status span")).to_be_empty()
    expect(outline.get_by_label("Note")).to_have_value("")


def test_a_node_opens_after_a_failed_request(outline):
    link = Link(outline, "children")
    arrow = outline.locator(".row.file", has_text="relax.f").locator(".arrow")
    arrow.click()
    link.next().fulfill(status=502, body="The tunnel is down.")
    expect(outline.locator("#alert")).to_contain_text("The tunnel is down.")
    arrow.click()
    expect(outline.locator(".row.loop", has_text="DO 10 I")).to_be_visible()
    expect(outline.locator("#alert")).to_be_hidden()


def test_a_view_and_a_search_can_be_asked_for_again(page, serve, basin):
    link = Link(page, "summary")
    page.goto(serve(basin).url)
    link.next().abort()
    button(page, "Try again").click()
    link = Link(page, "search")
    page.get_by_label("Search").fill("multiply")
    link.next().abort()
    expect(page.locator(".hits")).to_contain_text("did not answer")
    page.keyboard.press("Enter")
    expect(selected(page)).to_contain_text("multiply")


def test_a_late_reply_does_not_replace_the_view_that_followed(outline):
    link = Link(outline, "source")
    outline.keyboard.press("Enter")
    late = link.next()
    outline.get_by_role("link", name="Project").click()
    expect(outline.locator(".kernels table")).to_be_visible()
    with outline.expect_event("requestfinished", lambda request: "/source" in request.url):
        late.continue_()
    button(outline, "Score").click()
    expect(outline.locator(".code")).to_have_count(0)
