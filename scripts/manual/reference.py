"""A MkDocs hook that writes the pages of the Python reference, for mkdocstrings to fill in.

The names come from each module's __all__, so none can be left out. One with no docstring, or with a
public method or property that has none, draws a warning, which fails a strict build.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import get_plugin_logger
from mkdocs.structure.files import File, Files

SOURCE = Path(__file__).resolve().parents[2] / "python"
# Each page has what these modules of the package define. Any other goes under Utilities.
TOPICS = {
    "Models": ["_module", "_value", "_spike", "_control_flow", "_equations"],
    "Array functions": ["_functions", "_operators"],
    "Layers": ["nn"],
    "Learners": ["_learner", "_rule", "_settings", "_results", "losses"],
    "Reports": ["_report", "_gradient_check"],
    "Data and recipes": ["_data", "_dataset_reader", "_event_batch", "_augment", "_recipe"],
    "Import and export": ["_torch", "_export", "_onnx"],
    "Spikes and matrices": ["_binary", "_connectivity", "_stored", "_generated"],
    "Shapes": ["_shapes"],
    "Logic": ["logic"],
    "Utilities": ["plot", "_devices", "_gpu_array", "_errors"],
}

Member = griffe.Object | griffe.Alias
log = get_plugin_logger("reference")


def page_of(topic: str) -> str:
    return f"reference/{topic.lower().replace(' ', '-')}.md"


def place_of(member: Member) -> tuple[str, int]:
    """Its topic, and the position of its module there."""
    module = member.canonical_path.split(".")[1]
    for topic, modules in TOPICS.items():
        if module in modules:
            return topic, modules.index(module)
    return "Utilities", len(TOPICS["Utilities"])


def public_members(module: Member) -> Iterator[Member]:
    """Classes, functions and submodules, each submodule followed by its own."""
    members = [module[str(name)] for name in module.exports]
    for member in sorted(members, key=lambda member: (member.is_module, member.name.lower())):
        yield member
        if member.is_module:
            yield from public_members(member)


def parts_to_show(cls: Member, public: set[str]) -> list[str]:
    """A class's own public members, and those it inherits that no public base class shows."""
    shown_by_bases = {
        name for base in cls.mro() if base.path in public for name in base.all_members
    }
    inherited = [name for name in cls.inherited_members if name not in shown_by_bases]
    return [name for name in [*cls.members, *inherited] if not name.startswith("_")]


def takes_engine_object(cls: Member) -> bool:
    """Whether only the package itself can call the constructor."""
    return [parameter.name for parameter in cls.parameters][1:] in (["native"], ["parts"])


def require_docstring(member: Member) -> None:
    if not (member.docstring and member.docstring.value):
        log.warning(f"{member.path} is public and has no docstring; write one")


def entry(member: Member, public: set[str]) -> str:
    """The instruction that has mkdocstrings describe `member`."""
    require_docstring(member)
    options: dict[str, object] = {"heading": short_name(member), "toc_label": short_name(member)}
    if member.is_module:
        options["members"] = False
    if member.is_class:
        parts = parts_to_show(member, public)
        for part in (member.all_members[name] for name in parts):
            if part.is_function or "property" in part.labels:
                require_docstring(part)
        described = [name for name in parts if member.all_members[name].docstring]
        options["members"] = described or False
        options["inherited_members"] = described
        options["merge_init_into_class"] = not takes_engine_object(member)
    return f"::: {member.path}\n    options: {json.dumps(options)}\n"


def short_name(member: Member) -> str:
    return member.path.removeprefix("spiketrace.")


def on_config(config: MkDocsConfig) -> None:
    section = next(item["Python reference"] for item in config.nav if "Python reference" in item)
    section += [{topic: page_of(topic)} for topic in TOPICS]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    package = griffe.load("spiketrace", search_paths=[SOURCE], allow_inspection=False)
    members = sorted(public_members(package), key=place_of)
    public = {member.canonical_path for member in members}
    index = files.get_file_from_path("reference.md")
    for topic in TOPICS:
        own = [member for member in members if place_of(member)[0] == topic]
        content = "\n".join([f"# {topic}\n", *(entry(member, public) for member in own)])
        files.append(File.generated(config, page_of(topic), content=content))
        # A name that mkdocstrings did not render would make its link fail the build.
        links = ", ".join(f"[`{short_name(member)}`][{member.path}]" for member in own)
        index.content_string += f"\n## {topic}\n\n{links}\n"
    return files
