import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from stream.consumer.checkpoint import FORMAT
from stream.sending import send
from tests.stream.helpers import consume, embedded
from tests.stream.stored import BEFORE, FOLDER

target = FOLDER / f"format-{FORMAT}.db"
target.unlink(missing_ok=True)
with TemporaryDirectory() as folder:
    with embedded(Path(folder)) as log:
        send(log, BEFORE[:24])
        consume(log)  # leaves a snapshot
        send(log, BEFORE[24:])  # left for the reader to track
    with closing(sqlite3.connect(log.path)) as db:
        db.execute("PRAGMA journal_mode = DELETE")
        db.execute("PRAGMA page_size = 1024")
        db.execute("VACUUM INTO ?", (str(target),))
print(f"{target.name}: {target.stat().st_size:,} bytes")
