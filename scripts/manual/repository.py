"""A MkDocs hook that makes pages written for the repository work on the site.

The pages link by paths in the repository, some of which lead out of docs/. So README.md becomes the
front page, each source file or folder that is linked to gets a page under source/, and the links
are rewritten to match. A link to something that does not exist is left for MkDocs to report.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
README = ROOT / "README.md"
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[)#])")
LANGUAGES = {".py": "python", ".h": "cpp", ".cpp": "cpp", ".toml": "toml"}


def page_of(path: Path) -> str:
    """Where a file or folder of the repository is on the site."""
    if path == README:
        return "index.md"
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"source/{path.relative_to(ROOT).as_posix()}.md"


def markdown_of(path: Path) -> str:
    if path == README or path.is_relative_to(DOCS):
        return unescape_bars(path.read_text(encoding="utf-8"))
    heading = f"---\nsearch:\n  exclude: true\n---\n# `{path.relative_to(ROOT)}`\n\n"
    if path.is_dir():
        names = sorted(child.name for child in path.iterdir() if child.name[0] not in "._")
        return heading + "".join(f"- [`{name}`]({path.name}/{name})\n" for name in names)
    language = LANGUAGES.get(path.suffix, "text")
    return heading + f"````{language}\n{path.read_text(encoding='utf-8')}````\n"


def unescape_bars(markdown: str) -> str:
    """Inside a table's code, GitHub needs a backslash before a bar, and MkDocs would show it."""
    return re.sub(r"`[^`\n]+`", lambda code: code[0].replace(r"\|", "|"), markdown)


def relink(path: Path, linked: list[Path]) -> str:
    """The page of `path`, with its links as the site needs them. Adds their targets to `linked`."""

    def rewrite(link: re.Match[str]) -> str:
        target = (path.parent / link[0]).resolve()
        if not target.exists() or not target.is_relative_to(ROOT):
            return link[0]
        if not target.is_relative_to(DOCS):
            linked.append(target)
        return posixpath.relpath(page_of(target), posixpath.dirname(page_of(path)) or ".")

    markdown = markdown_of(path)
    return LINK.sub(rewrite, markdown) if path.is_dir() or path.suffix == ".md" else markdown


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pending = [README, *(DOCS / page.src_uri for page in files.documentation_pages())]
    done = set()
    while pending:
        path = pending.pop()
        if path in done:
            continue
        done.add(path)
        content = relink(path, pending)
        if page := files.get_file_from_path(page_of(path)):
            page.content_string = content
        else:
            files.append(File.generated(config, page_of(path), content=content))
    return files
