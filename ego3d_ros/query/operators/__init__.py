"""One function for each operation of a query. Each takes rows from any source."""
