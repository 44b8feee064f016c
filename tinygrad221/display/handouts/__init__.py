"""A worked solution as a document, for every view to print."""
