"""Lists every connection and name lookup that Mnemogram attempts on its main paths, native code's included.

python -m benchmarks.connections [--source FOLDER] [--whisper openai/whisper-tiny]

It needs Linux, strace, unshare and ip. Everything runs in a network namespace that has only loopback, so nothing can
leave. Telegram, the provider and the name server are fakes in there. It exits 1 if anything else was asked for.
"""

import argparse
import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub.constants import HF_HOME
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from yarl import URL

from bot.media.speech import transcribe_locally
from memory import LocalEmbedder
from tests import samples
from tests.fakes.provider import FakeProvider
from tests.fakes.telegram import FakeTelegram
from tests.process import COMMAND, ROOT, BotProcess, environment_for

# The product must set these itself. They are unset only inside the namespace.
SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "DISABLE_SAFETENSORS_CONVERSION")
# Names are looked up only at our own server: not in the machine's files, nor by a daemon outside the namespace.
RESOLVER_FILES = {
    "resolv.conf": "nameserver 127.0.0.1\n",
    "nsswitch.conf": "passwd: files\nhosts: files dns\n",
    "hosts": "127.0.0.1 localhost\n",
}
IDLE_SECONDS = 30  # reports are sent on a timer
LIBRARY_ALONE = """
import asyncio, sys, time
from memory import Memories

async def main():
    async with Memories("library") as memories, memories.open("ana") as memory:
        await memory.remember("My cat is called Bublik")
        assert await memory.search("cat")

asyncio.run(main())
time.sleep(float(sys.argv[1]))
"""
_ADDRESS = re.compile(r'sin6?_port=htons\((?P<port>\d+)\)[^"]*"(?P<host>[^"]+)"')


class NameServer(asyncio.DatagramProtocol):
    """Notes each name that is asked for, and answers that there is no such name."""

    def __init__(self):
        self.names = []

    def connection_made(self, transport):
        self._transport = transport

    def datagram_received(self, query, sender):
        labels, at = [], 12  # past the header, each label follows its length
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode())
            at += 1 + length
        self.names.append(".".join(labels))
        no_such_name = query[:2] + b"\x81\x83\x00\x01" + bytes(6) + query[12 : at + 5]
        self._transport.sendto(no_such_name, sender)


class Watch:
    """Prints what each step attempted, from strace's output and the name server's notes."""

    def __init__(self, trace, name_server, ours):
        self.unexpected = set()
        self._trace = trace
        self._name_server = name_server
        self._ours = ours

    @contextmanager
    def step(self, name, may_look_up=None):
        yield
        attempts = Counter(f"lookup of {each}" for each in self._name_server.names)
        self._name_server.names.clear()
        for line in self._trace.readlines():
            address = _ADDRESS.search(line)
            is_name_servers_reply = line.startswith(f"{os.getpid()} ") and "sendto(" in line
            if address and not is_name_servers_reply:
                target = f"{address['host']}:{address['port']}"
                if target != "127.0.0.1:53":
                    attempts[self._ours.get(target, target)] += 1
        self.unexpected |= attempts.keys() - {*self._ours.values(), f"lookup of {may_look_up}"}
        listed = ", ".join(f"{target} ({count})" for target, count in attempts.items())
        print(f"{name:26}{listed or 'nothing new'}", flush=True)


async def run(bot, *command, status=0, **settings):
    environment, pipe = environment_for(bot.settings | settings), subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, cwd=bot.folder, env=environment, stdout=pipe, stderr=pipe)
    _, errors = await process.communicate()
    assert process.returncode == status, errors.decode()


async def use_in_telegram(watch, bot, telegram, provider):
    ana = telegram.person(42)

    async def answered(words):
        await provider.until(lambda: any(words in each.text.lower() for each in provider.requests_to("chat")), 300)
        await asyncio.sleep(1)

    with watch.step("start"):
        await bot.start()
    with watch.step("chat"):
        await ana.ask("My cat is called Bublik")
    with watch.step("consolidation"):
        await ana.ask("He is three years old")
        await provider.until(lambda: any("Bublik" in each.text for each in provider.requests_to("memory")), 60)
    with watch.step("a document"):
        ana.say(document=telegram.upload(samples.pdf("The rent is due monthly."), file_name="a.pdf"), caption="Read")
        await answered("due monthly")
    with watch.step("a web page as a file"):
        page = b'<html><p>A sunny flat.</p><img src="https://pictures.example/a.jpg"></html>'
        ana.say(document=telegram.upload(page, file_name="flat.html"), caption="And this")
        await answered("sunny flat")
    with watch.step("a voice note"):
        provider.transcript = "I would like to buy a house with a garden."
        ana.say(voice=telegram.upload(samples.speech(provider.transcript), duration=3))
        await answered("garden")
    with watch.step("idle, then stop"):
        await asyncio.sleep(IDLE_SECONDS)
        await bot.stop()


