#!/usr/bin/env python3
"""Measures how well lessons are found, on a checkout of gptme/gptme-contrib.

Each active lesson's "Context" section stands for a task that the lesson should fit.
"""

import argparse
import importlib.util
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "speed"))
import rig

Matcher = Callable[[str], list[str]]
CONTEXT = re.compile(r"^## Context\s*\n(.*?)(?=^#|\Z)", re.DOTALL | re.MULTILINE)
RETIRED = re.compile(r"^status: (?!active)", re.MULTILINE)
# A model wrote these as ordinary tasks on which none of the lessons has a bearing.
UNRELATED = """Rename the parser
Add a dark mode toggle to the settings page
Fix the off-by-one error in the pagination of search results
Translate the landing page into French
Implement a red-black tree in Rust
Add an index on the orders table and update the migration
Upgrade React to version 19
The CSV export drops rows with commas, fix it
Write unit tests for the date formatting helper
Speed up the image thumbnail generation
Add a --verbose flag to the command line tool
Remove the deprecated v1 API endpoints
Bake a chocolate cake for eight people
Fix the memory leak in the websocket server
Make the login form accessible to screen readers
Add retry logic to the HTTP client
Refactor the payment module to use the new currency type
Support timezone offsets in the calendar view
The build fails on Windows because of path separators
Compute the median instead of the mean in the report""".splitlines()


def hook(checkout: Path, folder: Path) -> Matcher:
    """The hook's own functions. It needs PyYAML."""
    file = checkout / "scripts/claude-code-hooks/match-lessons.py"
    spec = importlib.util.spec_from_file_location("hook", file)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    lessons = module.scan_lessons([folder])
    index = module._build_bm25_index(lessons)
    return lambda task: [found["path"] for found in module.score_lessons(lessons, task, 3, index)]


def row(name: str, match: Matcher, tasks: dict[str, str]) -> str:
    found = sum(path in match(task) for path, task in tasks.items())
    stray = sum(bool(match(task)) for task in UNRELATED)
    return f"| {name} | {found} of {len(tasks)} | {stray} of {len(UNRELATED)} |"


def measure(checkout: Path, home: Path, hides_context: bool) -> None:
    folder, tasks = home / "lessons", {}
    for source in (checkout / "lessons").rglob("*.md"):
        # Both matchers go without the restriction to kinds of work, since these tasks have none.
        text = source.read_text().replace("session_categories:", "unused:")
        copy = folder / source.relative_to(checkout / "lessons")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(CONTEXT.sub("", text) if hides_context else text)
        is_lesson = text.startswith("---") and not re.search("TODO|template", source.name)
        if is_lesson and not RETIRED.search(text.split("---")[1]) and (it := CONTEXT.search(text)):
            tasks[str(copy)] = it[1]
    with rig.Daemon(home, 'lessons.folders = ["~/lessons"]') as daemon:

        def ours(task: str) -> list[str]:
            selection = daemon.call("select", bandit="lessons", prompt=task, k=3, seed=1)
            return [pick["arm"] for pick in selection["picks"]]

        print(row("banditd" + ", with the sections cut out" * hides_context, ours, tasks))
    if not hides_context:
        print(row("the hook", hook(checkout, folder), tasks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    checkout = parser.parse_args().checkout
    print("| matcher | found in three picks | unrelated tasks that get a lesson |\n|---|---|---|")
    for hides_context in (False, True):
        with tempfile.TemporaryDirectory() as home:
            measure(checkout, Path(home), hides_context)


main()
