"""The reader of delimited text and spreadsheet rows."""
