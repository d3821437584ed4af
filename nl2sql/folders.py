"""Find the folders in which nl2sql stores things, and those that ship with it."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs


@dataclass(frozen=True)
class Folders:
    """These folders hold the user's settings, saved data and caches."""

    config: Path
    data: Path
    cache: Path

    @classmethod
    def under(cls, home: Path | None) -> "Folders":
        """Return folders inside `home`, or the platform's usual ones if it is None."""
        if home is not None:
            home = home.expanduser().absolute()
            return cls(config=home, data=home, cache=home / "cache")
        platform = platformdirs.PlatformDirs("nl2sql", appauthor=False)
        return cls(platform.user_config_path, platform.user_data_path, platform.user_cache_path)

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def traces(self) -> Path:
        return self.data / "traces"

    @property
    def readings(self) -> Path:
        return self.data / "readings"

    @property
    def prefixes(self) -> Path:
        return self.cache / "prefixes"


def make_private(folder: Path) -> Path:
    """Create a folder that only its owner can read, since ours hold copies of the user's data."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def shipped(name: str) -> Path:
    """Return the folder `themes` or `traces`: inside an installed package, or else beside it."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
