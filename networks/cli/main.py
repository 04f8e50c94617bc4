"""The entry point, which imports nothing slow until it can catch an interrupt."""

import io
import sys

from networks.extras import MissingExtraError


def main() -> None:
    """Run `chancalc`. Bad input becomes one line on standard error and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A closed pipe is then met inside the command, which ends quietly.
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    try:
        from networks.cli.app import app

        app(prog_name="chancalc")
    except KeyboardInterrupt:
        sys.exit(130)
    except MemoryError:
        sys.exit("error: out of memory")
    except (ValueError, TypeError, MissingExtraError) as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"error: {cause}")