async def use_from_a_terminal(watch, bot):
    with watch.step("import"):
        (bot.folder / "history.jsonl").write_text(json.dumps({"role": "user", "text": "Hi", "at": "2024-05-08T13:56Z"}))
        await run(bot, *COMMAND, "import", "history.jsonl", "--user", "42")
    with watch.step("export"):
        await run(bot, *COMMAND, "export", "--user", "42")
    with watch.step("MCP"):
        arguments, environment = [*COMMAND[1:], "mcp", "--user", "42"], environment_for(bot.settings)
        server = StdioServerParameters(command=COMMAND[0], args=arguments, env=environment, cwd=bot.folder)
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            assert "Bublik" in (await session.call_tool("recall", {"query": "cat"})).content[0].text
    with watch.step("the library alone"):
        await run(bot, sys.executable, "-c", LIBRARY_ALONE, str(IDLE_SECONDS))
    with watch.step("with no model downloaded", may_look_up="huggingface.co"):
        load = "import asyncio, memory; asyncio.run(memory.LocalEmbedder().load())"
        await run(bot, sys.executable, "-c", load, status=1, hf_home=bot.folder / "empty")


async def inside(folder, options):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This is not a network namespace with loopback alone.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)  # noqa: ASYNC221
    for name, text in RESOLVER_FILES.items():
        (folder / name).write_text(text)
        subprocess.run(["mount", "--bind", folder / name, f"/etc/{name}"], check=True)  # noqa: ASYNC221
    if Path("/run/nscd").exists():  # noqa: ASYNC240
        subprocess.run(["mount", "-t", "tmpfs", "none", "/run/nscd"], check=True)  # noqa: ASYNC221
    for name in SWITCHES:
        os.environ.pop(name, None)
    _, name_server = await asyncio.get_running_loop().create_datagram_endpoint(NameServer, ("127.0.0.1", 53))
    async with FakeTelegram() as telegram, FakeProvider() as provider:
        provider.responders["memory"] = lambda request: json.dumps({"changes": [], "summary": "They talked."})
        ours = {f"127.0.0.1:{URL(telegram.url).port}": "Telegram", f"127.0.0.1:{URL(provider.url).port}": "provider"}
        voice = f"local/{options.whisper}" if options.whisper else "openai/whisper-1"
        bot = BotProcess(
            folder, telegram, provider, pythonpath=options.source, consolidate_every=2, transcription_model=voice
        )
        with (folder / "trace").open() as trace:
            watch = Watch(trace, name_server, ours)
            try:
                await use_in_telegram(watch, bot, telegram, provider)
            finally:
                await bot.stop()
            await use_from_a_terminal(watch, bot)
    if watch.unexpected:
        sys.exit(f"Not set up by the owner: {', '.join(sorted(watch.unexpected))}")


async def download_models(whisper):
    await LocalEmbedder().load()
    if whisper:
        await transcribe_locally(samples.speech("Hello there."), whisper)


def enter_namespace():
    with tempfile.TemporaryDirectory() as folder:
        # A home of its own, so that no report that was queued in there is sent later from outside.
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "HF_HOME": HF_HOME, "PYTHONPATH": str(ROOT)}
        environment |= dict.fromkeys(SWITCHES, "1")
        unshare = ["unshare", "--map-root-user", "--net", "--mount"]
        calls = "trace=connect,sendto,sendmsg,sendmmsg"
        strace = ["strace", "--follow-forks", "--seccomp-bpf", "-qq", "-s0", "-e", calls, "-o", f"{folder}/trace"]
        again = [sys.executable, "-m", "benchmarks.connections", *sys.argv[1:], "--inside", folder]
        return subprocess.run([*unshare, *strace, *again], env=environment).returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--source", type=lambda path: Path(path).resolve(), default=ROOT, help="another checkout to run"
    )
    parser.add_argument("--whisper", help="transcribe with this local model, and not at the provider")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        asyncio.run(inside(arguments.inside, arguments))
    else:
        asyncio.run(download_models(arguments.whisper))
        sys.exit(enter_namespace())
