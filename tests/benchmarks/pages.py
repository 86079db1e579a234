"""Click to painted in Chromium, on every page of every role, against an empty Streamlit page.

Each round makes every click at both sizes, on another model, patient or search than the round before.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median

import httpx
from playwright.sync_api import sync_playwright

from dashboard.ui.navigation import PAGES
from tests.benchmarks.serving import LARGE, MODEL, SMALL, account, served
from tests.browser.harness import free_port, settle, wait_for

FEWEST_ROUNDS, MOST_ROUNDS, SECONDS = 3, 7, 170
MOST_TO_EMPTY, MOST_TO_SMALL = 1.5, 1.2
PAINT = Path(__file__).with_name("paint.js").read_text(encoding="utf-8")
# The least that shows a click has been answered.
EMPTY_PAGE = "import time\nimport streamlit as st\nst.button('Go')\nst.text(time.time())\n"
NAMES = ("russ", "ortiz", "owen", "gray", "jos", "fran", "mar")


# A click is a function of (page, round). It gets ready, untimed, and returns the press to time.
def press(role, *names):
    return lambda page, turn: page.get_by_role(role, name=names[turn % len(names)]).first.click


def menu(path):
    return path, "open", lambda page, _: page.get_by_role("link", name=PAGES[path].title, exact=True).click


def next_option(label):
    def ready(page, _):
        page.get_by_role("combobox", name=label).click()
        page.get_by_role("option").first.wait_for()
        page.keyboard.press("ArrowDown")
        return lambda: page.keyboard.press("Enter")

    return ready


def enter(label, *texts):
    def ready(page, turn):
        page.get_by_label(label).fill(texts[turn % len(texts)])
        return lambda: page.keyboard.press("Enter")

    return ready


def clinician(in_lists, in_patient, in_reviews, in_performance):
    return [
        ("lists", *in_lists),
        ("patient", "open from the list", lambda page, turn: page.locator("button.name").nth(turn).click),
        *[("patient", *each) for each in in_patient],
        menu("reviews"),
        ("reviews", "another part", press("radio", *in_reviews)),
        menu("performance"),
        ("performance", *in_performance),
    ]


ANOTHER_RISK = "another model", next_option("Risk of")
ANOTHER_MODEL = "another model", next_option("Model")
NEXT_PATIENT = "next patient", press("button", "Next patient")
SEARCH = [("to the search", press("button", "Search")), ("search", enter("Find any", *NAMES))]
SECTION = "another section", press("radio", "Cutoffs", "Fairness", "Accuracy")
PARTS = "Care plan", "Open"
# Each role's first address, and a round of clicks that ends where it began.
WALKS = {
    "gp": ("/", [*clinician(ANOTHER_RISK, [NEXT_PATIENT], PARTS, ANOTHER_MODEL), menu("lists")]),
    "hospital": (
        f"/?model={MODEL}&cutoff=top-10",
        [
            *clinician(("next page", press("button", "Next page")), [NEXT_PATIENT], PARTS, SECTION),
            menu("lists"),
        ],
    ),
    "coordinator": (
        "/?cutoff=top-5",
        [
            *clinician(ANOTHER_RISK, SEARCH, ("Open", "By practice"), SECTION),
            menu("regions"),
            ("regions", "another section", press("radio", "Funnel plot", "Trend", "Side by side")),
            menu("lists"),
        ],
    ),
    "manager": (
        "/?places=practice",
        [
            ("regions", "all practices, another model", next_option("Model")),
            menu("population"),
            ("population", "another section", press("radio", "Places", "Expected admissions", "Segments")),
            menu("performance"),
            ("performance", *SECTION),
            menu("regions"),
        ],
    ),
    "analyst": (
        "/",
        [
            ("performance", *ANOTHER_MODEL),
            menu("regions"),
            ("regions", *ANOTHER_MODEL),
            menu("quality"),
            ("quality", "another section", press("radio", "Monthly activity", "Codes", "Rows and feeds")),
            menu("performance"),
        ],
    ),
    "admin": (
        "/",
        [
            ("accounts", "another account", next_option("Account to change")),
            menu("audit"),
            ("audit", "another action", next_option("Action")),
            menu("accounts"),
        ],
    ),
}


def main():
    with ExitStack() as stack:
        servers = {people: stack.enter_context(served(people)) for people in (SMALL, LARGE)}
        empty_url = stack.enter_context(empty_server())
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"],
        )
        deadline = time.monotonic() + SECONDS
        empty_page = visit(browser, empty_url, "/", {})
        pages = {
            (role, people): signed_in(browser, server, role)
            for role in WALKS
            for people, server in servers.items()
        }
        empty, times = [], defaultdict(lambda: defaultdict(list))
        for turn in range(MOST_ROUNDS):
            if turn >= FEWEST_ROUNDS and time.monotonic() > deadline:
                break
            for role, (_, walk) in WALKS.items():
                empty.append(timed(empty_page, press("button", "Go"), turn))
                for path, what, click in walk:
                    for people in sorted(servers, reverse=bool(turn % 2)):
                        times[role, path, what][people].append(timed(pages[role, people], click, turn))
        for server in servers.values():
            assert "Traceback" not in server.log(), server.log()
    report(median(empty), times)


@contextmanager
def empty_server():
    port = free_port()
    options = f"--server.port {port} --server.address 127.0.0.1 --server.headless true"
    command = f"-m streamlit run empty.py {options} --browser.gatherUsageStats false".split()

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/_stcore/health", trust_env=False).is_success

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty.py").write_text(EMPTY_PAGE, encoding="utf-8")
        with subprocess.Popen([sys.executable, *command], cwd=folder, stdout=subprocess.DEVNULL) as process:
            try:
                wait_for(answers)
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()


def visit(browser, url, path, cookies):
    """In a window of its own, as a browser slows its background tabs."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.add_cookies([{"name": name, "value": value, "url": url} for name, value in cookies.items()])
    page = context.new_page()
    page.goto(url + path)
    settle(page)
    return page


def signed_in(browser, server, role):
    viewer = account(server, role)
    page = visit(browser, server.url, WALKS[role][0], server.cookies(viewer))
    if viewer.is_clinician:
        page.get_by_text("More models").click()
    return page


def timed(page, click, turn):
    act = click(page, turn)
    page.evaluate(PAINT)
    act()
    milliseconds = page.evaluate("window.painted")
    assert milliseconds, f"A click changed nothing on {page.url}."
    return milliseconds


def report(empty, times):
    rounds = len(next(iter(times.values()))[LARGE])
    print(f"  Empty page: {empty:.0f} ms. Medians of {rounds} clicks, in ms:")
    print(f"  {'':56}{SMALL:>10,}{LARGE:>10,}{'slowest':>10}{'to empty':>10}{'to small':>10}")
    to_empty, to_small = [], []
    for (role, path, what), each in times.items():
        small, large = median(each[SMALL]), median(each[LARGE])
        to_empty.append(large / empty)
        to_small.append(large / small)
        print(
            f"  {f'{role}, {PAGES[path].title}: {what}':56}{small:10.0f}{large:10.0f}"
            f"{max(each[LARGE]):10.0f}{to_empty[-1]:9.2f}x{to_small[-1]:9.2f}x"
        )
    for against, ratios, most in (
        ("the empty page", to_empty, MOST_TO_EMPTY),
        (f"{SMALL:,} patients", to_small, MOST_TO_SMALL),
    ):
        print(
            f"  Against {against}: median {median(ratios):.2f}x, worst {max(ratios):.2f}x; "
            f"{sum(ratio <= most for ratio in ratios)} of {len(ratios)} clicks are within {most}x"
        )
