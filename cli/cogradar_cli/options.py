"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

ScenarioName = Annotated[
    str, Argument(help="A TOML file, or a built-in name such as snr-steps, sweep or two-crossing.")
]
RecordingFiles = Annotated[
    list[Path],
    Argument(
        help=".npy, .npz, .mat, SigMF, KrakenSDR, or raw samples: one file, or one a channel."
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Force = Annotated[bool, Option("--force", help="Replace files of the same name.")]
Seed = Annotated[int | None, Option(min=0, help="Instead of the file's own seed.")]
Compare = Annotated[bool, Option("--compare", help="Also run the other selectors and all M.")]
Live = Annotated[bool, Option("--live", help="Repeat until Ctrl-C, and obey the dashboard.")]
Over = Annotated[Literal["ws", "rest"], Option(case_sensitive=False, help="How scans travel.")]
Csv = Annotated[Path | None, Option(metavar="FILE", help="Write a row for each scan.")]
Pace = Annotated[
    bool | None, Option("--realtime/--fast", help="A scan each scan period, or as fast as it goes.")
]
Models = Annotated[
    list[Path] | None,
    Option("--models", metavar="DIR", envvar="COGRADAR_MODELS", help="Your own; may be repeated."),
]
TokenFile = Annotated[
    Path | None,
    Option(metavar="FILE", envvar="COGRADAR_TOKEN_FILE", help="Instead of COGRADAR_TOKEN."),
]
Range = tuple[float, float] | None


def setting(name: str, text: str, **limits: Any) -> Any:
    """An option that the environment may give too."""
    return Option(envvar=f"COGRADAR_{name}", help=text, **limits)


def _recording_flags(
    radar: Annotated[Path | None, Option(metavar="FILE", help="A config, in TOML or JSON.")] = None,
    array: Annotated[
        str | None,
        Option(help="Instead: ula:8, uca:20, ura:4x4, ula:8:0.4, or a CSV of positions."),
    ] = None,
    carrier_hz: Annotated[float | None, Option(min=1, help="For positions in metres.")] = None,
    units: Annotated[
        Literal["m", "cm", "mm", "ft", "in", "wavelengths"] | None,
        Option(case_sensitive=False, help="Of the positions or the spacing."),
    ] = None,
    calibration: Annotated[
        Path | None, Option(metavar="CSV", help="As calibrate writes it.")
    ] = None,
    size: Annotated[int | None, Option("--size", "-k", min=2, help="K; by default M/2.")] = None,
    azimuths_deg: Annotated[Range, Option("--azimuths", help="The field of view: FROM TO.")] = None,
    elevations_deg: Annotated[Range, Option("--elevations", help="FROM TO, for 2-D.")] = None,
    variable: Annotated[
        str | None, Option(help="Of a .mat or .npz file, or an archive's recording.")
    ] = None,
    axes: Annotated[str | None, Option(help="Such as scans,elements,snapshots.")] = None,
    snapshots: Annotated[
        int | None, Option(min=1, help="In a scan, or behind a covariance.")
    ] = None,
    channels: Annotated[int | None, Option(min=1, help="Of a raw file; by default M.")] = None,
    sample_type: Annotated[
        str | None, Option(help="Of a raw file: cf32, ci16, ci8, cu8 and so on.")
    ] = None,
    layout: Annotated[
        Literal["interleaved", "planar"] | None,
        Option(case_sensitive=False, help="Of a raw file; planar is channel after channel."),
    ] = None,
    conjugate: Annotated[bool, Option("--conjugate", help="Conjugate the samples.")] = False,
    reverse: Annotated[bool, Option("--reverse", help="Reverse the channels' order.")] = False,
) -> None:
    """Only its signature is used."""


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags above, which it receives as the dict `flags`."""
    shared = inspect.signature(_recording_flags).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "flags"]

    @functools.wraps(command)
    def with_flags(**given: Any) -> None:
        command(flags={name: given.pop(name) for name in shared}, **given)

    parameters = [*own, *shared.values()]
    vars(with_flags)["__signature__"] = inspect.Signature(parameters)
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags
