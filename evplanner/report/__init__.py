"""Results as Documents: what the screen, the CSV files and the PDF all show."""
