"""Define the errors that are meant for the user. Each message names the cause and the next step."""


class Nl2sqlError(Exception):
    """An error of this family is shown to the user as its message, never as a traceback."""


class UsageError(Nl2sqlError):
    """A flag, a setting or a question cannot be used."""


class SourceError(Nl2sqlError):
    """A source cannot be opened or read."""


class ModelError(Nl2sqlError):
    """A model cannot be reached, loaded or asked."""


def unusable_file_error(error: OSError) -> SourceError:
    """Turn the system's error about a file into one that tells the user what to check."""
    return SourceError(
        f"{error.filename or 'A file'} cannot be used ({error.strerror or error}). "
        "Check the path, its permissions and the free space."
    )
