"""The pages in headless Chromium, used as a person would use them."""

import shutil
import socket
import time
from pathlib import Path

import pytest
from conftest import Lakehouse
from playwright.sync_api import expect, sync_playwright

from web import ENDLESS, Client, land, serve_shop

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with serve_shop(Lakehouse(tmp_path_factory.mktemp("browser"))) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def visit(shop, browser):
    """Signs in at an address. Nothing may be thrown, break the policy or come from elsewhere."""
    site, faults = f"http://localhost:{shop.web_port}", []
    page = browser.new_page(reduced_motion="reduce")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
    page.on("request", lambda asked: site in asked.url or faults.append(asked))

    def sign_in(address, user="owner", password=shop.token):
        page.goto(f"{site}/#/{address}")
        page.get_by_label("User").fill(user)
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        return page

    yield sign_in
    page.close()
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_wrong_password_is_told(visit):
    expect(visit("", password="wrong").get_by_role("alert")).to_contain_text("wrong")


def test_a_pipeline_from_its_first_run_to_its_lineage(shop, visit):
    page = visit("")
    clean = page.locator(".node", has_text="clean")
    expect(clean).to_contain_text("Not run yet")
    press(page, "Start")
    expect(clean).to_contain_text("3 rows")
    expect(clean).to_contain_text("75% pass")
    expect(page.get_by_role("button", name="Start", exact=True)).to_be_enabled()

    land(shop.lakehouse, "second.csv", "id,city,amount\n5,Pune,2000000\n")
    shop.lakehouse.run("run", "--spec", "shop", status=1)
    expect(page.get_by_role("alert")).to_contain_text("sane")
    page.get_by_role("tab", name="Tables").press("ArrowLeft")
    expect(page.get_by_role("tabpanel")).to_contain_text("is SKIPPED")

    land(shop.lakehouse, "second.csv", "id,city,amount\n5,Pune,2\n")
    press(page, "Full refresh")
    page.keyboard.press("Escape")
    expect(clean).to_contain_text("Failed")
    press(page, "Full refresh")
    press(page, "Run full refresh")
    expect(clean).to_contain_text("4 rows")

    clean.click()
    page.get_by_role("link", name="Rejected rows").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("positive")
    page.get_by_role("tab", name="History").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("numOutputRows")
    page.get_by_role("tab", name="Lineage").click()
    page.locator(".subject").get_by_role("button", name="amount").click()
    expect(page.locator(".entity .lit")).to_have_count(4)


def test_a_file_is_uploaded_and_loaded(visit):
    page = visit("volumes")
    file = {"name": "Rates 2025.csv", "mimeType": "text/csv", "buffer": b"code,rate\n007,1.50\n"}
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_label("Type of rate").select_option("decimal(18,2)")
    expect(page.locator(".loader")).to_contain_text("1.50")
    press(page, "Create table")
    expect(page.get_by_role("heading", name="rates_2025")).to_be_visible()
    expect(page.get_by_role("tabpanel")).to_contain_text("1.50")


def test_the_editor_runs_cancels_and_downloads(visit):
    page = visit("sql")
    editor = page.get_by_role("textbox", name="SQL")
    editor.fill(ENDLESS)
    press(page, "Run")
    press(page, "Cancel")
    expect(page.get_by_text("Cancelled")).to_be_visible()
    editor.fill("SELECT nothing")
    editor.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("UNRESOLVED_COLUMN")
    editor.fill("SELECT -9007199254740993 AS `=n`, '=1+1' AS f, note FROM cards")
    editor.press("Control+Enter")
    expect(page.locator("td")).to_have_text(
        ["-9007199254740993", "=1+1", "<img src=x onerror=alert(1)>"]
    )
    with page.expect_download() as download:
        press(page, "Download CSV")
    assert Path(download.value.path()).read_text("utf-8-sig").splitlines() == [
        '"\'=n","f","note"',
        '-9007199254740993,"\'=1+1","<img src=x onerror=alert(1)>"',
    ]


def test_a_job_is_run_and_resumed(shop, visit):
    page = visit("jobs")
    page.get_by_role("link", name="nightly").click()
    press(page, "Run now")
    expect(page.get_by_role("alert")).to_contain_text("not_yet")
    page.locator(".node", has_text="first").click()
    expect(page.locator(".output")).to_contain_text("from the first task")
    shop.lakehouse.sql("CREATE TABLE not_yet (n INT)")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".node", has_text="second")).to_contain_text("Succeeded")


def test_a_dashboard_is_live_and_masked(shop, visit):
    page = visit("dashboard?id=shop/takings", "ana", "ana-password")
    expect(page.locator(".figure")).to_have_text(["$12,345,678,901,234,567,890.12", "1"])
    expect(page.locator(".chart:has(canvas)")).to_have_count(3)
    expect(page.locator("td").first).to_have_text("1111")
    expect(page.get_by_role("alert")).to_have_count(1)
    page.locator(".bar-panel .chart").hover()
    expect(page.locator(".tooltip")).to_contain_text("1111")
    shop.lakehouse.sql("INSERT INTO cards VALUES ('5500000000000004', '')")
    expect(page.locator(".figure").last).to_have_text("2")

    expect(page.get_by_role("link", name="Pipelines")).to_have_count(0)
    page.get_by_role("link", name="Catalog").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("masked")
    expect(page.get_by_role("button", name="hidden")).to_have_count(0)
    press(page, "Sign out")
    expect(page.get_by_label("Password")).to_be_visible()


def test_a_client_that_trickles_is_dropped(shop):
    with socket.create_connection(("127.0.0.1", shop.web_port)) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nX: ")
        with pytest.raises(ConnectionError):
            for _ in range(240):
                connection.sendall(b"x")
                time.sleep(0.5)
    assert Client(shop).rows("SELECT 1") == [["1"]]
