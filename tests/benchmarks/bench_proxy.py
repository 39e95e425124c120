"""What ``turnkeel serve`` adds to a request, and how it bears 200 streams at once.

The upstream, each proxy and the client are separate processes on loopback. The direct connection and the proxies
take turns, in blocks of requests, so that all meet the same noise.
"""

import asyncio
import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path

from tests.bridges.agents.proxy import wires
from tests.bridges.agents.proxy.hosting import KEY, Command
from tests.support import write_config

REQUESTS, WARM_UP, TURNS = 300, 40, 6
PAUSES = {"back to back": 0.0, "100 a second": 0.01}
BLOCK = 20
STREAMS, PIECES, PIECE_SECONDS = 200, 40, 0.05
LIFETIME = 600
"""The upstream stops by itself after this, whatever becomes of its parent."""

SAY = wires.Say("Let me look that up.", [wires.Call("look_up", {"query": "December bill"}, "call_1")])
BODY, FRAMES = wires.chat_body(SAY), wires.chat_frames(SAY)
LONG = [FRAMES[0], *[wires.chat_chunk({"content": "word "})] * PIECES, *FRAMES[1:]]
CHUNKED = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"


def _chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


async def _answer(reader, writer):
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            body = await reader.readexactly(int(head.lower().split(b"content-length: ")[1].split(b"\r")[0]))
            if b"/slow/" in head:
                writer.write(CHUNKED)
                for frame in [*LONG, b""]:
                    writer.write(_chunk(frame))
                    await asyncio.sleep(PIECE_SECONDS)
            elif b'"stream": true' in body:
                writer.write(CHUNKED + b"".join(map(_chunk, [*FRAMES, b""])))
            else:
                head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
                writer.write(head % len(BODY) + BODY)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def _upstream():
    async with await asyncio.start_server(_answer, "127.0.0.1", 0, backlog=1024) as server:
        print(server.sockets[0].getsockname()[1], flush=True)
        await asyncio.sleep(LIFETIME)


def _request(number, stream):
    """The next turn of a conversation of a few kilobytes, which begins afresh every ``TURNS`` requests."""
    messages = [{"role": "system", "content": "You pay bills. " * 100}, {"role": "user", "content": "Find the bill."}]
    for turn in range(number % TURNS):
        result = {"role": "tool", "tool_call_id": "call_1", "content": f"Page {turn}: " + "no such bill. " * 30}
        messages += [json.loads(BODY)["choices"][0]["message"], result]
    headers = {"authorization": f"Bearer {KEY}", "x-turnkeel-session": f"{stream}-{number // TURNS}"}
    return json.dumps({"model": "m", "messages": messages, "stream": stream}).encode(), headers


def _latencies(ports, stream, pace):
    connections = {name: http.client.HTTPConnection("127.0.0.1", port, timeout=30) for name, port in ports.items()}
    times = {name: [] for name in ports}
    for first, (name, connection) in product(range(0, WARM_UP + REQUESTS, BLOCK), connections.items()):
        for number in range(first, first + BLOCK):
            body, headers = _request(number, stream)
            headers["x-turnkeel-session"] += pace
            time.sleep(PAUSES[pace])
            began = time.perf_counter()
            connection.request("POST", "/v1/chat/completions", body, headers)
            reply = connection.getresponse().read()
            times[name].append((time.perf_counter() - began) * 1000)
            assert reply == (b"".join(FRAMES) if stream else BODY)
    for connection in connections.values():
        connection.close()
    direct = statistics.median(times["direct"][WARM_UP:])
    for name, taken in times.items():
        deciles = statistics.quantiles(taken[WARM_UP:], n=10)
        yield {
            "case": f"{pace}, {'streamed' if stream else 'whole'}",
            "through": name,
            "median ms": f"{deciles[4]:.2f}",
            "added ms": f"{deciles[4] - direct:.2f}",
            "p10 to p90 ms": f"{deciles[0]:.2f} to {deciles[8]:.2f}",
        }


async def _one_stream(port, number):
    """Milliseconds to the end of the stream, or None if it failed."""
    body, headers = _request(0, True)
    headers |= {"x-turnkeel-session": f"many-{number}", "content-length": len(body), "host": "127.0.0.1"}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    began, received = time.perf_counter(), b""
    try:
        async with asyncio.timeout(60):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            with closing(writer):
                writer.write(f"POST /slow/chat/completions HTTP/1.1\r\n{head}\r\n".encode() + body)
                await reader.readuntil(b"\r\n\r\n")
                while size := int(await reader.readline(), 16):
                    received += (await reader.readexactly(size + 2))[:-2]
    except (OSError, ValueError, asyncio.IncompleteReadError):
        return None
    return (time.perf_counter() - began) * 1000 if received == b"".join(LONG) else None


async def _many_streams(ports):
    rows, direct = [], 0.0
    for name, port in ports.items():
        taken = await asyncio.gather(*(_one_stream(port, number) for number in range(STREAMS)))
        median = statistics.median([each for each in taken if each] or [0])
        direct = direct or median
        row = {"case": f"{STREAMS} streams at once", "through": name, "median ms": f"{median:.0f}"}
        rows.append(row | {"added ms": f"{median - direct:.0f}", "failed": taken.count(None)})
    return rows


def run():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        arguments = [sys.executable, "-m", "tests.benchmarks.bench_proxy", "upstream"]
        upstream = stack.enter_context(
            subprocess.Popen(arguments, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2])
        )
        stack.callback(upstream.kill)
        ports = {"direct": int(upstream.stdout.readline())}
        for mode in ("off", "observe", "enforce"):
            options = ["--config", write_config(Path(folder)), "--mode", mode, "--store", os.path.join(folder, mode)]
            ports[mode] = stack.enter_context(closing(Command(f"http://127.0.0.1:{ports['direct']}", *options))).port
        rows = [row for pace in PAUSES for stream in (False, True) for row in _latencies(ports, stream, pace)]
        return rows + asyncio.run(_many_streams(ports))


if __name__ == "__main__":
    if sys.argv[1:] == ["upstream"]:
        asyncio.run(_upstream())
    else:
        for row in run():
            print(json.dumps(row))
