-- Every table and view outside the server's own schemas, as the JSON of a relation.
WITH roles AS MATERIALIZED (SELECT oid FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER'))
SELECT json_build_object(
  'oid', c.oid::int8, 'namespace', n.nspname, 'name', c.relname, 'kind', c.relkind,
  'onPath', pg_table_is_visible(c.oid), 'partition', c.relispartition,
  'comment', obj_description(c.oid, 'pg_class'),
  'definition', CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid, true) END,
  'parents', ARRAY(SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid),
  'public', has_any_column_privilege('public', c.oid, 'SELECT'),
  'columns', ARRAY(
    SELECT json_build_object(
      'number', a.attnum, 'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod), 'notNull', a.attnotnull,
      'text', t.typcategory = 'S', 'binary', 'bytea'::regtype IN (t.oid, t.typbasetype),
      'generated', a.attgenerated <> '', 'comment', col_description(c.oid, a.attnum),
      'values', CASE WHEN t.typtype = 'e' THEN ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) END,
      'readable', has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT'),
      'reachable', EXISTS (SELECT FROM roles r WHERE has_column_privilege(r.oid, c.oid, a.attnum, 'SELECT')))
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum),
  'keys', ARRAY(
    SELECT json_build_object('from', conkey, 'target', confrelid::int8, 'to', confkey)
    FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('p', 'f') AND conparentid = 0 ORDER BY oid),
  'reads', ARRAY(
    SELECT json_build_object('target', d.refobjid::int8, 'number', d.refobjsubid)
    FROM pg_rewrite w JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
    WHERE w.ev_class = c.oid AND w.ev_type = '1' AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> c.oid),
  -- A reference to a whole row is recorded nowhere but in the parse tree.
  'wholeRows', EXISTS (SELECT FROM pg_rewrite w WHERE w.ev_class = c.oid AND w.ev_action::text LIKE '%:varattno 0 %'),
  -- A materialized view keeps what a function read with its owner's rights.
  'opaque', c.relkind = 'm' AND EXISTS (
    SELECT FROM pg_rewrite w JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
    JOIN pg_proc p ON d.refclassid = 'pg_proc'::regclass AND p.oid = d.refobjid JOIN pg_language l ON l.oid = p.prolang
    WHERE w.ev_class = c.oid AND l.lanname NOT IN ('c', 'internal')))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
ORDER BY NOT pg_table_is_visible(c.oid), n.nspname, c.relname
