"""`bench`."""

import gc
import json
from contextlib import nullcontext
from pathlib import Path

from cogradar_cli.terminal import print_rows
from cogradar_cli.tokens import read_token
from cogradar_service.child import running_service
from cogradar_simulator import Scenario
from cogradar_simulator.client import Transport
from cogradar_simulator.load import Load, LoadResult


def run_bench(
    name: str,
    url: str | None,
    radars: int,
    rate: float | None,
    seconds: float,
    transport: Transport | None,
    token_file: Path | None,
    seed: int | None,
    as_json: bool,
) -> None:
    scenario, token = Scenario.load(name).seeded(seed), read_token(token_file)
    transports: list[Transport] = [transport] if transport else ["ws", "rest"]
    gc.freeze()  # Or this process's collections would count as the service's latency.
    with nullcontext(url) if url else running_service() as address:
        results = [
            Load(scenario, radars, rate, seconds, each).run(address, token) for each in transports
        ]
    if as_json:
        print(json.dumps({result.transport: result.model_dump() for result in results}))
    else:
        for result in results:
            _show(result)


def _show(result: LoadResult) -> None:
    pace = f"at {result.rate_per_s:g} scans/s" if result.rate_per_s else "back to back"
    title = (
        f"{result.transport}, {result.radars} radar{'s' * (result.radars > 1)} {pace}: "
        f"{result.answered_per_s:.0f} scans/s, {result.lost} lost; "
        f"deadline {result.deadline_ms:g} ms"
    )
    rows = [
        {"scan": kind}
        | latencies.model_dump(exclude={"stages_us"})
        | {f"{stage}_µs": round(value) for stage, value in latencies.stages_us.items()}
        for kind, latencies in result.latencies.items()
    ]
    print_rows(title, rows, digits=3)
