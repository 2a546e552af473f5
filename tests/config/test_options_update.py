import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from surrevo.config.options import FILE_KEYS
from surrevo.config.options_file import format_options, get_keyword_comment, parse_options
from surrevo.config.options_update import update_options_text
from surrevo.errors import InputError

DIRECTORY = Path("/campaign").absolute()
RULES_COMMENT = get_keyword_comment("rules")
REMOVED = object()
DOCUMENT = """\
# Header

# The goal
maximize = 'y'   # from the customer
count=0x10
history = "./old.csv"
steps = { a = 1, b = 0.50 }  # of the pump
fixed.c = 3  # stock

[bounds]  # safe
# Celsius
a = [0, 1e2]  # boils
"b" = [0, 1]

[[leave_out]]
row = 3  # spilled

# Trailer
"""


def parse_text(text):
    return parse_options(text.encode(), DIRECTORY / "setup.toml", FILE_KEYS)


def apply_changes(text, **changes):
    options = {k: v for k, v in (parse_text(text) | changes).items() if v is not REMOVED}
    return update_options_text(text, options, DIRECTORY)


@pytest.mark.parametrize("text", ["", DOCUMENT, DOCUMENT.replace("\n", "\r\n"), DOCUMENT.strip()])
def test_unchanged_options_return_the_text(text):
    assert apply_changes(text) == text


def test_scalar_stands_for_a_list_of_one_item_only_in_a_list_option():
    assert apply_changes(DOCUMENT, maximize=["y"]) == DOCUMENT
    assert apply_changes('cost = "y"\n', cost=["y"]) == 'cost = ["y"]\n'


def test_empty_text_gives_the_formatted_options():
    options = {"bounds": {"a": (0, None)}, "inputs": ["a"], "candidates": DIRECTORY / "c.csv"}
    options |= {"assumed_limits": {}, "seed": 1}
    assert update_options_text("", options, DIRECTORY) == format_options(options, DIRECTORY, {})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("changes", "old_text", "new_text"),
    [
        ({"maximize": ["y", "z"]}, "'y'", '["y", "z"]'),
        ({"count": 16.0}, "0x10", "16.0"),
        ({"steps": {"b": 0.5, "c": 2}}, "a = 1, b = 0.50", "b = 0.50, c = 2"),
        ({"fixed": {"c": 4, "d e": 1}}, "3  # stock\n", '4  # stock\nfixed."d e" = 1\n'),
        ({"bounds": {"a": [5, 100.0], "b": [0, 1]}}, "[0, 1e2]", "[5, 1e2]"),
        (
            {"bounds": {"b": [0, 1], "a": [0, 100.0]}},
            '# Celsius\na = [0, 1e2]  # boils\n"b" = [0, 1]\n',
            '"b" = [0, 1]\n# Celsius\na = [0, 1e2]  # boils\n',
        ),
        (
            {"leave_out": [{"row": 3, "column": "y"}, {"row": 4}]},
            "# spilled\n",
            '# spilled\ncolumn = "y"\n\n[[leave_out]]\nrow = 4\n',
        ),
        ({"rules": ["a < b"]}, "# stock\n", f'# stock\n\n{RULES_COMMENT}\nrules = ["a < b"]\n'),
        ({"target": {"z": 2}}, "# spilled\n", "# spilled\n\n[target]\nz = 2\n"),
        ({"maximize": REMOVED}, "maximize = 'y'   # from", "# from"),
        ({"leave_out": REMOVED}, "[[leave_out]]\nrow = 3  # spilled", "# spilled"),
    ],
)
def test_change_affects_only_its_own_text(changes, old_text, new_text, newline):
    expected = DOCUMENT.replace(old_text, new_text).replace("\n", newline)
    assert apply_changes(DOCUMENT.replace("\n", newline), **changes) == expected


def test_list_items_keep_their_comments_and_a_new_item_inherits_none():
    text = "trust = [  # checked\n  # Monday\n  1,  # one\n  2,  # two\n  3,  # three\n]\n"
    assert apply_changes(text, trust=[3, 1, 7]) == (
        "trust = [  # checked\n  3,  # three\n  # two\n  # Monday\n  1,  # one\n  7,\n]\n"
    )


def test_range_end_keeps_its_comment_when_it_changes():
    text = "[bounds]\na = [\n  0,  # freezes\n  9,  # boils\n]\n"
    assert apply_changes(text, bounds={"a": [9, 20]}) == text.replace("9", "20").replace(" 0", " 9")


def test_keyword_comment_is_removed_with_its_option():
    text = f'seed = 1\n\n{RULES_COMMENT}\nrules = ["a # b"]\n\ncount = 2\n'
    assert apply_changes(text, rules=REMOVED) == "seed = 1\n\ncount = 2\n"
    annotated = text.replace("rules =", "# Mine\nrules =")
    assert apply_changes(annotated, rules=REMOVED) == "seed = 1\n\n# Mine\n\ncount = 2\n"


def test_new_key_goes_above_the_first_table_and_its_comment():
    text = "# Header\n\n# Limits\n[bounds]\na = [0, 1]"
    assert apply_changes(text, seed=1) == "# Header\n\nseed = 1\n\n# Limits\n[bounds]\na = [0, 1]\n"


