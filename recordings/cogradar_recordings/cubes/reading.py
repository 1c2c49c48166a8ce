"""The library's way to a file of cubes."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from cogradar import ConfigError, RadarConfig
from cogradar_recordings.cubes.chirp_files import sort_files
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
    """The frames in a .npy, .npz or .mat file, a DCA1000's capture or Infineon's recording.

        frames = read_cubes("adc_data.bin", chirps="profile.cfg", board="awr1843boost")
        decision = cogradar.analyze(frames.config, frames.scan(frames[0]))

    config: the radar, with its `waveform`; or else
    chirps, board: TI's .cfg or .mmwave.json, or Infineon's config.json, and the name of a board.
    hints: the commands' flags for what a file leaves open: variable, axes, sample_type, lanes,
        iq_order, reordered, whole_frames, decode_bpm, motion, conjugate and reverse.
    """
    files = sort_files([Path(path)], Path(chirps) if chirps else None, None)
    if not files.samples:
        raise ConfigError(f"{path} holds chirps and no samples; pass it as `chirps`")
    resolved = RadarSource(chirps=files.chirps, board=board).resolve(lambda: {"radar": config})
    if resolved.config.waveform is None:
        raise ConfigError("cubes need a config with a waveform, or the maker's file of `chirps`")
    return Frames(files.samples, resolved.config, Hints(**hints), resolved.chirps)
