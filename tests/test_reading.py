import csv
import gzip
import io
import json
import re
import sys
import unicodedata
import zipfile

import openpyxl
import pandas as pd
import pytest
from conftest import DATA, TEST, column, needs_data
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import nea_disco
from nea_disco import NeaDiscoError
from nea_disco.io import limits
from nea_disco.io.essays import Layout, read_essays
from nea_disco.text.cleaning import clean

HEADER = ["essay_id", "text", "mark"]
ROWS = [
    ["007", 'Caf\u00e9s are "fine"; so, we go.\n\nIt\'s late.', "3.5"],
    ["1E5", "NA", "2"],
    ["b 2", '"Why not? I ask,\tand\n\nNobody answers.', "4"],
    ["10", "null", "1"],
]
IDS, TEXTS = [row[0] for row in ROWS], [clean(row[1]) for row in ROWS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)
INDEXED = FRAME.set_index("essay_id").rename_axis(None)


def delimited(rows=(HEADER, *ROWS), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return written(book.save)


def zipped(files):
    def write(stream):
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    return written(write)


def open_document(kind, body, styles=""):
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "text", "table", "style", "fo", "draw"))
    content = f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    mimetype = f"application/vnd.oasis.opendocument.{kind}"
    return zipped({"mimetype": mimetype, "content.xml": content, "META-INF/manifest.xml": "<manifest/>"})


def open_sheet(rows):
    def cell(text):
        lines = "".join(f"<text:p>{line}</text:p>" for line in text.split("\n"))
        return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return open_document("spreadsheet", f'<table:table table:name="Essays">{body}</table:table>')


def saved(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


DRAWN = [["Essays, autumn term"], [], ["", " Mark", "", "TEXT ", "Essay ID"], []]
DRAWN += [cells for name, text, mark in ROWS for cells in (["", mark, "", text, name], [""] * 5)]
FORMS = {
    "plain.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "declared.csv": "sep=;\r\n" + delimited(delimiter=";"),
    "quoted.tsv": delimited(delimiter="\t"),
    "all-quoted.tsv": delimited(delimiter="\t", quoting=csv.QUOTE_ALL),
    "mac.csv": delimited().replace("\r\n", "\r").replace("\n", "\r"),
    "marked.csv": delimited(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "excel.txt": delimited(delimiter="\t").encode("utf-16"),
    "unmarked-be.csv": delimited().encode("utf-16-be"),
    "windows.csv": delimited().replace("'", "\u2019").encode("cp1252"),
    "mac-roman.csv": delimited().replace("'", "\u2019").encode("mac_roman"),
    "garbled.csv": delimited().replace("'", "\u2019").encode().decode("cp1252").encode().decode("cp1252"),
    "two-encodings.csv": delimited().encode().replace(b"'", b"\x92"),
    "stray-byte.csv": delimited().encode().replace(b"we go", b"we\xa0go"),
    "totals.csv": delimited([HEADER, *ROWS, ["Total", "", "10.5"]]),
    "ragged.csv": delimited([[*HEADER, "note"], [*ROWS[0], "x"], *ROWS[1:]]),
    "qualtrics.xlsx": workbook(s=[["ResponseId", "text", "mark"], ["Response ID", "Write it.", "Score"], *ROWS]),
    "plain.ods": open_sheet([HEADER, *ROWS]),
    "table.xls": FRAME.to_html(index=False).replace("\\n\\n", "<p>").replace("\\t", " "),
    "decomposed.csv": unicodedata.normalize("NFD", delimited().replace("we go", "we\u00a0go")),
    "stray-nul.csv": delimited().replace("we go", "we\0go"),
    "drawn.csv": delimited(DRAWN, delimiter=";"),
    "joined.csv": delimited([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "packed.zip": zipped({"essays.csv": delimited(), "__MACOSX/._essays.csv": "x"}),
    "plain.xlsx": workbook(notes=[["Marked in May"]], essays=[HEADER, *ROWS]),
    "drawn.xlsx": workbook(essays=DRAWN),
    "workbook-named.csv": workbook(essays=[HEADER, *ROWS]),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"term": "autumn", "essays": RECORDS}),
    "columns.json": FRAME.to_json(),
    "split.json": FRAME.to_json(orient="split"),
    "by-id.json": FRAME.set_index("essay_id").to_json(orient="index"),
    **{f"index-{how}.json": INDEXED.to_json(orient=how) for how in ("columns", "split", "table")},
    "index.parquet": written(INDEXED.to_parquet),
    "named-index.parquet": written(INDEXED.rename_axis("student").to_parquet),
    "paragraphs.json": json.dumps(
        [{**one, "text": one["text"].split("\n\n") if " " in one["text"] else one["text"]} for one in RECORDS]
    ),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lines.json.gz": gzip.compress("\n".join(map(json.dumps, RECORDS)).encode("utf-16")),
    "plain.parquet": written(FRAME.to_parquet),
    "packed.parquet.gz": gzip.compress(written(FRAME.set_index("essay_id").to_parquet)),
}


def assert_as_the_clean_file(essays):
    assert (essays.ids, essays.texts, essays.column("mark", "")) == (IDS, TEXTS, [row[2] for row in ROWS])


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_table_gives_the_same_essays(tmp_path, name):
    assert_as_the_clean_file(read_essays(saved(tmp_path, name, FORMS[name])))


@pytest.mark.parametrize("name", ["semicolons.csv", "packed.csv.gz", "plain.xlsx", "lines.jsonl", "plain.parquet"])
def test_standard_input_can_be_read_twice(monkeypatch, name):
    content = FORMS[name]
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode() if isinstance(content, str) else content))
    )
    for _ in range(2):
        assert_as_the_clean_file(read_essays("-"))


