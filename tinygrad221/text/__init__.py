"""Users' files, tables and numerals, as people really save and type them."""
