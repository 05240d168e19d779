import json
import random
import zipfile
from io import BytesIO

import pytest
from hypothesis import given, strategies as st
from reportlab.pdfgen.canvas import Canvas

from bot.media import limits
from bot.media.causes import Cause, UnreadableError
from bot.media.documents import read_document
from bot.media.errors import MediaError
from bot.media.parsers import files
from bot.media.parsers.pages import at_place
from memory.documents import Page
from tests import samples

LEASE = "Договор аренды квартиры\n\nАрендатор платит 900 евро в месяц, не позднее пятого числа.\nМожно держать кошек.\n"
FLATS = [["City", "Rooms", "Price"], ["Porto", "2", "90000"], ["Braga", "", "65000"]]
FLAT_LINES = "City | Rooms | Price\nCity: Porto; Rooms: 2; Price: 90000\nCity: Braga; Price: 65000"


def pages(data, name="file"):
    """Read in this process, which spares each case the start of another."""
    data = data.encode() if isinstance(data, str) else data
    return [(page["place"], page["text"]) for page in json.loads(files.read(data, name))["pages"]]


def text(data, name="file"):
    return "\n".join(text for _, text in pages(data, name))


def archive(members):
    output = BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return output.getvalue()


async def test_a_long_pdf_is_cited_by_its_own_page_numbers_despite_blank_pages():
    data = samples.pdf("", *(f"This is clause {n}." for n in range(2, 201)))
    document = await read_document(data, "lease.pdf", source="file-id")
    assert (document.title, document.source, len(document.pages)) == ("lease.pdf", "file-id", 199)
    assert Page("This is clause 137.", "p. 137") in document.pages


async def test_the_origin_follows_the_content_and_not_the_name():
    first, renamed = await read_document(b"rent", "a.txt"), await read_document(b"rent", "b.txt")
    assert first.origin == renamed.origin != (await read_document(b"deposit", "a.txt")).origin


async def test_a_strange_name_becomes_one_short_line():
    title = (await read_document(b"rent", "../{x}\n%s\u202e\ud83d" + "a" * 999)).title
    assert title.startswith("../{x} %s a")
    assert len(title) <= 120