def test_dataframes_in_and_out(tmp_path):
    assert_as_the_clean_file(read_essays(FRAME.set_index("essay_id")))
    assert read_essays(pd.DataFrame({"id": [1.0, None], "text": [None, "Hi."]})).ids == ["1", ""]
    path = saved(tmp_path, "a.csv", "Who,Work,text,Topic\n007,It\u2019s so.,x,Why?\n")
    frame = nea_disco.read_essays(path, text_column="work", id_column="who", prompt_column="topic")
    assert frame.to_dict("records") == [{"essay_id": "007", "text": "It's so.", "prompt": "Why?", "text_input": "x"}]


def test_an_index_gives_the_ids_unless_it_only_counts_the_rows(tmp_path):
    frame = pd.DataFrame({"text": ["One.", "Two."]})
    for index, ids in ((pd.RangeIndex(101, 103, name="essay_id"), ["101", "102"]), (pd.RangeIndex(2), ["1", "2"])):
        assert read_essays(saved(tmp_path, "a.parquet", written(frame.set_axis(index).to_parquet))).ids == ids
        assert read_essays(saved(tmp_path, "a.json", frame.set_axis(index).to_json())).ids == ids
    assert read_essays(INDEXED).ids == IDS


@pytest.mark.parametrize(
    ("tiers", "header"),
    [
        ([["id", "text", "mark", ""], ["", "", "Ann", "Bo"]], ["mark Ann", "mark Bo"]),
        ([["id", "text", "Scores", ""], ["", "", "mark", "style"]], ["mark", "Scores style"]),
        ([["", "", "Rater 1", "Rater 2"], ["id", "text", "mark", "mark"]], ["Rater 1 mark", "Rater 2 mark"]),
        ([["", "", "Autumn term", ""], ["id", "text", "mark", "style"]], ["mark", "style"]),
    ],
)
def test_a_header_of_two_rows(tmp_path, tiers, header):
    rows = [*tiers, ["a", "Hi.", "1", "2"]]
    for name, content in (("a.csv", delimited(rows)), ("a.xlsx", workbook(essays=rows))):
        essays = read_essays(saved(tmp_path, name, content), Layout(wanted=["mark"]))
        assert (essays.table.header, essays.ids) == (["id", "text", *header], ["a"])


def test_the_user_hears_of_short_rows_repeated_ids_and_a_second_column_of_prose(tmp_path, caplog):
    first, second = column(TEST, "text")[:2]
    rows = [["id", "Response", "Draft", "note"], ["a", first + second, first, "x"], ["a", second + first, second]]
    assert read_essays(saved(tmp_path, "a.csv", delimited(rows))).texts[0].startswith(first)
    assert "row 3: 1 rows lack their last cells" in caplog.text
    assert 'row 3 (id "a"): the id is repeated' in caplog.text
    assert 'taken from column "Response", and not from "Draft"' in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text", ["a\u2019b", "5\u20ac \u2013 \u00bd", "the best\u2013and worst\u2122", "\u00bfQu\u00e9? S\u00ed"]
)
def test_a_few_marks_do_not_mislead_the_detection(tmp_path, encoding, text):
    rows = [["id", "text"], [text, column(TEST, "text")[0]]]
    assert read_essays(saved(tmp_path, "a.csv", delimited(rows).encode(encoding))).ids == [text]


