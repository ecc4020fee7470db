"""Translating what users read. It is gettext and not Qt's own, since the engine's messages need it too."""

from __future__ import annotations

import gettext
from pathlib import Path

from .resources import ROOT

_catalogues = [gettext.NullTranslations()]


def use_language(code: str, folder: Path = ROOT / "resources" / "i18n") -> None:
    """Before the modules that hold text are imported. A language without a catalogue gives English."""
    _catalogues[0] = gettext.translation("vestigia", folder, [code], fallback=True)


def tr(text: str, /, **values: object) -> str:
    """`text` is a literal, so that xgettext finds it. `values` fill its {names}."""
    translated = _catalogues[0].gettext(text)
    return translated.format(**values) if values else translated
