"""Errors that a user can mend. Each message names the cause; `code` is what the service sends."""


class CogradarError(Exception):
    """The base of all errors that a user can mend. The message names the cause."""

    code = "error"


class ConfigError(CogradarError, ValueError):
    """A config, scenario or recipe that is malformed or cannot work."""

    code = "invalid_config"


class ScanError(CogradarError, ValueError):
    """A scan that cannot be read or does not suit the radar."""

    code = "invalid_scan"


class ModelError(CogradarError, ValueError):
    """A model that is unknown, damaged, or made for another radar."""

    code = "invalid_model"
