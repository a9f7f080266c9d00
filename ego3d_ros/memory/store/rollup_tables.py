"""The rollups in a memory file. They are made from the records, and outlast their pruning."""

from ego3d_ros.core.records import WINDOW_NS

FIRST_FORMAT = 3
_FORGOTTEN = "new.agent IN ('', agent) AND last_ns >= new.start_ns AND first_ns < new.end_ns"
CREATE = (
    """CREATE TABLE rollups (
        kind TEXT NOT NULL,           -- Of the runs; or 'place', which only notes a name.
        label TEXT NOT NULL,
        window_ns INTEGER NOT NULL,
        agent TEXT NOT NULL,
        sealed INTEGER NOT NULL,      -- Its records were pruned, so it cannot be made again.
        first_ns INTEGER NOT NULL,
        last_ns INTEGER NOT NULL,
        traits TEXT NOT NULL,         -- JSON: place, colour and state; of a place, what holds it.
        runs BLOB NOT NULL
    )""",
    'CREATE INDEX rollups_by_label ON rollups (kind, label, window_ns)',
    'CREATE INDEX rollups_by_window ON rollups (window_ns, agent, sealed)',
    'CREATE INDEX rollups_sealed ON rollups (kind, label, window_ns) WHERE sealed',
    # Windows to roll up, beside the stale ones. An upgrade only lists them, and so is quick.
    'CREATE TABLE rollup_backlog (start_ns INTEGER PRIMARY KEY)',
    f'INSERT INTO rollup_backlog SELECT DISTINCT start_ns / {WINDOW_NS} * {WINDOW_NS} FROM records',
    # The time of which pruning has left nothing at all.
    'CREATE TABLE pruned (agent TEXT PRIMARY KEY, first_ns INTEGER NOT NULL, '
    'last_ns INTEGER NOT NULL)',
    f"""CREATE TRIGGER range_forgotten AFTER INSERT ON tombstones BEGIN
        INSERT OR IGNORE INTO rollup_backlog
            SELECT window_ns FROM rollups WHERE NOT sealed AND {_FORGOTTEN};
        UPDATE store SET unscrubbed = 2
            WHERE EXISTS (SELECT 1 FROM rollups WHERE sealed AND {_FORGOTTEN});
        DELETE FROM rollups WHERE {_FORGOTTEN};
        DELETE FROM pruned WHERE new.agent IN ('', agent)
            AND first_ns >= new.start_ns AND last_ns <= new.end_ns;
    END""",
)
