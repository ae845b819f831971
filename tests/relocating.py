"""A kept journal names no real folder: a placeholder stands where its home and repository lay."""

import sqlite3
from contextlib import closing

ROOT = "/ROOT"


def relocate(journal, old, new):
    with closing(sqlite3.connect(journal)) as db, db:
        columns = db.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND c.type = 'TEXT'"
        )
        for table, column in columns.fetchall():
            db.execute(f'UPDATE {table} SET "{column}" = replace("{column}", ?, ?)', (old, new))
