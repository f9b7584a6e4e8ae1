"""All SQL: connections, tables, queries and backup. `Store` is the way in."""