@pytest.mark.parametrize(
    ("make", "cause", "word"),
    [
        (lambda: b"", Cause.EMPTY, "empty"),
        (lambda: b" \n\t\n", Cause.NO_TEXT, "no text"),
        (lambda: bytes(limits.FILE_BYTES + 1), Cause.TOO_LARGE, "50 MB"),
        (lambda: samples.pdf(samples.jpeg(), ("Scanned with an app", samples.jpeg())), Cause.SCANNED, "scan"),
        (lambda: samples.pdf("secret", password="open"), Cause.ENCRYPTED, "password"),
        (lambda: samples.pdf("rent")[:400], Cause.BROKEN, "damaged"),
        (lambda: samples.pdf(*["x"] * (limits.PDF_PAGES + 1)), Cause.TOO_MANY_PAGES, "2,000"),
        (lambda: samples.docx("rent")[:2000], Cause.BROKEN, "damaged"),
        (lambda: archive({"word/a.xml": bytes(limits.UNPACKED_BYTES + 1)}), Cause.TOO_LARGE_UNPACKED, "200 MB"),
        (lambda: archive({"ppt/presentation.xml": "<presentation/>"}), Cause.UNSUPPORTED, "CSV"),
        (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), Cause.ENCRYPTED, "password"),
        (lambda: rb"{\rtf1\ansi rent}", Cause.UNSUPPORTED, "DOCX"),
        (lambda: random.Random(0).randbytes(5000), Cause.UNSUPPORTED, "kind of file"),
        (samples.jpeg, Cause.UNSUPPORTED, "kind of file"),
        (lambda: b"word " * (limits.TEXT_CHARACTERS // 4), Cause.TOO_MUCH_TEXT, "5,000,000"),
    ],
)
async def test_a_file_that_cannot_be_read_is_refused_with_its_cause(make, cause, word):
    with pytest.raises(MediaError, match=word) as refusal:
        await read_document(make(), "file.pdf")
    assert refusal.value.cause is cause


def test_a_long_header_cannot_multiply_a_small_table_past_the_limit():
    with pytest.raises(UnreadableError, match=Cause.TOO_MUCH_TEXT):
        pages(f"{'a' * 3000},b\n" + "1,2\n" * 5000, "table.csv")


@pytest.mark.parametrize("name", ["file", "file.txt", "file.pdf", "file.docx"])
def test_a_file_is_recognised_by_its_content(name):
    assert pages(samples.pdf("rent"), name) == [("p. 1", "rent")]
    assert pages(samples.docx("# Rent", "900"), name) == [("Rent", "Rent\n900")]
    assert pages("<!DOCTYPE html><h1>Rent</h1>900", name) == [("Rent", "Rent\n900")]
    assert pages("## Rent\n900", name) == [("Rent", "Rent\n900")]
    assert pages("\n".join(map(",".join, FLATS)), name) == [("rows 1-3", FLAT_LINES)]


@pytest.mark.parametrize(
    "content",
    [
        "BMW is the car that I want",
        "MZ motorcycles",
        "A PDF starts with %PDF-1.7 and goes on",
        "Hello, Ana\nYes, tomorrow\nThanks, Boris",
        "# a comment\nx = 1",
    ],
)
def test_text_that_resembles_another_format_stays_text(content):
    [(place, read)] = pages(content, "notes.txt")
    assert (place[:4], read) == ("line", content)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "windows-1251", "koi8-r"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_another_encoding_or_line_ending_gives_the_same_pages(encoding, ending):
    assert pages(LEASE.replace("\n", ending).encode(encoding)) == [("lines 1-4", LEASE.strip())]


def test_utf_16_is_read_in_either_order_with_or_without_its_mark():
    assert text(f"\ufeff{LEASE}".encode("utf-16-be")) == LEASE.strip()
    assert text(LEASE.encode("utf-16-be")) == LEASE.strip()


def test_a_banks_table_in_capitals_is_read_rightly():
    shops = ["ПЯТЕРОЧКА", "МАГНИТ", "АПТЕКА РИГЛА", "ЯНДЕКС ТАКСИ"]
    content = "Дата;Описание;Сумма\r\n" + "".join(f"0{n}.11.2025;{shop};-{n}40,50\r\n" for n, shop in enumerate(shops))
    assert text(content.encode("cp1251"), "bank.csv").endswith("Описание: ЯНДЕКС ТАКСИ; Сумма: -340,50")


def test_source_code_keeps_its_layout_and_is_cited_by_lines():
    lines = [f"    value_{n} = {{'n': {n}}}  ## note" for n in range(1, 501)]
    read = pages("\n".join(lines), "main.py")
    assert len(read) > 1
    for place, content in read:
        first, last = map(int, place.removeprefix("lines ").split("-"))
        assert content.split("\n") == lines[first - 1 : last]


def test_text_is_stored_as_it_would_be_typed():
    assert text("A log line that says: \x1b[32mcafe\u0301\x1b[0m con\xadtract\xa0ok").endswith("café contract ok")


@given(st.lists(st.tuples(st.text("a я字🙂", max_size=8), st.integers(1, 700)), max_size=8))
def test_no_page_is_too_large_and_nothing_is_lost(repeats):
    lines = [piece * times for piece, times in repeats]
    cut = [page.text for page in at_place(lines, None)]
    assert all(0 < len(content.encode()) <= limits.PAGE_BYTES for content in cut)
    assert "".join("".join(cut).split()) == "".join("".join(lines).split())


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", "])
@pytest.mark.parametrize("hint", [False, True])
def test_any_separator_gives_the_same_rows(separator, hint):
    content = f"sep={separator[0]}\r\n" * hint + "\r\n".join(map(separator.join, FLATS))
    assert pages(content, "flats.csv") == [("rows 1-3", FLAT_LINES)]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("Report,,\nAccount,17,\n,,\nCity,Rooms,Price\nPorto,2,9\nFaro,1,5", "City: Faro; Rooms: 1; Price: 5"),
        ("City;Price, EUR\nPorto;9,5\nFaro;5,5", "City: Faro; Price, EUR: 5,5"),
        ('City,Note\nFaro,"two\nlines, ""quoted"""', 'City: Faro; Note: two lines, "quoted"'),
        (",2023,2024\nRent,800,900\nGas,40,50", "Gas; 2023: 40; 2024: 50"),
        ("City,Rooms,Price\nPorto,2,9,sold\nFaro,1,5,new", "City: Faro; Rooms: 1; Price: 5; new"),
        ("Porto,2,90000\nFaro,1,50000", "Faro | 1 | 50000"),
    ],
)
def test_an_untidy_table_still_has_rows_that_read_rightly(content, line):
    assert text(content, "table.csv").endswith("\n" + line)


