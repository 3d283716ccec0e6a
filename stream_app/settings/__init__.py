"""Settings: a flag beats a `MOODWIRE_*` variable, which beats the TOML file named by `--config`.

Each area defines its own settings in a module of this package, and nothing else has to list them.
Every command imports those modules, so they must be quick to import.
"""

from stream_app.settings.definition import Setting, Settings, prefixed
from stream_app.settings.sources import all_settings, load_settings, with_settings

__all__ = ["Setting", "Settings", "all_settings", "load_settings", "prefixed", "with_settings"]
