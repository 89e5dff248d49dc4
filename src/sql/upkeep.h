/* sql/upkeep.h: OPTIMIZE, REORG and VACUUM. */
#pragma once
#include "plan/definition.h"

struct Parser;
struct Statement;

typedef struct Upkeep {
    enum { UPKEEP_OPTIMIZE, UPKEEP_VACUUM, UPKEEP_REORG } kind;
    bool full;
    WrittenExpr where;
    /* OPTIMIZE: */
    Names zorder_by; /* a field of a struct is named with dots */
    /* VACUUM: */
    int64_t retain; /* microseconds; -1 if it was not given */
    bool dry_run, lite;
} Upkeep;

/* The statement's first word. */
const char *upkeep_name(const Upkeep *upkeep);

[[nodiscard]] bool upkeep_retain_hours(Upkeep *upkeep, double hours, Error *err);

/* Parses one of these statements if the parser is at one, and says whether it was. */
bool sql_upkeep(struct Parser *p, struct Statement *statement);
