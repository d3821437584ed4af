"""Where things are stored, and where the files that ship with the app are."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs


@dataclass(frozen=True)
class Folders:
    config: Path
    data: Path
    cache: Path

    @classmethod
    def under(cls, home: Path | None) -> "Folders":
        """Everything under `home`, or the platform's own folders without one."""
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


def make_private(folder: Path) -> Path:
    """Create a folder that only its owner can read, since ours hold copies of their data."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def shipped(name: str) -> Path:
    """`themes` or `traces`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
