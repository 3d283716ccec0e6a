"""Messages of other shapes, translated into native ones: field mappings, presets and joins."""
