"""Opening a page in a real browser."""

import shutil

from selenium.webdriver.common.by import By

MARKUP = '</td></table><script>document.title = "run"</script><img src=missing.png onerror="document.title = 1">'


def opened(browser, page, folder):
    """A copy of the page with nothing beside it, once it is known to load whole and without a fault."""
    browser.get(shutil.copy(page, folder / "alone.html").as_uri())
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 0)")
    assert browser.execute_script("return document.documentElement.scrollWidth <= window.innerWidth")
    return [heading.text for heading in browser.find_elements(By.TAG_NAME, "h2")]
