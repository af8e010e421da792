#!/usr/bin/env python3
"""Let GitHub have the last word on sessions that opened pull requests. Run it daily.

That word replaces banditd's own outcome for good, so in any doubt this says nothing.
It needs gh 2.48 or later.
"""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta
from typing import Any

# A pull request that was merged or closed more recently may yet be reverted or reopened.
SETTLING_TIME = timedelta(days=3)


def ask(*command: str) -> Any:
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def share_kept(url: str, has_kept_lines: bool) -> float | None:
    """1 if it is on the default branch, 0 if it was rejected or reverted, and None in doubt."""
    fields = "state,closedAt,baseRefName,mergeCommit,commits"
    pull = ask("gh", "pr", "view", "--json", fields, "--", url)
    if pull["state"] == "OPEN":
        return None
    if datetime.now(UTC) - datetime.fromisoformat(pull["closedAt"]) < SETTLING_TIME:
        return None
    if pull["state"] == "CLOSED":
        # Its work may have landed another way, such as by a cherry-pick.
        return None if has_kept_lines else 0

    host, owner, name, _, number = url.split("/")[2:7]
    repository = ask("gh", "repo", "view", "--json", "defaultBranchRef", f"{host}/{owner}/{name}")
    default = repository["defaultBranchRef"]["name"]
    if pull["baseRefName"] != default or not pull["mergeCommit"]:
        return None
    merge = pull["mergeCommit"]["oid"]
    since_merge = f"repos/{owner}/{name}/compare/{merge}...{default}?per_page=100"
    pages = ask("gh", "api", "--hostname", host, "--paginate", "--slurp", since_merge)
    if pages[0]["status"] not in ("ahead", "identical"):
        return None  # The branch was rewritten.

    later = "\n".join(commit["commit"]["message"] for page in pages for commit in page["commits"])
    if re.search(r'Revert "Revert|reappl|re-?land', later, re.IGNORECASE):
        return None
    reverts = [rf'^Revert ".*#{number}\b', rf"^Reverts {re.escape(f'{owner}/{name}')}#{number}\b"]
    reverts.append(rf"^Merge pull request .*/revert-{number}-")
    if len(pull["commits"]) == 1:
        # After a rebase of several commits, this hash would name only the last of them.
        reverts.append(rf"^This reverts commit {merge}")
    if re.search("|".join(reverts), later, re.MULTILINE):
        return 0
    # Any other revert may have undone a part of it.
    return None if "revert" in later.lower() else 1


def main() -> None:
    for session in ask("banditd", "sessions", "--json", "--since", "14d"):
        has_kept_lines = bool((session["outcome"] or {}).get("kept"))
        try:
            shares = [share_kept(url, has_kept_lines) for url in session["pull_requests"]]
        except subprocess.CalledProcessError:
            continue  # gh has printed why.
        known = [share for share in shares if share is not None]
        if known and len(known) == len(shares):
            kept = sum(known) / len(known)
            outcome = ("banditd", "outcome", f"--session={session['session']}", f"--kept={kept}")
            subprocess.run(outcome, check=True)


if __name__ == "__main__":
    main()
