"""What the package raises. Each message names the cause and the mend."""


class GrainpackError(Exception):
    """The base of the others."""


class InputError(GrainpackError, ValueError):
    """An argument, a setting or the content of a file is unusable."""


class FileError(GrainpackError, OSError):
    """The system refused to read or write a file."""


class DeviceError(GrainpackError, RuntimeError):
    """The GPU is missing, failed or was lost."""


class NotConvergedError(GrainpackError, RuntimeError):
    """A run or a solver ended without reaching its goal."""


class GrainpackWarning(UserWarning):
    """A doubt about an input, or something that a format cannot hold."""
