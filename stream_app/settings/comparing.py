"""Hashes of the settings that can change results, so that an alert can tell when workers disagree."""

import hashlib
from pathlib import Path

import msgspec

from stream_app.settings import cores, kafka, security, worker
from stream_app.settings.definition import Secret, Setting, Settings
from stream_app.settings.registry import CLIENT_SETTINGS
from stream_app.settings.sources import all_settings

# Workers may differ in how they connect and run. Any other setting, also a new one, counts.
_MAY_DIFFER = {
    each
    for module in (cores, kafka, security, worker)
    for each in vars(module).values()
    if isinstance(each, Setting)
} | set(CLIENT_SETTINGS.values())


def setting_hashes(settings: Settings) -> dict[str, str]:
    """A short hash of each such setting that is not at its default, by name.

    Paths are left out, since they may differ by machine. Models are compared by their versions instead.
    """
    defaults = Settings({each: value for each, value in settings.given.items() if each in _MAY_DIFFER})
    return {
        setting.name: hashlib.sha256(msgspec.json.encode(value, enc_hook=str, order="sorted")).hexdigest()[:8]
        for setting in all_settings().values()
        if (value := settings.given.get(setting)) is not None
        and not (setting in _MAY_DIFFER or isinstance(setting, Secret) or isinstance(value, Path))
        and value != defaults[setting]
    }
