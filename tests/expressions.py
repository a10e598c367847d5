"""Random conditions, each with a model in Python that follows C's rules for integers."""

import operator
from fnmatch import fnmatchcase

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def as_type(value, kind):
    bits = int(kind[1:])
    value %= 1 << bits
    return value - (1 << bits) if kind[0] == "s" and value >> (bits - 1) else value


def common(*kinds):
    bits = max(32, *(int(kind[1:]) for kind in kinds))
    return f"{'u' if f'u{bits}' in kinds else 's'}{bits}"


def literal(random):
    value = random.choice((0, 1, 3, 7, 9, 12, 20, -1, -9, 1000, 30000, 0x1F))
    return random.choice((str, hex))(value), "s32", lambda call: value


def number(random, names, depth):
    """Its text, its type and its model."""
    choice = random.random()
    if not depth or choice < 0.5:
        name = random.choice(list(names))
        return name, names[name], lambda call: call[name]
    text, kind, model = number(random, names, depth - 1)
    if choice < 0.65:
        to = random.choice(("u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"))
        return f"({to})({text})", to, lambda call: as_type(model(call), to)
    if choice < 0.75:
        shift = random.choice((1, 2, 5))
        return f"({text} >> {shift})", common(kind), lambda call: model(call) >> shift
    other_text, other_kind, other = literal(random) if choice < 0.9 else number(random, names, 0)
    sign, combine = random.choice((("&", operator.and_), ("|", operator.or_)))
    both = common(kind, other_kind)
    return (
        f"({text} {sign} {other_text})",
        both,
        lambda call: as_type(combine(model(call), other(call)), both),
    )


def matching(random, texts):
    name = random.choice(list(texts))
    word = random.choice(texts[name])
    if random.random() < 0.3:
        sign = random.choice(("==", "!="))
        return f'{name} {sign} "{word}"', lambda call: COMPARISONS[sign](call[name], word)
    glob = "".join(
        random.choice((letter, letter, "?", "*", f"[{letter}x-z]", "[!q]")) for letter in word
    )
    return f'{name} ~ "{glob}"', lambda call: fnmatchcase(call[name], glob)


def condition(random, numbers, texts, depth):
    """`numbers` gives each name's type, and `texts` some values of each. Returns text and model."""
    choice = random.random()
    if depth and choice < 0.55:
        (a, first), (b, second) = (condition(random, numbers, texts, depth - 1) for _ in "ab")
        sign, combine = random.choice((("&&", all), ("||", any)))
        return f"({a} {sign} {b})", lambda call: combine((first(call), second(call)))
    if depth and choice < 0.65:
        text, model = condition(random, numbers, texts, depth - 1)
        return f"!({text})", lambda call: not model(call)
    if random.random() < 0.3:
        return matching(random, texts)
    a, a_kind, left = number(random, numbers, 2)
    b, b_kind, right = literal(random) if random.random() < 0.8 else number(random, numbers, 1)
    sign, both = random.choice(list(COMPARISONS)), common(a_kind, b_kind)
    return f"{a} {sign} {b}", lambda call: COMPARISONS[sign](
        as_type(left(call), both), as_type(right(call), both)
    )
