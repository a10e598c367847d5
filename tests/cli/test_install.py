"""The man pages and completions, as man, bash and zsh read them."""

import os
import re
import subprocess
import sys

import pytest

from guest import BUILD, TOOLS

PROGRAM = BUILD / "bpfgraph"


def output(*argv, **options):
    result = subprocess.run(argv, capture_output=True, text=True, check=True, **options)
    assert not result.stderr
    return result.stdout


def options_in(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M))


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    output(sys.executable, TOOLS / "manual.py", PROGRAM, folder)
    return folder


@pytest.fixture(scope="module")
def commands():
    sources = "".join(path.read_text() for path in (TOOLS.parent / "user/cmd").glob("*.c"))
    names = re.findall(r"^const struct subcommand (\w+)_command =", sources, re.M)
    assert "monitor" in names
    return {name: options_in(output(PROGRAM, name, "--help")) for name in names}


def test_man_pages_have_every_command_and_option(manual, commands):
    def man(name):
        environment = {**os.environ, "MANWIDTH": "200", "LC_ALL": "C"}
        return output("man", "--warnings", "-l", manual / f"{name}.1", env=environment)

    assert set(re.findall(r"bpfgraph-(\w+)\(1\)", man("bpfgraph"))) == set(commands)
    for name, options in commands.items():
        assert options_in(man(f"bpfgraph-{name}")) == options


def test_bash_completes_every_command_and_option(manual, commands):
    def complete(*words):
        script = """. "$0"; COMP_WORDS=(bpfgraph "$@"); COMP_CWORD=$#
            _bpfgraph bpfgraph "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"
        """
        return set(output("bash", "-c", script, manual / "bash", *words).split())

    assert complete("") == {*commands, "--version"}
    assert complete("--graph-opts", "args,con") == {"args,container"}
    for name, options in commands.items():
        assert complete(name, "--") == options


ZSH = """
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell "fpath=($1 \\$fpath); autoload compinit; compinit -uD"
zpty -w shell "LISTMAX=999; stty rows 200 eof undef kill undef"
zpty -w shell "print RE''ADY"
zpty -r shell text '*READY*'
for line in "${@:2}"; do
    zpty -w shell "$line"$'\\x04\\x15'"print DO''NE"
    zpty -r shell text '*DONE*'
    print -r -- "$text"
done
"""


def test_zsh_completes_every_option(manual, commands):
    (manual / "_bpfgraph").write_text((manual / "zsh").read_text())
    lines = [f"bpfgraph {name} --" for name in commands]
    environment = {**os.environ, "TERM": "xterm"}
    text = output("zsh", "-fc", ZSH, "zsh", manual, *lines, env=environment, timeout=60)
    for options, listing in zip(commands.values(), text.split("DONE")[:-1], strict=True):
        assert options <= set(re.findall(r"--[\w-]+", listing))