def test_typed_ids_stay_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "text"], [7, "One._x000D_\nTwo."], [12.0, "Hi."], [2**53 - 1, "#NAME?"]):
        book.active.append(["", *row])
    book.active.insert_rows(1, 2)
    book.active["B4"].number_format = "000"
    essays = read_essays(saved(tmp_path, "a.xlsx", written(book.save)))
    assert (essays.ids, essays.texts[0]) == (["007", "12", str(2**53 - 1)], "One.\n\nTwo.")
    assert (essays.table.numbers, essays.text_column, "#NAME?" in essays.faults[2]) == ([4, 5, 6], 2, True)
    assert read_essays(saved(tmp_path, "a.json", '[{"id": 1E5, "text": "Hi."}]')).ids == ["1E5"]


def test_stray_quotes_in_a_file_without_quoting_join_no_rows(tmp_path):
    texts = ['"It opens here', 'and it closes here"', '"Hi" he said', '"All of it"']
    content = "id\ttext\tmark\r\n" + "".join(f"{number}\t{text}\t1\r\n" for number, text in enumerate(texts))
    assert read_essays(saved(tmp_path, "a.tsv", content)).texts == texts


def test_a_late_windows_byte_decides_the_encoding(tmp_path):
    essays = read_essays(saved(tmp_path, "a.csv", b"text\n" + (b"word " * 50_000 + b"\n") * 5 + b"caf\xe9\n"))
    assert (essays.ids[-1], len(essays.texts[0].split()), essays.texts[-1]) == ("6", 50_000, "caf\u00e9")


@pytest.mark.parametrize("content", ["text\nOne, two.\n\nThree.\n\n", 'text\n"One, two."\n""\nThree.\n'])
def test_a_gap_in_the_only_column_is_an_empty_essay(tmp_path, content):
    assert read_essays(saved(tmp_path, "a.csv", content)).texts == ["One, two.", "", "Three."]


@pytest.mark.parametrize(
    ("header", "rows", "ids", "prompt"),
    [
        ("text_id_kaggle,full_text,prompt,Overall", ["A,Hi there.,Why?,3", "B,Bye.,Why?,2"], "AB", "Why?"),
        (
            "essay_id,essay_id_comp,full_text,discourse_id,discourse_text,prompt_name,assignment",
            ["1E+11,A,Hi there.,1,Hi,Cars,Why?", "1E+11,A,Hi there.,2,there,Cars,Why?", "1E+11,B,Bye.,3,Bye,Cars,Why?"],
            "AB",
            "Why?",
        ),
        (
            "Essay Number,Prompt,essay",
            ["BGSU1001,Why?,Hi <R>there.", "BGSU1002,Why?,Bye.<*>"],
            ["BGSU1001", "BGSU1002"],
            "Why?",
        ),
        ("essay,text", ["1,Hi there.", "2,Bye."], "12", ""),
    ],
)
def test_the_layouts_of_known_corpora(tmp_path, header, rows, ids, prompt):
    essays = read_essays(saved(tmp_path, "a.csv", "\n".join([header, *rows])))
    assert (essays.ids, essays.texts, essays.prompts()) == (list(ids), ["Hi there.", "Bye."], [prompt] * 2)


@pytest.mark.parametrize(
    "prompts",
    [
        "id;prompt\nb.txt;Two?\na;One?\n",
        "prompt_id,text\n1,One?\n2,Two?\n",
        "Topic,prompt\nCars,Two?\nVenus,One?\n",
        "prompt_name,text\nB,Two?\nA,One?\n",
        "id,year,topic,assignment\n1,8,Venus,One?\n2,8,Cars,Two?\n",
    ],
)
def test_prompts_join_on_any_column_that_both_tables_share(tmp_path, prompts):
    path = saved(tmp_path, "a.csv", "id,essay_set,year,topic,prompt_name,text\na,1,8,Venus,A,Hi.\nb,2,8,Cars,B,Bye.\n")
    assert read_essays(path, Layout(prompts=saved(tmp_path, "p.csv", prompts))).prompts("It") == ["One?", "Two?"]


