"""A memory in PostgreSQL. Only this package imports psycopg, which is an extra."""
