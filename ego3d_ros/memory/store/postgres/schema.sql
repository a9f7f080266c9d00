-- Format 3, in PostgreSQL. The tables are those of a file, where their columns are explained.
-- Text is compared by its bytes, as there. A released format is never edited: add a step.

CREATE TABLE format (number integer NOT NULL);
INSERT INTO format VALUES (3);

CREATE TABLE store (
    uuid text NOT NULL,
    head bigint NOT NULL DEFAULT 0,
    longest_ns bigint NOT NULL DEFAULT 0,
    unscrubbed bigint NOT NULL DEFAULT 0,
    site_version bigint NOT NULL DEFAULT 0
);
INSERT INTO store (uuid) VALUES (gen_random_uuid());

CREATE TABLE records (
    seq bigint PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    revision bigint NOT NULL,
    origin text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    agent text COLLATE "C" NOT NULL,
    start_ns bigint NOT NULL,
    end_ns bigint NOT NULL,
    place text COLLATE "C" NOT NULL,
    label text COLLATE "C" NOT NULL,
    searchable boolean NOT NULL,
    text text COLLATE "C" NOT NULL,
    detail text COLLATE "C" NOT NULL,
    jpeg bytea,
    imported boolean NOT NULL DEFAULT false
);
CREATE INDEX records_by_time ON records (kind, start_ns, end_ns);
CREATE INDEX records_by_agent ON records (agent, kind, start_ns);
CREATE INDEX records_by_label ON records (label, start_ns) WHERE label != '';
CREATE INDEX records_by_place ON records (place, start_ns) WHERE kind IN ('visit', 'imported');
CREATE VIEW searchable AS SELECT seq, text FROM records WHERE searchable;

-- The terms are a file's, so that a word finds the same records in both.
CREATE TABLE search (seq bigint PRIMARY KEY, terms tsvector NOT NULL);
CREATE INDEX search_by_term ON search USING gin (terms);

-- The keyframes that can be searched by appearance, and their regions.
CREATE TABLE views (
    seq bigint PRIMARY KEY,
    detector text COLLATE "C" NOT NULL,
    dimensions bigint NOT NULL,
    x float8 NOT NULL,
    y float8 NOT NULL,
    z float8 NOT NULL
);
CREATE INDEX views_by_spot ON views (x, y);
CREATE TABLE regions (
    seq bigint NOT NULL,
    least_product float8 NOT NULL,  -- With a phrase's unit vector, for the region to be a match.
    embedding halfvec NOT NULL
);
CREATE INDEX regions_by_view ON regions (seq);
ALTER TABLE regions ALTER embedding SET STORAGE PLAIN;

CREATE TABLE embeddings (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    seq bigint NOT NULL,
    model text COLLATE "C" NOT NULL,
    vector bytea NOT NULL,
    UNIQUE (seq, model)
);
CREATE TABLE removals (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, seq bigint NOT NULL);
CREATE TABLE drafts (number bigint PRIMARY KEY, packed bytea NOT NULL);
CREATE TABLE tombstones (
    seq bigint PRIMARY KEY,
    agent text COLLATE "C" NOT NULL,
    start_ns bigint NOT NULL,
    end_ns bigint NOT NULL,
    made_ns bigint NOT NULL,
    id text COLLATE "C" NOT NULL,
    origin text COLLATE "C" NOT NULL
);
CREATE TABLE runs (first_seq bigint PRIMARY KEY, token text NOT NULL);
CREATE TABLE stale_windows (start_ns bigint PRIMARY KEY, seq bigint NOT NULL);

CREATE TABLE peers (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    agent text COLLATE "C" NOT NULL,
    store text COLLATE "C" NOT NULL,
    cursor bigint NOT NULL,
    run text NOT NULL,
    told bigint NOT NULL,
    contact_ns bigint,
    synced_ns bigint,
    skew_ns bigint NOT NULL,
    clash_ns bigint,
    rejected bigint NOT NULL,
    alias text COLLATE "C" NOT NULL DEFAULT '',
    heard bigint NOT NULL DEFAULT 0,
    heard_run text NOT NULL DEFAULT '',
    unerased_there boolean NOT NULL DEFAULT false,
    unerased_here boolean NOT NULL DEFAULT false,
    UNIQUE (agent, store)
);
CREATE TABLE place_copies (
    store text COLLATE "C" PRIMARY KEY,
    digest text NOT NULL,
    lacking text NOT NULL,
    agreed bigint NOT NULL
);
CREATE TABLE other_formats (
    agent text COLLATE "C" PRIMARY KEY,
    format bigint NOT NULL,
    seen_ns bigint NOT NULL
);
-- The fleet nodes of the last days. A file has only one, and no such table.
CREATE TABLE fleet_nodes (
    name text COLLATE "C" PRIMARY KEY,
    reach text NOT NULL,
    detail_days float8 NOT NULL,
    summary_days float8 NOT NULL,
    seen timestamptz NOT NULL
);