def test_prompts_that_share_no_column_are_refused(tmp_path):
    layout = Layout(prompts=saved(tmp_path, "p.csv", "task,prompt\n1,One?\n"))
    with pytest.raises(NeaDiscoError, match=r'p\.csv: it shares no column with the essays\. Its own are "task"'):
        read_essays(saved(tmp_path, "a.csv", "id,text\na,Hi.\n"), layout).prompts()


def test_a_guessed_encoding_is_named_once_and_can_be_given(tmp_path, caplog):
    essay = column(TEST, "text")[0] + " Ask Ma\u0142gorzata."
    for name in "abc":
        saved(tmp_path, f"class/{name}.txt", essay.encode("cp1250"))
    saved(tmp_path, "class/d.txt", essay)
    assert read_essays(tmp_path / "class").texts[3] == clean(essay)
    assert len(re.findall(r"a\.txt and 2 more: read as \S+\. If accents", caplog.text)) == len(caplog.records) == 1
    assert read_essays(tmp_path / "class/a.txt", Layout(encoding="windows-1250")).texts == [clean(essay)]
    assert len(caplog.records) == 1
    for wrong, message in (("latin-99", "not the name of an"), ("zip", "not the name of an"), ("utf-8", "not utf-8")):
        with pytest.raises(NeaDiscoError, match=message):
            read_essays(tmp_path / "class/a.txt", Layout(encoding=wrong))


def test_damaged_ids_and_cut_cells_get_a_warning(tmp_path, caplog):
    read_essays(saved(tmp_path, "a.csv", f"id,text\n1.99E+11,Hi.\n1E5,{'a' * 32767}\n"))
    assert 'row 2 (id "1.99E+11"): a spreadsheet seems to have taken the id' in caplog.text
    assert 'row 3 (id "1E5"): the essay fills an Excel cell' in caplog.text


