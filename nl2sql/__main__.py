"""Start the `nl2sql` command."""

import gc


def main() -> None:
    """Run the command line, with the garbage collector tuned for a quick start and exit."""
    # Imports make many objects and no garbage. At the default of 700 they are scanned repeatedly.
    gc.set_threshold(50_000)
    from nl2sql.cli.main import main as run_command

    try:
        run_command()
    finally:
        gc.freeze()  # Otherwise they would be scanned once more at exit.


if __name__ == "__main__":
    main()
