"""The tables. A gradebook's version is the number of migrations it has had.

Never edit a released migration: append one.
"""

APPLICATION_ID = int.from_bytes(b"mlgr")

MIGRATIONS: list[tuple[str, ...]] = [
    (
        "CREATE TABLE assignments (name TEXT PRIMARY KEY, questions TEXT, outline TEXT)",
        "CREATE TABLE students (id TEXT PRIMARY KEY, name TEXT, email TEXT) WITHOUT ROWID",
        # `attempt` is the latest. `revision`, and a mark's `version`, are no longer used.
        """CREATE TABLE enrolments (
            assignment TEXT, student TEXT, lms TEXT NOT NULL, attempt INTEGER,
            revision INTEGER NOT NULL DEFAULT 0, extension TEXT, excused TEXT,
            PRIMARY KEY (assignment, student)) WITHOUT ROWID""",
        # `files` is the digest of a path-to-digest table. `latest` is the latest time ever
        # stated for these files, in Unix seconds, and orders the attempts.
        """CREATE TABLE attempts (
            id INTEGER PRIMARY KEY, assignment TEXT, student TEXT, files BLOB, result BLOB,
            submitted_at TEXT, latest REAL, recorded_at TEXT, problem TEXT,
            UNIQUE (assignment, student, files))""",
        """CREATE TABLE scores (
            attempt INTEGER, question TEXT, verdict TEXT, score REAL, max_score REAL,
            likeness TEXT, answer BLOB, PRIMARY KEY (attempt, question)) WITHOUT ROWID""",
        "CREATE TABLE blobs (digest BLOB PRIMARY KEY, data BLOB)",
        "CREATE TABLE uses (attempt INT, digest BLOB, PRIMARY KEY (attempt, digest)) WITHOUT ROWID",
        "CREATE INDEX uses_by_digest ON uses (digest)",
        """CREATE TABLE attachments (
            assignment TEXT, name TEXT, data BLOB, PRIMARY KEY (assignment, name))""",
        # A mark holds for `attempt`. The row outlives a removed mark, so versions only rise.
        """CREATE TABLE marks (
            assignment TEXT, student TEXT, question TEXT, mark TEXT, attempt INTEGER,
            version INTEGER NOT NULL DEFAULT 0, split INTEGER NOT NULL DEFAULT 0,
            PRIMARY KEY (assignment, student, question)) WITHOUT ROWID""",
        """CREATE TABLE rubrics (
            assignment TEXT, question TEXT, start TEXT, PRIMARY KEY (assignment, question))""",
        """CREATE TABLE rubric_items (
            id INTEGER PRIMARY KEY, assignment TEXT, question TEXT, points REAL, comment TEXT,
            version INTEGER NOT NULL DEFAULT 0, deleted INTEGER NOT NULL DEFAULT 0)""",
        # Append-only. The rows of one `set_marks` share a `change`.
        """CREATE TABLE history (
            id INTEGER PRIMARY KEY, assignment TEXT, student TEXT, question TEXT, what TEXT,
            stamp TEXT, change INTEGER, old_mark TEXT, old_attempt INTEGER, new_mark TEXT)""",
        "CREATE INDEX history_by_student ON history (assignment, student)",
        "CREATE INDEX history_by_change ON history (change)",
    ),
    (
        # Work is received before it is graded, so an attempt's `result` may be NULL. `graded` is
        # the last attempt that counted and was graded. While `attempt` differs, the student waits.
        "ALTER TABLE enrolments ADD COLUMN graded INTEGER",
        "UPDATE enrolments SET graded = attempt",
        # Why each of an attempt's other files could not be read, so that a regrade meets that too.
        "ALTER TABLE attempts ADD COLUMN refused TEXT NOT NULL DEFAULT '{}'",
        # A blob with `parts` has no data of its own. It is the blobs with those digests, joined.
        "ALTER TABLE blobs ADD COLUMN parts BLOB",
    ),
    (
        # An item keeps its number, and so its key, when others are deleted.
        "ALTER TABLE rubric_items ADD COLUMN number INTEGER",
        """UPDATE rubric_items AS this SET number = (
            SELECT count(*) FROM rubric_items WHERE assignment = this.assignment
            AND question = this.question AND id <= this.id AND NOT deleted) WHERE NOT deleted""",
        # A mark notes the automatic score that it was given over.
        """UPDATE marks SET mark = json_set(mark, '$.automatic', (
            SELECT total(score) FROM scores
            WHERE attempt = marks.attempt AND question = marks.question)) WHERE mark NOT NULL""",
        # `attempt` is now the latest. Another counts if staff have `chosen` it, or as the best.
        "ALTER TABLE enrolments ADD COLUMN chosen INTEGER",
        # The first time stated for these files; whether they missed a regrade; and whether
        # `--replace` put others in their place.
        "ALTER TABLE attempts ADD COLUMN first_at TEXT",
        "ALTER TABLE attempts ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE attempts ADD COLUMN withdrawn INTEGER NOT NULL DEFAULT 0",
        # The enrolment has the LMS's word only on the latest attempt.
        "ALTER TABLE attempts ADD COLUMN called_late INTEGER NOT NULL DEFAULT 0",
        """UPDATE attempts SET first_at = submitted_at,
            called_late = id IN (SELECT attempt FROM enrolments
                WHERE attempt NOT NULL AND json_extract(lms, '$.late') = 'yes'),
            outdated = id NOT IN (SELECT attempt FROM enrolments WHERE attempt NOT NULL)""",
        # `marks` has the last mark given, and this each attempt's own. NULL: it was removed.
        """CREATE TABLE attempt_marks (
            attempt INTEGER, question TEXT, mark TEXT,
            PRIMARY KEY (attempt, question)) WITHOUT ROWID""",
        """INSERT OR IGNORE INTO attempt_marks SELECT attempt, question, mark FROM marks
            WHERE attempt NOT NULL AND mark NOT NULL""",
        "ALTER TABLE history ADD COLUMN attempt INTEGER",  # the one that was marked
        """CREATE TABLE mailings (
            assignment TEXT, address TEXT, report BLOB, confirmed INTEGER,
            PRIMARY KEY (assignment, address)) WITHOUT ROWID""",
        # A digest of the pictures, files and saved outputs that a mark also rests on.
        "ALTER TABLE scores ADD COLUMN evidence TEXT NOT NULL DEFAULT ''",
        # What made its result: see `Attempts.record`.
        "ALTER TABLE attempts ADD COLUMN graded_by BLOB",
    ),
]
