"""The options of `serve` and `bench`."""

from typing import Annotated, Literal

from typer import Option

from cogradar_cli.options import (
    Json,
    Models,
    ScenarioName,
    Seed,
    TokenFile,
    setting,
)


def serve(
    host: Annotated[str, setting("HOST", "Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, setting("PORT", "0 takes any free one.", min=0, max=65535)] = 8000,
    models: Models = None,
    token_file: TokenFile = None,
    allow_host: Annotated[list[str] | None, setting("ALLOW_HOST", "A proxy's name.")] = None,
    max_radars: Annotated[int, setting("MAX_RADARS", "Held at once.", min=1)] = 256,
    max_connections: Annotated[int, setting("MAX_CONNECTIONS", "WebSockets.", min=1)] = 512,
    max_message_mib: Annotated[int, setting("MAX_MESSAGE_MIB", "A body or frame.", min=1)] = 33,
    idle_s: Annotated[float, setting("IDLE_S", "Until a silent stream closes.", min=0.1)] = 300,
) -> None:
    """Run the service. A token file that does not exist is made, with a random token."""
    from cogradar_cli.serving import run_service

    limits = (max_radars, max_connections, max_message_mib, idle_s)
    run_service(host, port, models or [], token_file, allow_host or [], *limits)


def bench(
    scenario: ScenarioName = "snr-steps",
    url: Annotated[str | None, Option(help="Of a running service; else one is started.")] = None,
    radars: Annotated[int, Option(min=1, max=4096)] = 1,
    rate: Annotated[
        float | None, Option(min=0.1, max=1e5, help="Scans a second, each; else back to back.")
    ] = None,
    seconds: Annotated[float, Option(min=0.1, max=3600)] = 5,
    transport: Annotated[
        Literal["ws", "rest"] | None, Option(case_sensitive=False, help="By default, both.")
    ] = None,
    token_file: TokenFile = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Load a service with a scenario's radar and scans, and print the latencies."""
    from cogradar_cli.benchmarking import run_bench

    run_bench(scenario, url, radars, rate, seconds, transport, token_file, seed, as_json)
