#!/usr/bin/env python3
"""Prints LICENSE-LIBRARIES: each crate that is linked into pim, and the licence files that it ships."""

import json
import re
import subprocess
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
NOTICE = re.compile(r"(un)?licen[cs]e|copying|notice|copyright", re.IGNORECASE)
# Code that is not linked, an index of files that are taken anyway, and a choice of licence that pim does not make.
LEFT_OUT = {"tests", "examples", "benches", "contrib", "images", "winhttp", "THIRD_PARTY_NOTICES.md", "LICENSE-GPLv2"}
RULE = "=" * 120

Package = dict[str, Any]


def cargo(*arguments: str) -> str:
    return subprocess.run(
        ["cargo", *arguments, "--locked"], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def linked_packages() -> list[Package]:
    targets = [f"--target={target}" for target in tomllib.loads((ROOT / ".deny.toml").read_text())["graph"]["targets"]]
    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", *targets)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [
        package for package in packages if package["source"] and (package["name"], f"v{package['version']}") in linked
    ]


def notice_files(package: Package) -> list[Path]:
    """Also those of code that the crate vendors. Where a crate offers MIT or Apache, pim takes MIT."""
    folder = Path(package["manifest_path"]).parent
    found = [
        path.relative_to(folder)
        for path in sorted(folder.rglob("*"))
        if path.is_file() and path.suffix != ".rs" and (NOTICE.search(path.name) or NOTICE.match(path.parent.name))
    ]
    takes_mit = "AND" not in package["license"] and any("MIT" in path.name.upper() for path in found)
    return [
        folder / path
        for path in found
        if LEFT_OUT.isdisjoint(path.parts)
        and not (takes_mit and len(path.parts) == 1 and "APACHE" in path.name.upper())
    ]


def main() -> None:
    print("The libraries that are linked into pim, and their notices. .ci/notices.py writes this file.")
    print(
        "Where a library ships no licence file, its authors are named and the standard text of its licence applies.\n"
    )
    texts: dict[str, str] = {}
    owners: dict[str, list[str]] = defaultdict(list)
    for package in linked_packages():
        files = notice_files(package)
        authors = [author.split(" <")[0] for author in package["authors"]] or ["its contributors"]
        credit = "" if files else f", by {', '.join(authors)}"
        line = f"{package['name']} {package['version']}: {package['license']}{credit}. {package['repository'] or ''}"
        print(line.strip())
        for file in files:
            text = file.read_text(errors="replace")
            words = " ".join(text.split())
            texts.setdefault(words, text)
            owners[words].append(package["name"])
    for words, text in texts.items():
        print(f"\n{RULE}\n{', '.join(dict.fromkeys(owners[words]))}\n{RULE}\n{text.rstrip()}")


if __name__ == "__main__":
    main()