ENTITIES = '<!DOCTYPE d [<!ENTITY a "aa">]><document><t>&a;</t></document>'
BAD_FILES = [
    ("a.csv", b"", "no essays found"),
    ("a.csv", b"text\n", "no essays found"),
    ("a.csv", b"name,work\n1,Hi\n", 'no column "text". The columns are "name", "work"'),
    (
        "a.csv",
        b"essay,Text\nA b,C d\n",
        'more than one column could be meant: "essay", "Text". Choose one with .*text_col',
    ),
    ("a.csv", b"essay_id,text_id,text\n1,2,Hi\n", "Choose one with read_essays's id_column"),
    ("a.csv", b"id,text\n1,Hi, there\n", "row 2: 3 cells under a header of 2"),
    ("a.csv", b"id,text,mark\n1,Hi,2\n2,Cut o", "row 3: 2 cells under a header of 3"),
    ("a.csv", b'id,text\n1,"Never closed\n2,Lost\n', "row 2: this is not valid CSV"),
    ("a.csv", b"id,text,note\n1,An essay that is not quoted.\nIt has a second paragraph.,x\n", "row 2: .* run on"),
    ("a.csv", b"id,name,text,note\n1,This essay has slipped to the left.,x\n", "row 2: 3 cells under a header of 4"),
    ("a.csv", b"id,Answer,One,Two\n1,Yes," + b"a " * 30 + b"," + b"b " * 30, 'could be meant: "One", "Two"'),
    ("a.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "this is not text"),
    ("a.csv.gz", gzip.compress(b"text\nHi\n" * 99)[:-9], "cut off or damaged"),
    ("a.json", b'[{"text": "Hi"},\n{"text": ', "line 2: this is not valid JSON"),
    ("a.json", b'[{"text": "Hi", "text": "Bye"}]', 'the key "text" twice'),
    ("a.json", b"[" * 100_000, "nested too deeply"),
    ("a.json", b'[{"text": ["only", "words"]}]', "record 1: no text can be read: a list"),
    ("a.jsonl", b'{"text": "Hi"}\n[1]\n', "line 2: expected an object"),
    ("a.xlsx", FORMS["plain.xlsx"][:-99], "cut off or damaged"),
    ("a.xlsx", zipped({"xl/workbook.xml": "<", "[Content_Types].xml": ""}), "the workbook is damaged"),
    ("a.xlsx", workbook(May=[HEADER, *ROWS], June=[HEADER, *ROWS]), 'which sheet to read, of "May", "June"'),
    ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an old office file"),
    ("a.parquet", FORMS["plain.parquet"][:-99], "cut off or damaged"),
    ("a.pdf", b"%PDF-1.7", "the document is damaged"),
    ("a.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Save it as .docx"),
    ("a.html", b"<div>" * 5000 + b"Hi.", "the HTML (is nested too deeply|cannot be read to its end)"),
    ("a.docx", zipped({"word/document.xml": ENTITIES}), "the document is damaged"),
    ("a.zip", zipped({"train.csv": "x", "test.csv": "y"}), "this holds train.csv, test.csv. Name one"),
    ("a.csv", b"text\n" + b"a" * 500_001, "row 2: 500,001 characters, which is more than the limit"),
    ("a.csv.gz", gzip.compress(b"text\n" + b"a" * 10**7), "line 2: longer than the limit"),
    ("a.csv.gz", gzip.compress(b"text\n" + (b"a" * 9999 + b"\n") * 3000), "more than the limit of 400 times its size"),
    ("a.zip", zipped({"a.txt": b" " * 3 * 10**7, "b.txt": "Hi."}), "more than the limit of 400 times its size"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_FILES, ids=[message[:30] for *_, message in BAD_FILES])
def test_bad_files_name_the_place_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(NeaDiscoError, match=rf"{name}.*{message}"):
        nea_disco.read_essays(saved(tmp_path, name, content))


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 3)
    with pytest.raises(NeaDiscoError, match="limit of 3 rows"):
        read_essays(saved(tmp_path, "a.csv", delimited()))


def test_a_sheet_or_a_zips_file_can_be_named(tmp_path):
    path = saved(tmp_path, "a.xlsx", workbook(May=[HEADER, ROWS[0]], June=[HEADER, *ROWS]))
    assert_as_the_clean_file(read_essays(path, Layout(sheet="june")))
    path = saved(tmp_path, "a.zip", zipped({"in/train.csv": delimited(), "test.csv": "x"}))
    assert_as_the_clean_file(read_essays(path / "in/train.csv"))


CELLS = st.lists(st.sampled_from([*'ab,;\t"|\u00e9', " \u20ac5", "\n", "\r\n", " ", "text", "NA"]), max_size=12).map(
    "".join
)


@given(
    st.lists(CELLS, min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.permutations(range(3)),
)
def test_any_texts_survive_any_dialect(tmp_path_factory, texts, separator, encoding, quoting, order):
    rows = [HEADER, *([f"0{number}", text, "1"] for number, text in enumerate(texts))]
    content = delimited([[row[at] for at in order] for row in rows], delimiter=separator, quoting=quoting)
    essays = read_essays(saved(tmp_path_factory.getbasetemp(), "any.csv", content.encode(encoding)))
    assert (essays.ids, essays.texts) == ([row[0] for row in rows[1:]], list(map(clean, texts)))


@settings(max_examples=400, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(list(FORMS)), st.floats(0, 1), st.binary(max_size=4), st.integers(0, 4) | st.just(10**6))
def test_a_damaged_file_is_read_or_refused_with_our_error(tmp_path_factory, name, where, noise, lost):
    content = FORMS[name].encode() if isinstance(FORMS[name], str) else FORMS[name]
    at = int(where * len(content))
    path = saved(tmp_path_factory.getbasetemp(), name, content[:at] + noise + content[at + lost :])
    try:
        outcome = str(read_essays(path).table.path)
    except NeaDiscoError as error:
        outcome = str(error)
    assert name in outcome


@needs_data
def test_asap_loads_as_pandas_reads_it_when_told_how():
    path = DATA / "asap/training_set_rel3.tsv.gz"
    expected = pd.read_csv(path, sep="\t", quoting=3, encoding="cp1252", encoding_errors="replace", dtype=str)
    essays = read_essays(path)
    assert (len(essays.ids), essays.ids) == (12_978, list(expected["essay_id"]))
    assert essays.column("domain1_score", "") == list(expected["domain1_score"])
    pairs = zip(essays.texts, expected["essay"].str.replace("\ufffd", " "), strict=True)
    repaired = [typed for text, typed in pairs if text.split() != clean(typed).split()]
    assert all(re.search("[\u00e2\u00c2\u00c3]|&\\w+;", typed) for typed in repaired)
    assert {prompt for prompt, text in zip(expected["essay_set"], essays.texts, strict=True) if "\n" in text} == {"2"}
