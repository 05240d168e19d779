"""Nothing that is meant for the machine reaches the reader, wherever the stream is cut."""

import json

import pytest

from bot.chat.formulas import Formulas
from bot.chat.prompt.echoes import without_echoes
from bot.llm.text_calls import read_calls, split_calls
from memory import without_reasoning
from tests.fakes.answers import Reply

TOOLS = ("search_memory", "remind")
CALL = '{"name": "search_memory", "arguments": {"query": "cat"}}'
NOTE = "Now: Wednesday 2024-05-08 12:00+0000 (UTC)."


def shown(text, finished=True):
    text, _ = split_calls(without_reasoning(text, finished=finished), TOOLS, finished=finished)
    return Formulas().written_out(without_echoes(text, finished=finished), finished=finished)


def assert_shows_only(text, answer):
    assert shown(text) == answer
    drafts = {shown(text[:end], finished=False).strip() for end in range(len(text) + 1)}
    early = {draft for draft in drafts if not answer.startswith(draft)}
    assert early <= {mark[:end].strip() for mark in ("Now", "In reply", "Answer now") for end in range(11)}


@pytest.mark.parametrize(
    "text",
    [
        "<thought>a plot</thought>Yes. Go.",
        "<|channel>thought\na plot<channel|>Yes. Go.",
        "<think>a plot <final>Yes. Go.</final>",
        "<think>I will write <final> next</think><final>Yes. Go.</final>",
        "<|channel|>analysis<|message|>a plot<|end|><|start|>assistant<|channel|>final<|message|>Yes. Go.<|return|>",
        "[THINK]a plot[/THINK]Yes. Go.<|im_end|>",
        "<mm:think>a plot</mm:think>Yes. <Thinking>more</Thinking> Go.",
        f"<note>\n{NOTE}\n</note>\nYes. Go.",
        f"{NOTE} Answer now, from what you have.\nYes. Go.",
        "<memory>\n2024-01-01\nuser: my cat\n</memory>\n\nYes. Go. [cut off]",
        "[2024-05-08 12:00] Yes. Go.\n<note>a plot</note>",
        "In reply to:\n<quote>\nMay I?\n</quote>\nYes. Go.",
        "[The user sent the document a.pdf, which is now in the archive.]\nYes. Go.",
        "Yes. <quote>Go.</quote>",
        "<summary>\nYes. Go.\n</summary>",
    ],
)
def test_the_answer_alone_is_shown(text):
    assert_shows_only(text, "Yes. Go.")


@pytest.mark.parametrize(
    "call",
    [
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"<tool_call>{CALL}",
        CALL.replace("arguments", "parameters"),
        f"```json\n{CALL}\n```",
        f"[TOOL_CALLS][{CALL}]",
        '[TOOL_CALLS]search_memory[ARGS]{"query": "cat"}',
        '<function=search_memory>{"query": "cat"}</function>',
        "<tool_call>\n<function=search_memory>\n<parameter=query>\ncat\n</parameter>\n</function>\n</tool_call>",
        "<tool_call>search_memory\n<arg_key>query</arg_key>\n<arg_value>cat</arg_value>\n</tool_call>",
        '<｜DSML｜invoke name="search_memory"><｜DSML｜parameter name="query" string="true">cat</｜DSML｜parameter>',
        '<|channel|>commentary to=functions.search_memory <|constrain|>json<|message|>{"query": "cat"}<|call|>',
    ],
)
def test_a_call_in_the_text_is_read_and_never_shown(call):
    assert_shows_only(f"I will look.\n{call}", "I will look.")
    [written] = split_calls(call, TOOLS, finished=True)[1]
    [read] = read_calls(written, TOOLS)
    assert (read.name, json.loads(read.arguments)) == ("search_memory", {"query": "cat"})


@pytest.mark.parametrize("call", ['[search_memory(query="cat")]', "<|tool_call>call:search_memory{query:cat}"])
def test_a_call_that_cannot_be_read_is_not_shown_either(call):
    assert_shows_only(call, "")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (r"Age $\ge 18$ only", "Age ≥ 18 only"),
        (r"So \(x^{n+1} \ne \frac{a+b}{2c}\).", "So xⁿ⁺¹ ≠ (a+b)/(2c)."),
        ("Then\n$$\n\\sqrt{b^2 - 4ac} \\approx 5\\%\n$$", "Then\n√(b² - 4ac) ≈ 5%"),
        (r"It is \[ 30^\circ \to \boxed{\text{warm}} \]", "It is 30° → warm"),
        (r"A $\rightarrow$ B for $x$ and $e^{i\pi}$", "A → B for x and e^(iπ)"),
        (r"So $\sin x \times \unheard$", "So sin x × unheard"),
    ],
)
def test_latex_is_written_out(text, answer):
    assert_shows_only(text, answer)


@pytest.mark.parametrize(
    "text",
    [
        "$2 or $3, $5-$10, 4$ or 5$, US$7 and R$8; $$ to $$$",
        "Set $HOME/$USER and $A_B$C in C:\\new\\table, see \\[1\\]",
        "`$\\ge$` and\n```\n<think>\n<note>\nx\n</note>\n<tool_call>{}</tool_call> $x^2$\n```",
        "Qwen wraps calls in <tool_call> tags, and thoughts between <think> and </think>.",
        "<details>\n<summary>More</summary>\n</details>\n<note>\n<to>Ana</to>\n</note>",
        "Use the <quote> tag. The log:\n[2024-05-08 12:00] started",
        '{"name": "Ana", "age": 3}\nremind me later, and note: x < y [1]',
        "It ends with <",
        "It prints <function remind at 0x7f>",
    ],
)
def test_what_only_looks_like_it_stays(text):
    assert shown(text) == text


@pytest.mark.parametrize("text", ["Partial", "Hello.", "The oldest", "Now"])
def test_an_answer_that_is_stopped_keeps_its_last_words(text):
    assert shown(text, finished=False) == text


def test_json_that_quotes_a_tag_stays_whole():
    text = '{"value": "Done. <think>"}'
    assert without_reasoning(f"<think>a plot</think>{text}", finished=True, prose=False) == text


async def test_a_call_in_the_text_is_run_and_the_stored_answer_is_the_one_shown(bot, ana):
    answer = Reply("<thou", "ght>hm</thought>[2024-05-08 12:00] Age $\\g", "e 18$", " [cut off]")
    bot.provider.script(f"<tool_call>{CALL}</tool_call>", "<tool_call>remind(", answer, model="chat")
    assert (await ana.ask("How old?")).text == "Age ≥ 18"
    results = [message["content"] for message in bot.chats[-1].messages if message["role"] == "tool"]
    assert [result.startswith("Error") for result in results] == [False, True]
    assert await bot.texts(ana) == ["How old?", "Age ≥ 18"]


async def test_a_model_that_only_repeats_the_prompt_is_asked_again(bot, ana):
    bot.provider.script(f"<note>\n{NOTE}\n</note>", "Hello.", model="chat")
    assert (await ana.ask("Hi")).text == "Hello."
