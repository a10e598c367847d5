#!/usr/bin/python3
"""Write the man pages and the shell completions from the program's --help.

    tools/manual.py PROGRAM FOLDER
"""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

OPTION = re.compile(
    r"  (?:(?P<letter>-\w), |    )(?P<name>--[\w-]+)(?P<value>\[=\w+\]| [\[A-Z][]A-Z:]*(?= ))?"
    r" +(?P<help>.*)"
)
PART = re.compile(r" {10}(?P<name>\S+) +(?P<help>.*)")
TAKE_PATHS = (" FILE", " DIR", " PATH")


@dataclass
class Option:
    heading: str
    letter: str
    name: str
    value: str  # "", " NAME" or "[=NAME]"
    help: str
    parts: dict[str, str]

    def spellings(self) -> list[str]:
        return [self.letter, self.name] if self.letter else [self.name]

    def words(self) -> str:
        return " ".join(re.sub("=.*", "=", part) for part in self.parts)


@dataclass
class Command:
    name: str
    usage: str
    summary: str
    options: list[Option]


def ask(program: str, *arguments: str) -> str:
    return subprocess.check_output([program, *arguments], text=True)


def read_command(program: str, name: str) -> Command:
    usage, summary, *lines = filter(None, ask(program, name, "--help").splitlines())
    options: list[Option] = []
    heading = ""
    for line in lines:
        if option := OPTION.fullmatch(line):
            letter, long, value, text = option.groups("")
            options.append(Option(heading, letter, long, value, text, {}))
        elif part := PART.fullmatch(line):
            options[-1].parts[part["name"]] = part["help"]
        elif line.endswith(":") and not line.startswith(" "):
            heading = line[:-1]
        else:
            sys.exit(f"cannot read this line of '{name} --help': {line}")
    return Command(name, usage.removeprefix("usage: "), summary.rstrip("."), options)


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def page(title: str, version: str, summary: str, usage: str, body: list[str]) -> str:
    lines = [
        f'.TH {title.upper()} 1 "" "{version}"',
        ".nh",
        ".ad l",
        ".SH NAME",
        f"{title} \\- {summary[0].lower()}{summary[1:]}",
        ".SH SYNOPSIS",
        roff(usage),
        *body,
        ".SH EXIT STATUS",
        "0 when done; 1 if diff or verify found a difference; 2 for bad usage, bad input or",
        "failure to trace. Otherwise, with a command to run, that command's status.",
        ".SH SEE ALSO",
        "" if title == "bpfgraph" else ".BR bpfgraph (1).",
        "The manual, with examples, is in share/doc/bpfgraph under the same prefix.",
    ]
    return "".join(f"{line}\n" for line in lines if line)


def command_page(command: Command, version: str) -> str:
    body = [".SH OPTIONS"]
    heading = ""
    for option in command.options:
        if option.heading != heading:
            heading = option.heading
            body.append(f".SS {roff(heading)}")
        names = roff(", ".join(option.spellings()))
        body += [".TP", f"\\fB{names}\\fI{roff(option.value)}\\fR", roff(option.help)]
        for name, text in option.parts.items():
            body += [".RS", ".TP 14", f".B {roff(name)}", roff(text), ".RE"]
    return page(f"bpfgraph-{command.name}", version, command.summary, command.usage, body)


def main_page(commands: list[Command], version: str) -> str:
    body = [
        ".SH DESCRIPTION",
        "Traces calls in the Linux kernel with BPF, and prints, records or summarises them.",
        "A live trace needs root, or CAP_BPF, CAP_PERFMON and CAP_SYSLOG; reading a file needs",
        "no privilege. Results go to standard output, and notices and losses to standard error.",
        roff("The default command is trace. --version prints the version."),
        roff("--no-NAME undoes an option. One that would have no effect is refused."),
        ".SH COMMANDS",
    ]
    for command in commands:
        body += [".TP", f".BR bpfgraph\\-{command.name} (1)", roff(command.summary + ".")]
    usage = "bpfgraph [COMMAND] [OPTION]... [-- PROGRAM...]"
    return page("bpfgraph", version, "Trace the kernel's call graph", usage, body)


def bash(commands: list[Command]) -> str:
    names = [command.name for command in commands]
    cases = ""
    for command in sorted(commands, key=lambda command: command.name == "trace"):
        words = [spelling for option in command.options for spelling in option.spellings()]
        cases += f"\t{'*' if command.name == 'trace' else command.name})\n"
        cases += f"\t\t[[ $2 == -* ]] && words='{' '.join(words)}'\n"
        for option in command.options:
            if option.parts:
                cases += f"\t\t[[ $3 == {option.name} ]] && words='{option.words()}'\n"
        cases += "\t\t;;\n"
    return f"""_bpfgraph() {{
\tlocal words= before=${{2%"${{2##*,}}"}}
\t[[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *' -- '* ]] && return
\t((COMP_CWORD == 1)) && words='{" ".join(names)}'
\tcase ${{COMP_WORDS[1]}} in
{cases}\tesac
\t((COMP_CWORD == 1)) && words+=' --version'
\tmapfile -t COMPREPLY < <(compgen -P "$before" -W "$words" -- "${{2##*,}}")
}}
complete -o default -F _bpfgraph bpfgraph
"""


def zsh_specs(option: Option) -> list[str]:
    text = re.sub(r"([\[\]:\\])", r"\\\1", option.help)
    action = "_files" if option.value in TAKE_PATHS else " "
    if option.parts:
        action = f"_sequence compadd - {option.words()}"
    if not option.value:
        return [f"*{spelling}[{text}]" for spelling in option.spellings()]
    if option.value.startswith("["):
        letter = [f"*{option.letter}[{text}]"] if option.letter else []
        return [*letter, f"*{option.name}=-[{text}]::value: "]
    value = option.value.strip().replace(":", "\\:")
    return [
        f"*{spelling}{'=' if spelling == option.name else '+'}[{text}]:{value}:{action}"
        for spelling in option.spellings()
    ]


def zsh(commands: list[Command]) -> str:
    described = " ".join(shlex.quote(f"{each.name}:{each.summary}") for each in commands)
    cases = ""
    for command in commands:
        specs = [spec for option in command.options for spec in zsh_specs(option)]
        quoted = " \\\n\t\t".join(map(shlex.quote, [*specs, "*:file:_files"]))
        cases += f"{command.name})\n\t_arguments -S {quoted}\n\t;;\n"
    return f"""#compdef bpfgraph
local name=trace
local -a described=({described})
if [[ $words[2] != -* ]]; then
\t((CURRENT == 2)) && {{ _describe command described; return }}
\tname=$words[2]
\tshift words
\t((CURRENT--))
fi
case $name in
{cases}esac
"""


def main() -> None:
    program, folder = sys.argv[1], Path(sys.argv[2])
    version = ask(program, "--version").strip()
    names = re.findall(r"^  (\w+)", ask(program, "--help").split("\nCommands")[1], re.M)
    commands = [read_command(program, name) for name in names]
    for command in commands:
        (folder / f"bpfgraph-{command.name}.1").write_text(command_page(command, version))
    (folder / "bash").write_text(bash(commands))
    (folder / "zsh").write_text(zsh(commands))
    (folder / "bpfgraph.1").write_text(main_page(commands, version))


if __name__ == "__main__":
    main()