def test_a_row_deep_in_a_long_table_has_its_header_and_its_number():
    read = pages("Item,Price\n" + "".join(f"item {n},{n}\n" for n in range(2, 1001)), "prices.csv")
    [place] = [place for place, content in read if "Item: item 777; Price: 777" in content.split("\n")]
    first, last = map(int, place.removeprefix("rows ").split("-"))
    assert 1 < first <= 777 <= last


@pytest.mark.parametrize(
    "make",
    [
        lambda: samples.pdf(("Flats", FLATS, "The end")),
        lambda: samples.docx("Flats", FLATS, "The end"),
        lambda: "<html>Flats<table>" + "".join("<tr><td>" + "<td>".join(row) for row in FLATS) + "</table>The end",
        lambda: "Flats\n|City|Rooms|Price|\n|---|---|---|\n|Porto|2|90000|\n|Braga||65000|\n\nThe end",
    ],
    ids=["pdf", "docx", "html", "markdown"],
)
def test_rows_keep_their_header_in_every_format(make):
    assert text(make()).replace("\n\n", "\n") == f"Flats\n{FLAT_LINES}\nThe end"


def test_a_pdf_table_that_runs_over_the_page_keeps_its_header():
    data = samples.pdf([FLATS[0], *[FLATS[1]] * 40], [["Faro", "1", "50000"]])
    assert pages(data)[-1] == ("p. 2", "City | Rooms | Price\nCity: Faro; Rooms: 1; Price: 50000")


def test_a_new_table_on_the_next_page_has_its_own_header():
    data = samples.pdf(FLATS, [["Agent", "Phone", "Office"], ["Ana", "555", "Faro"]])
    assert pages(data)[-1][1].endswith("Agent: Ana; Phone: 555; Office: Faro")


def test_what_was_typed_into_a_pdf_form_is_read():
    output = BytesIO()
    canvas = Canvas(output)
    canvas.drawString(40, 700, "Policy number:")
    canvas.acroForm.textfield(name="policy", value="ZX-48113", x=150, y=690)
    canvas.showPage()
    canvas.save()
    assert "ZX-48113" in text(output.getvalue())


def test_a_scanned_page_among_others_says_that_it_was_not_read():
    first, second = pages(samples.pdf("The lease", samples.jpeg()))
    assert first == ("p. 1", "The lease")
    assert second[0] == "p. 2"
    assert "not read" in second[1]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<script>x()</script><style>p{}</style><p>Un<b>der</b>  it<!-- no --><p hidden>no", "Under it"),
        ("<ol start=4><li><p>Pay</p><li>Leave</ol>", "4. Pay\n5. Leave"),
        ("<div><span>Area</span><span>54</span></div><dl><dt>Floor<dd>3</dl>", "Area 54\nFloor: 3"),
        ("<a href='https://example.org/a'>Map</a>", "Map (https://example.org/a)"),
        ("<pre>if x:\n  y()</pre>", "if x:\n  y()"),
        ("<table><tr><td>Floor<td>third<tr><td>Area<td>54</table>", "Floor | third\nArea | 54"),
        (
            "<table><tr><th colspan=3>Rents<tr><th rowspan=2>City<th colspan=2>2024<tr><th>May<th>June"
            "<tr><td rowspan=2>Faro<td>1<td>2<tr><td>3<td>4</table>",
            "Rents\nCity | 2024 May | 2024 June\n"
            "City: Faro; 2024 May: 1; 2024 June: 2\nCity: Faro; 2024 May: 3; 2024 June: 4",
        ),
    ],
)
def test_html_reads_as_it_is_shown(markup, expected):
    assert text(f"<!doctype html><title>Tab</title><main>{markup}</main>") == expected


def test_markdown_is_cited_by_headings_but_not_by_comments_in_code():
    content = "Intro\n\n# Lease\n## Rent\n\nSee __init__ and <b>\n```\n# comment\n```\n\nPets\n---\nCats"
    assert pages(content, "lease.md") == [
        (None, "Intro"),
        ("Rent", "Lease\nRent\nSee __init__ and <b>\n```\n# comment\n```"),
        ("Pets", "Pets\nCats"),
    ]
