"""The A64 decoder against llvm-objdump, on a megabyte of a real kernel."""

import re
import subprocess

import pytest

from guest import BUILD, kernel_folder

NEXT, CALL, JUMP, BRANCH, END = range(5)
FLOWS = {"bl": CALL, "blr": CALL, "b": JUMP, "br": JUMP, "ret": END, "eret": END, "brk": END}
STORES = r"(st[rpu]|stn|stt|stl[ru]|stadd|stclr|stset|steor|prf)"
COMPARES = r"(cmp|cmn|ccmp|ccmn|tst|cbn?z|tbn?z|br|blr|ret|msr|dc|ic|tlbi|at|sys)$"


@pytest.fixture(scope="module")
def decoded():
    """Each instruction's mnemonic and operands as LLVM has them, and our fields."""
    path = next((kernel_folder("7.3-arm64") / "debug/lib/modules").glob("*/vmlinux"))
    table = subprocess.check_output(["llvm-nm", path], text=True)
    start = int(re.search(r"(?m)^(\w+) T vfs_read$", table)[1], 16)
    text = subprocess.check_output(
        ["llvm-objdump", "-d", "--mattr=+v8.5a", f"--start-address={start}"]
        + [f"--stop-address={start + (1 << 20)}", path],
        text=True,
    )
    rows = re.findall(r"(?m)^(\w{16}): ((?:\w\w ){4})\s+([a-z][\w.]*)\t?([^/<\n]*)", text)
    words = "".join(f"{row[0]} {bytes.fromhex(row[1])[::-1].hex()}\n" for row in rows)
    ours = subprocess.check_output(BUILD / "tests/decode-arm64", input=words, text=True)
    assert len(rows) > 200_000
    return [
        (row[2], row[3].strip(), *(int(field, 16) for field in line.split()))
        for row, line in zip(rows, ours.splitlines(), strict=True)
    ]


def arguments(operands):
    return sum({1 << int(number) for number in re.findall(r"\b[wx]([0-7])\b", operands)})


def signed(number):
    return (number + (1 << 31)) % (1 << 32) - (1 << 31)


def test_flow_and_targets(decoded):
    for name, operands, flow, target, *_ in decoded:
        conditional = re.match(r"b\.|cbn?z|tbn?z", name)
        assert flow == (BRANCH if conditional else FLOWS.get(name, NEXT)), (name, operands)
        direct = conditional or name in ("b", "bl")
        assert target == (int(operands.split()[-1], 16) if direct else 0), (name, operands)


def test_reads_and_writes_of_argument_registers(decoded):
    for name, operands, _, _, reads, writes, *_ in decoded:
        first, _, rest = operands.partition(",")
        if re.match(STORES, name) or re.match(COMPARES, name):
            first, rest = "", operands
        elif re.match(r"ldp|ldnp|lda?xp", name):
            first, _, rest = operands.partition("[")
        elif re.match(r"ld(add|clr|set|eor)|swp", name):
            source, first, address = operands.split(",", 2)
            rest = source + "," + address
        elif name.startswith("cas"):
            rest = operands
        assert (reads & 0xFF, arguments(first) & ~writes) == (arguments(rest), 0), (name, operands)


def test_stack_growth_and_negative_constants(decoded):
    for name, operands, *_, growth, constant in decoded:
        moves = re.search(r"\[sp, #(-?\d+)\]!|\[sp\], #(-?\d+)|^sp, sp, #(\d+)$", operands)
        if moves:
            amount = int(moves[1] or moves[2] or moves[3])
            assert signed(growth) == (amount if name == "sub" else -amount), (name, operands)
        small = re.fullmatch(r"[wx]\d+, #(-\d{1,3})", operands)
        if name == "mov" and small:
            assert signed(constant) == int(small[1]), operands
