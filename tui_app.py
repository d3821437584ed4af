"""Start the app: `python tui_app.py [SOURCE]...`."""

from nl2sql.__main__ import main

if __name__ == "__main__":
    main()
