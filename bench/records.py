"""What a record costs to write and to verify: `PYTHONPATH=tests python bench/records.py`.

The draws are one measuring round of single requests, which is the worst case for memory.
"""

import asyncio
import json
import multiprocessing
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import msgspec
from aiohttp import web

import thatsmine
from support import invented
from support.mock_wire import prompt_of
from support.runs import PROGRAM, enrolled
from thatsmine.options import MOST_DRAWS
from thatsmine.record.chain import read_lines
from thatsmine.record.journal import RECORD, Journal

DRAWS = 10_000


def serve(listener):
    """A host that ignores `n`."""
    host, drawn = invented.host(1), {}

    async def reply(request):
        if request.method == "GET":
            return web.json_response({"data": [{"id": "m"}]})
        if not (messages := json.loads(await request.read())["messages"]):
            return web.json_response({"error": {"message": "no messages"}}, status=400)
        prompt = prompt_of({"messages": messages})
        if not drawn.get(prompt):
            drawn[prompt] = list(host.answer(prompt, 1000).texts)
        body = b'{"choices":[{"message":{"content":"%s"}}]}' % drawn[prompt].pop().encode()
        return web.Response(body=body, content_type="application/json")

    async def forever():
        await asyncio.get_running_loop().create_server(
            web.Server(reply, access_log=None), sock=listener
        )
        await asyncio.Event().wait()

    asyncio.run(forever())


def audit(fingerprint, url, draws, **options):
    began = time.process_time()
    limits = {"measure_draws": draws, "max_draws": MOST_DRAWS, "concurrency": 64}
    result = thatsmine.audit(fingerprint, url, **limits, **options)
    return f"{result.requests / (time.process_time() - began):,.0f} requests a CPU second"


def stretch(source, target, times):
    """An unfinished record whose measuring round is that of `source`, repeated."""
    counts = None
    with Journal(target) as journal:
        for line in read_lines(source / RECORD):
            entries = [entry := line.entry()]
            if line.kind == "closing":
                break
            if line.kind == "step" and (step := json.loads(bytes(entry)))["step"] == "measure":
                counts, step["counts"] = step["counts"], [n * times for n in step["counts"]]
                entries = [msgspec.Raw(msgspec.json.encode(step))]
            elif line.kind == "exchange" and counts and entry.slots:
                slots = (entry.slots[0] + turn * counts[entry.ask] for turn in range(times))
                entries = [msgspec.structs.replace(entry, slots=(slot,)) for slot in slots]
            for entry in entries:
                journal.append(entry)


def measured(*arguments):
    with subprocess.Popen([*PROGRAM, *arguments, "--json"], stdout=subprocess.PIPE) as process:
        draws = json.load(process.stdout)["draws"]
        usage = os.wait4(process.pid, 0)[2]
    seconds, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000
    return f"{draws:,} draws in {seconds:.1f} CPU seconds and {peak:.0f} MB"


def main():
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as listener:
        os.environ["THATSMINE_CACHE"], folder = name, Path(name)
        multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        fingerprint = enrolled(folder / "fingerprint")
        audit(fingerprint, url, 50, record=False)  # loads the modules
        print("No record:", audit(fingerprint, url, DRAWS, record=False))
        print("Recording:", audit(fingerprint, url, DRAWS, out=folder / "1"))
        for times in (10, 100):
            stretch(folder / "1", long := folder / str(times), times)
            print("Resume:", measured("audit", "--resume", long))
            print("Verify:", measured("verify", long))
            print(f"Record: {(long / RECORD).stat().st_size / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
