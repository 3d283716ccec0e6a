from pathlib import Path

from stream_app.settings.reference import with_current_table

PAGE = Path(__file__).parents[3] / "docs/settings.md"


def test_the_docs_list_the_settings_as_the_code_defines_them():
    page = PAGE.read_text()
    assert "| `bootstrap_servers` | localhost:9092 |" in page
    assert page == with_current_table(page), "run: python -m stream_app.settings.reference docs/settings.md"
