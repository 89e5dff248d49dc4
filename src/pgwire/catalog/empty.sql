-- The tables that clients ask about and that have no rows here.
CREATE TABLE pg_am (oid oid, amname text, amhandler text, amtype text);
CREATE TABLE pg_attrdef (oid oid, adrelid oid, adnum int2, adbin text);
CREATE TABLE pg_auth_members (roleid oid, member oid, grantor oid, admin_option bool);
CREATE TABLE pg_collation (oid oid, collname text, collnamespace oid, collowner oid,
    collprovider text, collisdeterministic bool, collencoding int, collcollate text, collctype text);
CREATE TABLE pg_constraint (oid oid, conname text, connamespace oid, contype text,
    condeferrable bool, condeferred bool, convalidated bool, conrelid oid, contypid oid,
    conindid oid, conparentid oid, confrelid oid, confupdtype text, confdeltype text,
    confmatchtype text, conislocal bool, coninhcount int, connoinherit bool, conkey int2[],
    confkey int2[], conbin text);
CREATE TABLE pg_depend (classid oid, objid oid, objsubid int, refclassid oid, refobjid oid,
    refobjsubid int, deptype text);
CREATE TABLE pg_enum (oid oid, enumtypid oid, enumsortorder float4, enumlabel text);
CREATE TABLE pg_extension (oid oid, extname text, extowner oid, extnamespace oid,
    extrelocatable bool, extversion text);
CREATE TABLE pg_foreign_server (oid oid, srvname text, srvowner oid, srvfdw oid, srvoptions text[]);
CREATE TABLE pg_foreign_table (ftrelid oid, ftserver oid, ftoptions text[]);
CREATE TABLE pg_index (indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2,
    indisunique bool, indisprimary bool, indisexclusion bool, indimmediate bool,
    indisclustered bool, indisvalid bool, indisready bool, indislive bool, indisreplident bool,
    indkey int2[], indcollation oid[], indclass oid[], indoption int2[], indexprs text,
    indpred text);
CREATE TABLE pg_indexes (schemaname text, tablename text, indexname text, "tablespace" text,
    indexdef text);
CREATE TABLE pg_inherits (inhrelid oid, inhparent oid, inhseqno int, inhdetachpending bool);
CREATE TABLE pg_language (oid oid, lanname text, lanowner oid, lanispl bool, lanpltrusted bool);
CREATE TABLE pg_matviews (schemaname text, matviewname text, matviewowner text, "tablespace" text,
    hasindexes bool, ispopulated bool, definition text);
CREATE TABLE pg_opclass (oid oid, opcmethod oid, opcname text, opcnamespace oid, opcintype oid,
    opcdefault bool);
CREATE TABLE pg_partitioned_table (partrelid oid, partstrat text, partnatts int2, partattrs int2[]);
CREATE TABLE pg_policy (oid oid, polname text, polrelid oid, polcmd text, polpermissive bool,
    polroles oid[], polqual text, polwithcheck text);
CREATE TABLE pg_publication (oid oid, pubname text, pubowner oid, puballtables bool);
CREATE TABLE pg_publication_rel (oid oid, prpubid oid, prrelid oid);
CREATE TABLE pg_range (rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid);
CREATE TABLE pg_rewrite (oid oid, rulename text, ev_class oid, ev_type text, ev_enabled text);
CREATE TABLE pg_sequence (seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8,
    seqmax int8, seqmin int8, seqcache int8, seqcycle bool);
CREATE TABLE pg_shdescription (objoid oid, classoid oid, description text);
CREATE TABLE pg_statistic_ext (oid oid, stxrelid oid, stxname text, stxnamespace oid, stxowner oid,
    stxstattarget int, stxkeys int2[], stxkind text[]);
CREATE TABLE pg_trigger (oid oid, tgrelid oid, tgparentid oid, tgname text, tgfoid oid, tgtype int2,
    tgenabled text, tgisinternal bool, tgconstrrelid oid, tgconstraint oid, tgdeferrable bool,
    tginitdeferred bool, tgnargs int2, tgargs text);

CREATE TABLE standard.table_constraints (constraint_catalog text, constraint_schema text,
    constraint_name text, table_catalog text, table_schema text, table_name text,
    constraint_type text, is_deferrable text, initially_deferred text, enforced text);
CREATE TABLE standard.key_column_usage (constraint_catalog text, constraint_schema text,
    constraint_name text, table_catalog text, table_schema text, table_name text, column_name text,
    ordinal_position int, position_in_unique_constraint int);
CREATE TABLE standard.constraint_column_usage (table_catalog text, table_schema text,
    table_name text, column_name text, constraint_catalog text, constraint_schema text,
    constraint_name text);
CREATE TABLE standard.referential_constraints (constraint_catalog text, constraint_schema text,
    constraint_name text, unique_constraint_catalog text, unique_constraint_schema text,
    unique_constraint_name text, match_option text, update_rule text, delete_rule text);
