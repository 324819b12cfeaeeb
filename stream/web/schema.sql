-- The web view's index of the results topic. Times are Unix seconds of event time.

CREATE TABLE IF NOT EXISTS progress (revision INTEGER NOT NULL, positions BLOB);
INSERT INTO progress SELECT 0, NULL WHERE NOT EXISTS (SELECT * FROM progress);

CREATE TABLE IF NOT EXISTS watches (
    name TEXT PRIMARY KEY,
    time REAL,  -- of the newest result
    step REAL,  -- the shortest gap seen between two results' times
    finished INTEGER NOT NULL DEFAULT 0,  -- stories with a final assignment
    clutter INTEGER NOT NULL DEFAULT 0,  -- those of them in no event
    rejected INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE IF NOT EXISTS events (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    watch TEXT NOT NULL,
    id TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'live',
    survivor INTEGER,  -- always the last one in a chain of merges
    born REAL NOT NULL,
    changed REAL NOT NULL,
    name TEXT,
    title TEXT NOT NULL DEFAULT '',
    keywords TEXT NOT NULL DEFAULT '[]',
    terms TEXT NOT NULL DEFAULT '',  -- what a search looks in
    news INTEGER NOT NULL DEFAULT 0,
    social INTEGER NOT NULL DEFAULT 0,
    image TEXT,
    lat REAL,
    lon REAL,
    UNIQUE (watch, id)
);
CREATE INDEX IF NOT EXISTS events_by_survivor ON events (survivor) WHERE survivor IS NOT NULL;

CREATE TABLE IF NOT EXISTS changes (
    key INTEGER PRIMARY KEY,
    event INTEGER NOT NULL,
    time REAL NOT NULL,
    change TEXT NOT NULL,
    other TEXT
);
CREATE INDEX IF NOT EXISTS changes_by_event ON changes (event);

CREATE TABLE IF NOT EXISTS stories (
    key INTEGER PRIMARY KEY,
    watch TEXT NOT NULL,
    id TEXT NOT NULL,
    is_news INTEGER NOT NULL,
    published REAL NOT NULL,
    event INTEGER,
    probability REAL NOT NULL DEFAULT 0,
    is_copy INTEGER NOT NULL DEFAULT 0,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    words BLOB NOT NULL,
    url TEXT,
    image TEXT,
    source TEXT,
    lat REAL,
    lon REAL,
    UNIQUE (id, is_news, watch)
);
-- Every count over time is answered from this index alone.
CREATE INDEX IF NOT EXISTS stories_by_event ON stories (event, published, is_news, is_copy)
    WHERE event IS NOT NULL;

CREATE TABLE IF NOT EXISTS alerts (
    key INTEGER PRIMARY KEY,
    watch TEXT NOT NULL,
    event INTEGER NOT NULL,
    record BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS alerts_by_event ON alerts (event);

CREATE TABLE IF NOT EXISTS rejections (key INTEGER PRIMARY KEY, record BLOB NOT NULL);
