-- What the login, or a role that it can become, may do besides reading, as the JSON of a power.
WITH roles AS MATERIALIZED (SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER')),
schemas AS (SELECT * FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'),
powers (rank, what, fix, reads) AS (
  SELECT 1, 'is a superuser', NULL, false FROM roles WHERE rolsuper
  UNION SELECT 2, 'can create roles or databases, or replicate', NULL, false FROM roles WHERE rolcreaterole OR rolcreatedb OR rolreplication
  UNION SELECT 3, 'belongs to ' || rolname, NULL, false FROM roles
  WHERE rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend', 'pg_write_all_data')
  UNION SELECT 4, 'can change ' || c.oid::regclass,
    CASE WHEN c.relkind = 'S' AND has_sequence_privilege('public', c.oid, 'USAGE, UPDATE')
      THEN format('REVOKE USAGE, UPDATE ON %s FROM PUBLIC;', c.oid::regclass)
    WHEN has_table_privilege('public', c.oid, 'DELETE, TRUNCATE') OR has_any_column_privilege('public', c.oid, 'INSERT, UPDATE')
      THEN format('REVOKE INSERT, UPDATE, DELETE, TRUNCATE ON %s FROM PUBLIC;', c.oid::regclass) END, false
  FROM pg_class c JOIN schemas n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND EXISTS (
    SELECT FROM roles r WHERE c.relowner = r.oid OR CASE c.relkind
      WHEN 'S' THEN has_sequence_privilege(r.oid, c.oid, 'USAGE, UPDATE')
      ELSE has_table_privilege(r.oid, c.oid, 'DELETE, TRUNCATE') OR has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE') END)
  UNION SELECT 5, 'can create tables in the schema ' || n.nspname,
    CASE WHEN has_schema_privilege('public', n.oid, 'CREATE') THEN format('REVOKE CREATE ON SCHEMA %I FROM PUBLIC;', n.nspname) END, false
  FROM schemas n WHERE EXISTS (SELECT FROM roles r WHERE has_schema_privilege(r.oid, n.oid, 'CREATE'))
  UNION SELECT 6, 'can create schemas',
    CASE WHEN has_database_privilege('public', current_database(), 'CREATE') THEN format('REVOKE CREATE ON DATABASE %I FROM PUBLIC;', current_database()) END, false
  FROM roles r WHERE has_database_privilege(r.oid, current_database(), 'CREATE')
  -- A function that runs with its owner's rights cannot write in a read-only transaction, but reads past any privilege.
  UNION SELECT 7, 'can call ' || p.oid::regprocedure,
    CASE WHEN has_function_privilege('public', p.oid, 'EXECUTE') THEN format('REVOKE EXECUTE ON ROUTINE %s FROM PUBLIC;', p.oid::regprocedure) END,
    NOT outside
  FROM pg_proc p, LATERAL (
    SELECT p.proname ~ '^(pg_read_(binary_)?file|pg_ls_dir|pg_stat_file|pg_file_(write|rename|unlink)|lo_(im|ex)port|pg_reload_conf|pg_promote|dblink(_connect|_connect_u|_exec)?)$'
  ) f (outside)
  WHERE (outside OR p.prosecdef AND p.prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype))
    AND EXISTS (SELECT FROM roles r WHERE has_function_privilege(r.oid, p.oid, 'EXECUTE')))
SELECT json_build_object('what', what, 'fix', fix, 'reads', reads) FROM powers ORDER BY rank, what
