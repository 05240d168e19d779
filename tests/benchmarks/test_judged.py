import json
import os

import pytest

from benchmarks.judged import parse, questions_of, run
from bot.settings import Settings
from memory import InputError
from tests.bot.harness import patch
from tests.fakes import answers
from tests.fakes.answers import Reply, ToolCall
from tests.fakes.provider import FakeProvider
from tests.process import settings_for, without_settings

SAMPLE = {
    "sample_id": "conv-1",
    "conversation": {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [
            {"speaker": "Ana", "dia_id": "D1:1", "text": "My cat is called Bublik."},
            {"speaker": "Boris", "dia_id": "D1:2", "text": "I moved to Porto yesterday."},
        ],
    },
    "qa": [
        {"question": "What is Ana's cat called?", "answer": "Bublik", "evidence": ["D1:1"], "category": 4},
        {"question": "In which year did Boris move?", "answer": 2023, "evidence": ["D1:2"], "category": 2},
        {"question": "Would Ana like a dog?", "answer": "Perhaps", "evidence": [], "category": 3},
        {"question": "What is Boris's cat called?", "adversarial_answer": "Bublik", "evidence": [], "category": 5},
    ],
}


@pytest.fixture(autouse=True)
def no_settings_of_the_developers(monkeypatch):
    for name in os.environ.keys() - without_settings(os.environ).keys():
        monkeypatch.delenv(name)


def test_a_sample_depends_only_on_its_seed():
    samples = [SAMPLE | {"sample_id": f"conv-{number}"} for number in range(20)]
    assert len(questions_of(samples, None, 0)) == len(questions_of(samples, 1000, 0)) == 60
    assert questions_of(samples, 5, 0) == questions_of(samples, 5, 0) != questions_of(samples, 5, 1)


async def test_each_question_is_answered_from_memory_alone_and_judged(tmp_path):
    def read(request):
        if "Would Ana like a dog?" in request.text:
            return answers.REFUSED
        if request.tools and request.messages[-1]["role"] == "user":
            return Reply(
                ToolCall("save_note", {"title": "A note", "text": "Zanzibar: Ana's cat, and the year when Boris moved"})
            )
        return "Surely Bublik." if "My cat is called Bublik." in request.text else "Surely not."

    data = tmp_path / "locomo10.json"
    data.write_text(json.dumps([SAMPLE]))
    options = parse([str(data), "--judge", "openai/judge", "--consolidate", "--parallel", "1"])
    async with FakeProvider() as provider:
        provider.responders["chat"] = read
        provider.responders["memory"] = lambda request: patch()
        provider.responders["judge"] = lambda request: json.dumps({"correct": request.last.count("Bublik") == 2})
        report = await run(Settings(**settings_for(provider=provider, data_dir=tmp_path / "data")), options)

    rows = {line.split()[0]: line.split()[1:] for line in report.splitlines()}
    assert rows["single-hop"][:3] == ["1", "1", "1.000"]
    assert rows["temporal"][:3] == rows["open"][:3] == ["1", "0", "0.000"]
    assert rows["all"][:3] == ["3", "1", "0.333"]
    assert "0" not in (*rows["all"][3:], rows["memory's"][-1]), "tokens were counted"
    assert "1 counted as wrong: The model's provider refused" in report
    asked = [request for request in provider.requests_to("chat") if request.tools]
    assert not any("Surely" in request.text or "Zanzibar" in request.text for request in asked)
    assert not (tmp_path / "data").exists()


async def test_another_file_is_refused_by_name(tmp_path):
    (data := tmp_path / "other.json").write_text('{"data": []}')
    with pytest.raises(InputError, match=r"other\.json"):
        await run(Settings(), parse([str(data)]))