CREATE TABLE site_objects (
    key text COLLATE "C" PRIMARY KEY,
    site text COLLATE "C" NOT NULL,
    label text COLLATE "C" NOT NULL,
    x float8 NOT NULL,
    y float8 NOT NULL,
    first_ns bigint NOT NULL,
    gone_ns bigint NOT NULL,
    closed_ns bigint NOT NULL,
    from_ns bigint NOT NULL,
    to_ns bigint NOT NULL,
    confirmed boolean NOT NULL,
    version bigint NOT NULL,
    evidence text NOT NULL
);
CREATE INDEX site_objects_by_spot ON site_objects (site, x, y, closed_ns);
CREATE TABLE site_looks (
    site text COLLATE "C" NOT NULL,
    start_ns bigint NOT NULL,
    episode text COLLATE "C" NOT NULL,
    agent text COLLATE "C" NOT NULL,
    x float8 NOT NULL,
    y float8 NOT NULL,
    radius_m float8 NOT NULL,
    PRIMARY KEY (site, start_ns, episode)
);
CREATE TABLE site_backlog (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    start_ns bigint NOT NULL,
    episode text COLLATE "C" NOT NULL
);
CREATE INDEX site_backlog_by_time ON site_backlog (start_ns);

CREATE TABLE rollups (
    kind text COLLATE "C" NOT NULL,
    label text COLLATE "C" NOT NULL,
    window_ns bigint NOT NULL,
    agent text COLLATE "C" NOT NULL,
    sealed boolean NOT NULL,
    first_ns bigint NOT NULL,
    last_ns bigint NOT NULL,
    traits text NOT NULL,
    runs bytea NOT NULL
);
CREATE INDEX rollups_by_label ON rollups (kind, label, window_ns);
CREATE INDEX rollups_by_window ON rollups (window_ns, agent, sealed);
CREATE INDEX rollups_by_agent ON rollups (agent, kind, label, window_ns);
CREATE INDEX rollups_sealed ON rollups (kind, label, window_ns) WHERE sealed;
CREATE TABLE rollup_backlog (start_ns bigint PRIMARY KEY);
CREATE TABLE pruned (
    agent text COLLATE "C" PRIMARY KEY,
    first_ns bigint NOT NULL,
    last_ns bigint NOT NULL
);

ALTER TABLE records ALTER jpeg SET STORAGE EXTERNAL;

-- The planner's statistics are samples, which outlast an erasure. So it gets none of what was seen.
DO $$
DECLARE
    field record;
BEGIN
    FOR field IN
        SELECT attrelid::regclass AS relation, attname FROM pg_attribute
        JOIN pg_class ON attrelid = pg_class.oid
        WHERE relnamespace = 'ego3d'::regnamespace AND relkind = 'r' AND attnum > 0
            AND atttypid NOT IN ('bigint'::regtype, 'boolean'::regtype)
            AND attname NOT IN ('agent', 'kind', 'origin')
    LOOP
        EXECUTE format('ALTER TABLE %s ALTER %I SET STATISTICS 0', field.relation, field.attname);
    END LOOP;
END $$;

CREATE FUNCTION records_removed() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$
DECLARE
    seqs bigint[] := ARRAY(SELECT seq FROM removed);
BEGIN
    DELETE FROM search WHERE seq = ANY(seqs);
    DELETE FROM views WHERE seq = ANY(seqs);
    DELETE FROM regions WHERE seq = ANY(seqs);
    DELETE FROM embeddings WHERE seq = ANY(seqs);
    INSERT INTO removals (seq) SELECT seq FROM removed WHERE searchable ORDER BY seq;
    RETURN NULL;
END $$;
CREATE TRIGGER records_removed AFTER DELETE ON records REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION records_removed();

CREATE FUNCTION range_forgotten() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT AS $$
BEGIN
    WITH gone AS (
        DELETE FROM rollups
        WHERE new.agent IN ('', agent) AND last_ns >= new.start_ns AND first_ns < new.end_ns
        RETURNING window_ns, sealed
    )
    INSERT INTO rollup_backlog SELECT window_ns FROM gone WHERE NOT sealed ON CONFLICT DO NOTHING;
    DELETE FROM pruned
    WHERE new.agent IN ('', agent) AND first_ns >= new.start_ns AND last_ns <= new.end_ns;
    RETURN NULL;
END $$;
CREATE TRIGGER range_forgotten AFTER INSERT ON tombstones
    FOR EACH ROW EXECUTE FUNCTION range_forgotten();

-- SQLite's functions, as far as the stores' queries use them.
CREATE FUNCTION instr(text, text) RETURNS integer IMMUTABLE PARALLEL SAFE RETURN strpos($1, $2);
CREATE FUNCTION min(bigint, bigint) RETURNS bigint IMMUTABLE PARALLEL SAFE RETURN least($1, $2);
CREATE FUNCTION max(bigint, bigint) RETURNS bigint IMMUTABLE PARALLEL SAFE RETURN greatest($1, $2);
-- PostgreSQL cannot parse a NUL or half a surrogate pair, so those are left out.
CREATE FUNCTION parsed(text) RETURNS json STABLE PARALLEL SAFE RETURN (
    CASE WHEN strpos($1, '\u') = 0 THEN $1
    ELSE regexp_replace($1, '(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\u0000|\\ud[89a-f]..', '\1', 'g') END
)::json;
-- `detail` is JSON or empty: the server's checksums see to damage.
CREATE FUNCTION json_valid(text) RETURNS boolean IMMUTABLE PARALLEL SAFE RETURN $1 != '';
CREATE FUNCTION steps(text) RETURNS text[] IMMUTABLE PARALLEL SAFE
    RETURN string_to_array(translate(substr($1, 3), '[]', '.'), '.');
CREATE FUNCTION json_extract(text, text) RETURNS text STABLE PARALLEL SAFE
    RETURN parsed($1) #>> steps($2);
CREATE FUNCTION json_each(document text, path text) RETURNS TABLE (value text) STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT json_array_elements_text(parsed(document) #> steps(path));
END;
