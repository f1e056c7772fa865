"""The error that a user can act on."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager

CONTRADICTED = "the results contradict a theorem"  # how the error of a run that is otherwise complete begins


class StudyError(ValueError):
    """Its message names the cause and the remedy, so it is shown without a traceback."""


class TaskError(Exception):
    """What a task raised, as two texts: its description and its traceback. The error itself may not pickle."""


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"the disk is full ({error}). Free some space and repeat the command; finished work is kept."
    if isinstance(error, SystemExit):
        return f"it called exit({error.code!r})"
    return str(error) if isinstance(error, StudyError | OSError) else f"{type(error).__name__}: {error}"


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except (StudyError, OSError) as error:
        print(f"error: {describe(error)}", file=sys.stderr)
        raise SystemExit(1) from None
