"""The library's failures, as exceptions."""


class Error(Exception):
    """A call into the library failed. Each part of the location is None where there is none."""

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        node: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.node = node

    def __str__(self) -> str:
        location = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return f"{location}: {self.message}" if location else self.message


class InvalidError(Error, ValueError):
    """A graph, a machine, an array or an option is wrong."""


class NoFitError(Error):
    """No placement fits in the devices' memory, or the memory that a plan needs is not free."""


class OutOfMemoryError(Error, MemoryError):
    """This process ran out of memory."""
