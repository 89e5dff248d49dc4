/* sql/governance.h: statements about users, groups, grants, owners, policies and tags. */
#pragma once
#include "plan/definition.h"

struct Parser;
struct Statement;

/* Each comment names what the action sets, of the Governance and of its Statement. */
typedef enum GovernAction {
    GOVERN_CREATE_PRINCIPAL, /* principal, is_group, if_exists; maybe password or members */
    GOVERN_DROP_PRINCIPAL,   /* principal, is_group, if_exists */
    GOVERN_SET_PASSWORD,     /* principal, password */
    GOVERN_ADD_MEMBERS,      /* principal, members, of_groups */
    GOVERN_DROP_MEMBERS,     /* the same */
    GOVERN_GRANT,            /* object, name, privileges, members */
    GOVERN_REVOKE,           /* the same */
    GOVERN_SET_OWNER,        /* object, name, principal */
    GOVERN_SET_POLICY,       /* name, policy; column for a mask */
    GOVERN_DROP_POLICY,      /* name; column for a mask */
    GOVERN_SET_TAGS,         /* object, name, tags; maybe column */
    GOVERN_UNSET_TAGS,       /* the same */
    /* These change nothing: */
    GOVERN_SHOW_PRINCIPALS, /* is_group; maybe pattern, or the principal whose groups are wanted */
    GOVERN_SHOW_GRANTS,     /* object, name; maybe principal */
} GovernAction;

typedef struct Governance {
    GovernAction action;
    const char *principal; /* in lower case, as are `members` */
    bool is_group, of_groups;
    const char *password;
    Names members;
    Names privileges; /* with single spaces between their words */
    const char *column;
    const Policy *policy;
    Options tags;
} Governance;

/* Parses one of these statements if the parser is at one, and says whether it was. */
bool sql_governance(struct Parser *p, struct Statement *statement);
/* ROW FILTER function ON (columns), as a whole text. */
[[nodiscard]] const Policy *parse_row_filter(Arena *arena, const char *text, Error *err);
