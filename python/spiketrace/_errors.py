"""The errors that are more specific than ValueError and TypeError."""


class DivergenceError(ValueError):
    """A state, loss or gradient is no longer finite. The parameters keep their last good values."""


class FileError(OSError, ValueError):
    """A file cannot be read or written, or its content is malformed."""
