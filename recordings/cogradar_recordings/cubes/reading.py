"""The library's way to a file of cubes."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from cogradar import ConfigError, RadarConfig
from cogradar_recordings.cubes.frames import Frames
from cogradar_recordings.hints import Hints
from cogradar_recordings.radar_source import RadarSource


def read_cubes(
    path: str | PathLike[str],
    config: RadarConfig | Mapping[str, Any] | None = None,
    *,
    chirps: str | PathLike[str] | None = None,
    board: str | None = None,
    **hints: Any,
) -> Frames:
    """The frames in a .npy, .npz or .mat file, or in a DCA1000's capture.

        frames = read_cubes("adc_data.bin", chirps="profile.cfg", board="awr1843boost")
        decision = cogradar.analyze(frames.config, frames.scan(frames[0]))

    config: the radar, with its `waveform`; or else
    chirps, board: TI's .cfg or .mmwave.json file, and the name of a board.
    hints: the commands' flags for what a file leaves open: variable, axes, sample_type, lanes,
        iq_order, whole_frames, conjugate and reverse.
    """
    source = RadarSource(chirps=Path(chirps) if chirps else None, board=board)
    resolved = source.resolve(lambda: {"radar": config})
    if resolved.config.waveform is None:
        raise ConfigError("cubes need a config with a waveform, or TI's file of `chirps`")
    return Frames([Path(path)], resolved.config, Hints(**hints), resolved.chirps)
