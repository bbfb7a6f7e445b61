-- A text that changes with any migration or grant. A changed row of the catalogue has a new xmin.
WITH relations AS (SELECT oid, xmin FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't' AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S'))
SELECT count(*) || ' ' || sum(hashtext(x::text)) || ' ' || (
  SELECT string_agg(concat(oid, rolsuper, rolinherit, rolcreaterole, rolcreatedb, rolreplication), ' ' ORDER BY oid)
  FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER'))
FROM (
  SELECT xmin FROM relations
  UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid IN (SELECT oid FROM relations)
  UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid IN (SELECT oid FROM relations)
  UNION ALL SELECT xmin FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM relations)
  UNION ALL SELECT xmin FROM pg_description WHERE objoid >= 16384
  UNION ALL SELECT xmin FROM pg_proc WHERE oid >= 16384 OR proacl IS NOT NULL
  UNION ALL SELECT xmin FROM pg_namespace WHERE nspname !~ '^pg_'
  UNION ALL SELECT xmin FROM pg_database WHERE datname = current_database()
  UNION ALL SELECT xmin FROM pg_inherits
  UNION ALL SELECT xmin FROM pg_enum
) changes (x)
