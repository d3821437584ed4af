"""Read the colour themes, both the TOML files that ship with the app and the user's own."""

from pathlib import Path

from textual.color import Color, ColorParseError
from textual.theme import Theme

from nl2sql.folders import Folders, shipped
from nl2sql.storage import read_toml

THEME_VERSION = 1


def load_themes(folders: Folders) -> tuple[dict[str, Theme], list[str]]:
    """Return the themes by name, and what is wrong with any file that was left out."""
    themes: dict[str, Theme] = {}
    problems = []
    for folder in (shipped("themes"), folders.config / "themes"):
        for path in sorted(folder.glob("*.toml")):
            try:
                themes[path.stem] = _read(path)
            except (OSError, ValueError, ColorParseError) as error:
                problems.append(f"The theme {path} is left out: {error}. Correct the file.")
    return themes, problems


def _read(path: Path) -> Theme:
    given = read_toml(path)
    if given.get("version", THEME_VERSION) != THEME_VERSION:
        raise ValueError(f"it is not in theme version {THEME_VERSION}")
    is_dark = bool(given.get("dark", True))
    base = shipped("themes") / ("dark.toml" if is_dark else "light.toml")
    values = read_toml(base)
    if unknown := sorted(given.keys() - values.keys()):
        raise ValueError(f"`{unknown[0]}` is none of {', '.join(values)}")
    names = values.keys() - {"version", "dark"}
    colours = {name: Color.parse(str((values | given)[name])).hex for name in names}
    return Theme(
        name=path.stem,
        dark=is_dark,
        surface=colours["background"],
        text_alpha=1,
        **colours,  # type: ignore[arg-type]
    )
