"""Word files. They need the extra `docx`, so nothing here is imported before one is met."""
