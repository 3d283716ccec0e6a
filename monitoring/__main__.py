"""`make monitoring`."""

from monitoring.generated import generated_files

for path, text in generated_files().items():
    path.write_text(text)
