import pytest

from nl2sql.errors import UsageError
from nl2sql.folders import Folders
from nl2sql.ui.app import make_app
from nl2sql.ui.themes import load_themes
from nl2sql.ui.widgets.text_scroll import TextScroll


async def test_the_palette_switches_and_remembers(using, fake_ollama, tmp_path):
    fake_ollama(models=["qwen3:8b", "tiny"])
    (tmp_path / "pets.csv").write_text("name,legs\ncat,4\n")
    async with using() as user:
        for label in ("theme light", "effort fast", "model pick"):
            await user.palette(label)
        await user.sees("tiny")
        await user.press("2", "ctrl+o")
        await user.enter(str(tmp_path / "pets.csv"))
        await user.sees("Opened pets")
    async with using() as user:
        await user.sees("pets (read-only) │ tiny │ fast")
        assert user.app.theme == "light"
        await user.palette("source demo")
        await user.sees("demo shop (read-only)")
    async with using(effort="thorough") as user:
        await user.sees("demo shop (read-only) │ tiny │ thorough")


async def test_a_user_adds_a_theme_and_rebinds_a_key(using, home):
    (home / "themes").mkdir()
    (home / "themes/mine.toml").write_text('primary = "#ff8800"')
    (home / "themes/bad.toml").write_text('primary = "not a colour"')
    (home / "config.toml").write_text('theme = "mine"\n[keys]\nstep_mode = "ctrl+g"')
    async with using() as user:
        assert user.app.current_theme.primary == "#FF8800"
        await user.sees("is left out", "conversation")
        await user.press("ctrl+t")
        assert "step mode" not in user.status
        await user.press("ctrl+g")
        assert "step mode" in user.status
        await user.press("escape", "?")
        await user.sees("^g        Step mode")


async def test_no_line_of_the_help_wraps_on_a_small_screen(using):
    async with using(size=(80, 24)) as user:
        await user.press("f1")
        await user.sees("Next pane")
        help_text = user.pilot.app.screen.query_one(TextScroll)
        assert help_text.virtual_size.height == help_text.content.plain.count("\n") + 1


def test_an_unknown_key_name_is_refused(home):
    (home / "config.toml").write_text('[keys]\nstepp = "n"')
    with pytest.raises(UsageError, match="cannot bind `stepp`"):
        make_app([])


async def test_damaged_choices_are_reported_and_left_alone(using, home):
    (home / "remembered.json").write_text('{"version": 2}')
    async with using() as user:
        await user.sees("from a newer nl2sql", "conversation")
        await user.palette("theme light")
        assert user.app.theme == "light"
    assert (home / "remembered.json").read_text() == '{"version": 2}'


def luminance(colour):
    shares = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    linear = [s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize(("name", "least"), [("dark", 4.5), ("light", 4.5), ("high-contrast", 7)])
def test_a_shipped_theme_is_readable(home, name, least):
    theme = load_themes(Folders.under(home))[0][name]
    for role in ("foreground", "primary", "secondary", "accent", "success", "warning", "error"):
        darker, lighter = sorted(map(luminance, (getattr(theme, role), theme.background)))
        assert (lighter + 0.05) / (darker + 0.05) >= least, role