def test_surviving_path_keeps_its_text_and_a_new_one_is_relative():
    text = "history = [\n  './a.csv',  # 2025\n]\n"
    history = [DIRECTORY / "a.csv", DIRECTORY / "b.csv"]
    assert apply_changes(text, history=history) == text.replace("]", '  "b.csv",\n]')


def test_invalid_path_can_be_replaced():
    options = {"candidates": DIRECTORY / "c.csv"}
    assert update_options_text("candidates = 3\n", options, DIRECTORY) == 'candidates = "c.csv"\n'


def test_dataframe_is_rejected():
    with pytest.raises(InputError, match="cannot hold a model or a DataFrame"):
        apply_changes(DOCUMENT, candidates=pd.DataFrame({"a": [1]}))


KEYWORDS = st.sampled_from(["bounds", "levels", "leave_out", "derived", "seed"])
KEYS = st.sampled_from(["a", "b", "c.d", "#]= '"])
SCALARS = st.sampled_from([0, 1, 1.0, True, "", "a", "# ,]", "\"'\\\n"])
VALUES = st.recursive(
    SCALARS,
    lambda values: (
        st.lists(values, max_size=3)
        | st.dictionaries(KEYS, values, max_size=3)
        | st.lists(st.dictionaries(KEYS, values, max_size=2), min_size=1, max_size=3)
    ),
    max_leaves=8,
)
OPTION_SETS = st.dictionaries(KEYWORDS, VALUES, min_size=1, max_size=4)


def format_randomly(options, random):
    """Return `options` as TOML in a random layout, with uniquely numbered comments."""
    numbers = iter(range(10_000))

    def end_line():
        return random.choice(["\n", "\n\n", " # <{}>\n", "\n  # <{}> '\n"]).format(next(numbers))

    def format_key(key):
        return random.choice([".", " . "]).join(tomlkit.key(part).as_string() for part in key)

    def format_pairs(table, prefix=()):
        for name, value in table.items():
            if isinstance(value, dict) and value and random.random() < 0.4:
                yield from format_pairs(value, (*prefix, name))
            else:
                yield f"{format_key((*prefix, name))} = {format_value(value)}"

    def format_gap():
        return end_line() if random.random() < 0.3 else random.choice(["", " "])

    def format_value(value):
        if not isinstance(value, list | dict):
            is_multiline = isinstance(value, str) and random.random() < 0.3
            return (
                tomlkit.string(value, multiline=True) if is_multiline else tomlkit.item(value)
            ).as_string()
        is_list = isinstance(value, list)
        items = map(format_value, value) if is_list else format_pairs(value)
        text = ",".join(format_gap() + item + format_gap() for item in items)
        text += random.choice(["", ","] if value else [""]) + format_gap()
        return f"[{text}]" if is_list else f"{{{text}}}"

    def format_table(table, key, header):
        pairs, sections = dict(table), ""
        for name, value in reversed(table.items()):
            child = (*key, name)
            if random.random() < 0.2:
                break
            if isinstance(value, dict):
                sections = format_table(value, child, f"[{format_key(child)}]") + sections
            elif isinstance(value, list) and {*map(type, value)} == {dict}:
                items = [format_table(item, child, f"[[{format_key(child)}]]") for item in value]
                sections = "".join(items) + sections
            elif key:
                break
            else:
                continue
            del pairs[name]
        if sections and not pairs and not header.startswith("[[") and random.random() < 0.5:
            return sections
        return "".join(line + end_line() for line in [header, *format_pairs(pairs)]) + sections

    return format_table(options, (), "")


def mutate_value(value, data):
    """Return `value` with some of its parts replaced, removed, added or reordered."""
    action = data.draw(st.sampled_from(["edit", "edit", "edit", "keep", "replace"]))
    if action == "replace":
        return data.draw(VALUES)
    if action == "keep" or not isinstance(value, list | dict):
        return value
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    pairs = [(key, mutate_value(item, data)) for key, item in pairs]
    pairs += data.draw(st.lists(st.tuples(KEYS, VALUES), max_size=1))
    pairs = data.draw(st.permutations(pairs))[data.draw(st.integers(0, 1)) :]
    return dict(pairs) if isinstance(value, dict) else [item for _, item in pairs]


@settings(max_examples=200)
@given(OPTION_SETS, st.data(), st.randoms(use_true_random=True), st.sampled_from(["\n", "\r\n"]))
def test_update_gives_the_options_and_keeps_every_comment(old_options, data, random, newline):
    text = format_randomly(old_options, random).replace("\n", newline)
    options = {k: mutate_value(v, data) for k, v in old_options.items() if random.random() < 0.9}
    options = data.draw(st.dictionaries(KEYWORDS, VALUES, max_size=2)) | options
    if not isinstance(old_options.get("leave_out", []), list | dict):
        options.pop("leave_out", None)  # A scalar may stand for a list.

    updated = update_options_text(text, options, DIRECTORY)

    expected = tomllib.loads(format_options(options, DIRECTORY, {}))
    # `repr` distinguishes key order, and 1 from 1.0 and True.
    assert repr(sorted(parse_text(updated).items())) == repr(sorted(expected.items()))
    assert sorted(re.findall(r"# <\d+>", updated)) == sorted(re.findall(r"# <\d+>", text))
    assert set(re.findall(r"\r?\n", updated)) <= {newline}
    assert update_options_text(updated, options, DIRECTORY) == updated
