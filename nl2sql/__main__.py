"""Start the command."""

import gc


def main() -> None:
    # Imports make many objects and no garbage, and the usual 700 has them scanned over and over.
    gc.set_threshold(50_000)
    from nl2sql.cli.main import main as run_command

    try:
        run_command()
    finally:
        gc.freeze()  # or they would be scanned once more on the way out


if __name__ == "__main__":
    main()
