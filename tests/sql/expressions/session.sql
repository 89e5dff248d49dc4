-- Functions whose values come from the session.

SELECT is_member('admins'), is_account_group_member(NULL);
--> false | NULL

SELECT count(DISTINCT n), min(n) FROM (SELECT monotonically_increasing_id() AS n FROM range(5000));
--> 5000 | 0

SELECT input_file_name();
--! UNSUPPORTED_FEATURE input_file_name
