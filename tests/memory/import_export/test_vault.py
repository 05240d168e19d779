import io
import re
import zipfile
from dataclasses import replace
from datetime import UTC
from pathlib import PurePosixPath

import pytest
import yaml
from hypothesis import example, given, strategies as st
from markdown_it import MarkdownIt

from memory.db.tables.state import Preferences
from memory.documents import Document, Page
from memory.import_export.folder import split_front_matter
from memory.import_export.json_export import Snapshot
from memory.import_export.vault import export_vault, inline, quoted, vault_pages, write_vault, zip_vault
from memory.records import Entry, Role, Summary, Turn
from tests.memory.import_export.samples import moment, write

MARKUP = st.lists(st.sampled_from([*"\\`*_[]()<>#!|~=-+:&;%$^. \n\ta1", "amp;", "---", "```", "    ", "http://a"])).map(
    "".join
)


@pytest.fixture
async def pages(ana, clock):
    (turn,) = await ana.add([Turn(role=Role.USER, text="It was the network", at=clock())])
    belief = Entry(topic="outage", key="cause", value="the network", at=clock(), said_at=clock(), sources=(turn.id,))
    await ana.store.logbook.append(belief)
    gist = Summary(conversation=1, first_turn=1, last_turn=1, at=clock(), text="Looked into it", sitting=turn.sitting)
    await ana.store.summaries.put(gist)
    later = clock.advance(days=2)
    await ana.store.logbook.append(
        replace(belief, value="a full disk", at=later, said_at=later, sources=(), refutes=True)
    )
    await ana.documents.add(Document(title="report.pdf", origin="r", pages=(Page("Disk at 100", "p. 1"),)), later)
    return await export_vault(ana)


def test_a_topic_links_to_its_episodes_and_sources_and_the_logbook_shows_refutations(pages):
    topic, logbook = pages["Topics/outage.md"], pages["Logbook.md"]

    assert "## Now\n\n- cause: a full disk" in topic
    assert "[[Episodes/2024-05-08 1200#^t1|said 2024-05-08]]" in topic
    assert "[[Episodes/2024-05-08 1200|2024-05-08 1200]] Looked into it" in topic
    assert "> It was the network\n\n^t1" in pages["Episodes/2024-05-08 1200.md"]
    assert re.search(r"## 2024-05-08.*the network.*refuted.*## 2024-05-10.*a full disk.*Refutes", logbook, re.DOTALL)
    assert "Disk at 100" in pages["Documents/report pdf.md"]


def test_every_link_leads_somewhere_and_the_index_reaches_every_page(pages):
    for page, block in re.findall(r"\[\[([^#|\]]+)#?([^|\]]*)", "".join(pages.values())):
        assert f"{block}\n" in pages[f"{page}.md"]
    assert {f"{page}.md" for page in re.findall(r"\[\[([^|\]]+)", pages["Index.md"])} == set(pages) - {"Index.md"}


@given(st.sets(st.text() | MARKUP, min_size=1, max_size=4))
@example({"../../.ssh/config", "/etc/passwd", "..\\x", "x\n---\nevil: true", "CON", "Pets", "pets", "𐐀" * 500})
def test_a_topics_name_cannot_escape_the_folder_or_break_the_front_matter(topics):
    entries = [Entry(topic=topic, key="k", value="v", at=moment(0), said_at=moment(0)) for topic in topics]
    nothing = {"conversations": [], "turns": [], "summaries": [], "reminders": [], "links": [], "pending": {}}
    held = Snapshot(
        user="ana",
        at=moment(0),
        zone=UTC,
        preferences=Preferences(),
        entries=entries,
        events=[],
        calendars=[],
        **nothing,
    )

    pages = {name: text for name, text in vault_pages(held).items() if name not in ("Index.md", "Logbook.md")}

    assert len({name.casefold() for name in pages}) == len(topics)
    for path in map(PurePosixPath, pages):
        assert str(path.parent) == "Topics"
        assert len(path.name.encode()) <= 255
        assert not re.search(r'[\\:*?"<>|#^\[\].\0-\x1f]|^con$', path.stem, re.IGNORECASE)
    assert {yaml.safe_load(split_front_matter(text)[0])["topic"] for text in pages.values()} == topics


@given(MARKUP)
@example("![[secret]] ![](http://a/b.png) <script> #tag %%hidden%% ==x== $x$ <% run %> a:: b\n1. one\n===\n    code")
def test_users_text_stays_text(text):
    for written in (quoted(text), f"> {inline(text)}"):
        blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(written)
        spans = [span for block in blocks for span in block.children or ()]

        assert {block.tag for block in blocks} <= {"blockquote", "p", ""}
        assert {span.type for span in spans} <= {"text", "softbreak"}
        assert "".join("".join(span.content for span in spans).split()) == "".join(text.split())
        assert not re.search(r"\[\[|%%|==|::|<%|(?<!\\)[#$]", written)


def test_a_folder_follows_the_memory_and_keeps_what_others_wrote(tmp_path):
    folder = tmp_path / "vault"
    write(folder / "Index.md", "my own index")
    write_vault({"Index.md": "1", "Topics/a.md": "1", "Topics/edited.md": "1", "Topics/forgotten.md": "1"}, folder)
    write(folder / "Topics/edited.md", "my edit")

    left_out = write_vault({"Index.md": "2", "Topics/a.md": "2", "Topics/edited.md": "2"}, folder)

    assert left_out == ["Index.md", "Topics/edited.md"]
    assert {path.name: path.read_text() for path in folder.rglob("*.md")} == {
        "Index.md": "my own index",
        "a.md": "2",
        "edited.md": "my edit",
    }


def test_the_zip_holds_the_pages(pages):
    with zipfile.ZipFile(io.BytesIO(zip_vault(pages))) as archive:
        assert {name: archive.read(name).decode() for name in archive.namelist()} == pages
