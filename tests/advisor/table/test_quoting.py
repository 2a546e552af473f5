import pandas as pd
import pytest

from surrevo.errors import InputError

SPECTRUM = [f"{400 + k} 0.12345" for k in range(400)]
NOTES = {
    "40 lines": "\n".join(SPECTRUM[:40]),
    "longer than the sample": "\n".join(SPECTRUM),
    "one line": " ".join(SPECTRUM),
    "other separators": "\n".join(["400;0.12345\t7|8,9"] * 40),
    "escaped quotes": "\n".join(['a 3" disc,"x",', *SPECTRUM[:40], '"end"']),
}


@pytest.mark.parametrize("note", NOTES.values(), ids=NOTES)
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("note_rows", [[0], [5], range(6)], ids=["first", "last", "all"])
def test_quoted_text_does_not_affect_separator(read_text, note, separator, note_rows):
    notes = [note if row in note_rows else "ok" for row in range(6)]
    frame = pd.DataFrame({"a": range(6), "notes": notes, "y": 2.5, "comments": notes})
    table = read_text(frame.to_csv(index=False, sep=separator, quoting=2))
    assert table.notation.separator == separator
    assert table.frame[["a", "y"]].to_numpy().tolist() == [[row, 2.5] for row in range(6)]
    assert table.raw["notes"].tolist() == notes


def test_unclosed_quote_is_reported_with_its_row(read_text):
    with pytest.raises(InputError, match="row 3 has a stray or unclosed quote"):
        read_text('a;b;note\n1;2;x\n3;4;"open\n5;6;y\n7;8;"z"\n')
