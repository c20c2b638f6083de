import inspect
import re
from pathlib import Path

import pytest

import spiketrace as st

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys, request):
    if re.search(r"^import torch$", page.read_text(), re.MULTILINE):
        request.getfixturevalue("torch")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in re.findall(r"```(python|text)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(block, names)
        else:
            assert block in capsys.readouterr().out


def test_the_cpp_guide_quotes_the_example_that_is_built_and_run():
    def unindented(text):
        return re.sub(r"^ +", "", text, flags=re.MULTILINE)

    sources = {"cpp": "example.cpp", "cmake": "CMakeLists.txt"}
    guide = (ROOT / "docs/cpp.md").read_text()
    blocks = re.findall(r"```(cpp|cmake)\n(.*?)```", guide, re.DOTALL)
    assert {language for language, _ in blocks} == set(sources)
    for language, block in blocks:
        source = (ROOT / "examples/cpp" / sources[language]).read_text()
        assert unindented(block) in unindented(source)


def test_everything_public_has_a_docstring():
    for module in (st, st.nn, st.logic, st.losses, st.plot):
        for thing in (getattr(module, name) for name in module.__all__):
            members = vars(thing).items() if inspect.isclass(thing) else []
            for part in [thing, *(m for k, m in members if k[0] != "_" and inspect.isfunction(m))]:
                assert part.__doc__, part
