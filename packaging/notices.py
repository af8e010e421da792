#!/usr/bin/env python3
"""Prints the licence notices of all that is linked into a static banditd for the given target."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Package = dict[str, Any]

NOTICE_NAME = re.compile(r"(UN)?LICEN[CS]E|COPYING|COPYRIGHT|NOTICE", re.IGNORECASE)
# These folders of a crate hold code that is not built for Linux, or not at all.
UNUSED_FOLDERS = {"contrib", "test_data", "tests", "winhttp", "zlib-ng"}
GLIBC_NOTICES = ["/usr/share/doc/libc6/copyright", "/usr/share/common-licenses/LGPL-2.1"]
HEADING = """\
Third-party notices

This binary of banditd is linked with the software below. The source of each crate, with that of
any C library in it, is published under the name and version given here. banditd's own source lets
you link it again with another build of glibc or libgit2. The notices of Rust's standard library
are in rust-library-copyright.html."""


def output(*command: str) -> str:
    return subprocess.check_output(command, text=True)


def linked_crates(target: str) -> list[Package]:
    """Build scripts and procedural macros run only in the compiler, and are left out."""
    scope = ["--locked", "--target", target, "--edges", "normal,no-proc-macro"]
    tree = output("cargo", "tree", *scope, "--prefix", "none", "--format", "{p}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    options = ["--locked", "--format-version", "1", "--filter-platform", target]
    packages = json.loads(output("cargo", "metadata", *options))["packages"]
    return [it for it in packages if it["source"] and (it["name"], f"v{it['version']}") in linked]


def notice_files(crate: Package) -> Iterator[Path]:
    folder = Path(crate["manifest_path"]).parent
    for path in sorted(folder.rglob("*")):
        is_used = UNUSED_FOLDERS.isdisjoint(path.relative_to(folder).parts)
        if NOTICE_NAME.match(path.name) and path.is_file() and path.suffix != ".rs" and is_used:
            yield path


def notices(crate: Package, standard_texts: Path) -> list[Path]:
    if files := list(notice_files(crate)):
        return files
    if "Apache-2.0" not in (crate["license"] or "") or " AND " in crate["license"]:
        sys.exit(f"{crate['name']} ships no licence text, and cannot be taken under Apache-2.0")
    return [standard_texts / "Apache-2.0.txt"]


def main() -> None:
    [target] = sys.argv[1:]
    standard_texts = Path(output("rustc", "--print", "sysroot").strip(), "share/doc/rust/licenses")
    parts = {
        f"{crate['name']} {crate['version']} ({crate['license']})": notices(crate, standard_texts)
        for crate in linked_crates(target)
    }
    parts["glibc (LGPL-2.1-or-later)"] = [Path(path) for path in GLIBC_NOTICES]
    parts["libgcc (GPL-3.0-or-later WITH GCC-exception-3.1)"] = [
        standard_texts / name for name in ("GPL-3.0-or-later.txt", "GCC-exception-3.1.txt")
    ]
    users: defaultdict[str, list[str]] = defaultdict(list)
    for name, files in parts.items():
        for text in dict.fromkeys(file.read_text("utf-8", "replace").strip() for file in files):
            users[text].append(name)
    print(HEADING)
    for text, names in users.items():
        print("", "=" * 80, *names, "-" * 80, text, sep="\n")


if __name__ == "__main__":
    main()
