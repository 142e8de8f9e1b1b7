"""What the package raises. Each message names the cause and the mend."""


class GrainpackError(Exception):
    """The base of the others."""


class InputError(GrainpackError, ValueError):
    """An argument, a setting or the content of a file is unusable."""


class FileError(GrainpackError, OSError):
    """The system refused to read or write the file at `path`."""

    path: str | None = None


class DeviceError(GrainpackError, RuntimeError):
    """The GPU is missing, failed or was lost."""


class NotConvergedError(GrainpackError, RuntimeError):
    """A run or a solver ended without reaching its goal. A run also gives the figures of its last batch."""

    steps: int = 0
    reason: str = ""
    residual: float | None = None
    tolerance: float | None = None
    pressure_ratio: float | None = None


class GrainpackWarning(UserWarning):
    """A doubt about an input, or something that a format cannot hold."""
