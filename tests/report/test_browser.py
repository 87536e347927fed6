"""The page in the system's Chromium."""

import shutil
from dataclasses import replace

import pytest

from slsgwas import api
from slsgwas.report import work

CELLS = """return Array.from(arguments[0].closest('table').tBodies[0].rows,
    (row) => row.cells[arguments[0].cellIndex].textContent)"""


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1280,900"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


def test_the_page_stands_alone_shows_names_as_typed_and_sorts(
    browser, full, study, tmp_path, monkeypatch
):
    monkeypatch.setattr(work, "render", lambda *_: full.report.figures)  # they are the same
    report = api.report(full.prefix, replace(full.settings, format="png", sample_ids=True))
    page = tmp_path / "alone.html"
    page.write_text(report.html, "utf-8")
    browser.get(page.as_uri())

    script = browser.execute_script
    widths = script("return Array.from(document.images, (image) => image.naturalWidth)")
    assert len(widths) == len(report.figures) and min(widths) > 100
    assert script("return performance.getEntriesByType('resource')") == []
    assert script("return Array.from(document.links).every((a) => document.querySelector(a.hash))")
    assert script("return document.documentElement.scrollWidth <= innerWidth")

    def heading(table, name):
        return browser.find_element("xpath", f"//table[@id='{table}']//th[.='{name}']")

    def sorted_by(name, direction, table="loci"):
        (column := heading(table, name)).click()
        assert column.get_attribute("aria-sort") == direction
        return script(CELLS, column)

    names, loci = study.names, full.fit.loci
    answer = browser.find_elements("css selector", ".answer > *")
    assert [each.text for each in answer[::2]] == ["Trait", "Structure", "Signals", "Prediction"]
    assert answer[1].text.startswith(names.trait)
    assert browser.find_element("tag name", "table").get_attribute("id") == "signals"
    assert (
        browser.find_element("css selector", "#signals a").get_attribute("hash")
        == "#figure-region-1"
    )
    sorted_by("p", "ascending", "signals")
    sorted_by("p", "descending", "signals")
    weakest_first = full.fit.signals.sort("P_JOINT", descending=True)["ID"].to_list()
    assert script(CELLS, heading("signals", "Lead")) == weakest_first and len(weakest_first) > 2
    browser.find_element("xpath", "//details[.//table[@id='loci']]/summary").click()
    assert names.snp in script(CELLS, heading("selected", "ID"))
    assert script(CELLS, heading("qc-run-flow-removed", "IID")) == [names.sample]
    assert browser.find_elements("css selector", "i, u, s, td b") == []

    starts = [f"{start:,}" for start in sorted(loci["START"])]
    assert starts != sorted(starts)
    assert sorted_by("START", "ascending") == starts
    assert sorted_by("START", "descending") == starts[::-1]
    assert sorted_by("CHROM", "ascending") == sorted(loci["CHROM"], key=int)
    for name in ("SHRUNKEN_BETA", "P_MARGINAL"):
        values = [float(cell) for cell in sorted_by(name, "ascending") if cell != "NA"]
        assert values == sorted(values) and len(values) > 1
    for direction in ("ascending", "descending"):
        genes = sorted_by("GENES", direction)
        assert (genes[0], genes[-1]) == (names.gene, "NA")
    assert browser.get_log("browser") == []
