"""Every page's examples work. docs/extending.md gives the convention."""

import ast
import re
import shlex
import textwrap
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import wardwatch
from tests.docs.pages import PAGES, ROOT, blocks_of, can_run, commands_of, prose_of
from wardwatch.cli.app import app

each_page = pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])
PROGRAM = get_command(app)


def options_of(command):
    own = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
    return own.union({"--help"}, *map(options_of, getattr(command, "commands", {}).values()))


def unknown_names(line):
    commands, unknown = [PROGRAM], []
    own_part = re.split(r" \| (?!.*\])| && ", line)[0]
    for word in own_part.split()[1:]:
        if not (hasattr(commands[0], "commands") and re.fullmatch(r"[a-z][a-z|\\-]*", word)):
            break
        names = re.findall(r"[a-z-]+", word)
        unknown += [name for name in names if name not in commands[0].commands]
        commands = [commands[0].commands.get(name, commands[0]) for name in names]
    known = set().union(*map(options_of, commands))
    return unknown + [
        name for name in re.findall(r"(?<![\w-])--?[a-z][a-z-]*", own_part) if name not in known
    ]


def test_a_wrong_name_is_noticed():
    assert unknown_names("wardwatch incidents shew ID [--site DIR] [--colour]") == ["shew", "--colour"]


@each_page
def test_commands_and_options_exist(page):
    lines = [line for block in blocks_of(page) for line in commands_of(block)]
    lines += re.findall(r"`(wardwatch [^`]+)`", prose_of(page))
    assert {line: names for line in lines if (names := unknown_names(line))} == {}


@each_page
def test_examples_run(page, among_samples):
    names = {"__name__": "example"}
    for block in blocks_of(page):
        if block.language == "python":
            code = compile(textwrap.dedent(block.text), page.name, "exec")
            if block.runs:
                exec(code, names)
        elif block.language == "toml":
            tomllib.loads(block.text)
            if block.runs:
                Path("example.toml").write_text(block.text, encoding="utf-8")
                wardwatch.load_settings(Path("example.toml"))
        for command in filter(can_run, commands_of(block) if block.runs else ()):
            result = CliRunner().invoke(app, shlex.split(command)[1:])
            assert result.exit_code == 0, f"{command}\n{result.output}{result.exception!r}"


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose_of(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_python_page_and_the_type_stub_have_every_public_name():
    stub = ast.parse(Path(wardwatch.__file__).with_suffix(".pyi").read_text())
    declared = {line.names[0].name: line.module for line in stub.body if isinstance(line, ast.ImportFrom)}
    assert sorted(declared) == wardwatch.__all__
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    for name, module in declared.items():
        assert getattr(wardwatch, name).__module__.startswith(module)
        assert re.search(rf"\b{name}\b", page), name
