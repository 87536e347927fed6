"""The page in the system's Chromium."""

import shutil

import pytest

from slsgwas import api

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


def test_the_page_stands_alone_shows_names_as_typed_and_sorts(browser, full, study, tmp_path):
    report = api.report(full.prefix, api.Report(dpi=50, top_loci=0, sample_ids=True))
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

    def sorted_by(name, direction):
        (column := heading("loci", name)).click()
        assert column.get_attribute("aria-sort") == direction
        return script(CELLS, column)

    names, loci = study.names, full.fit.loci
    assert browser.find_element("class name", "headline").text.startswith(names.trait)
    assert names.snp in script(CELLS, heading("selected", "ID"))
    assert script(CELLS, heading("qc-run-flow-removed", "IID")) == [names.sample]
    assert browser.find_elements("css selector", "i, u, s, td b") == []

    starts = [f"{start:,}" for start in sorted(loci["START"])]
    assert starts != sorted(starts)
    assert sorted_by("START", "ascending") == starts
    assert sorted_by("START", "descending") == starts[::-1]
    assert sorted_by("CHROM", "ascending") == sorted(loci["CHROM"], key=int)
    for name in ("BETA", "P_MARGINAL"):
        values = [float(cell) for cell in sorted_by(name, "ascending") if cell != "NA"]
        assert values == sorted(values) and len(values) > 1
    for direction in ("ascending", "descending"):
        genes = sorted_by("GENES", direction)
        assert (genes[0], genes[-1]) == (names.gene, "NA")
    assert browser.get_log("browser") == []
