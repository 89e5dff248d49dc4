/* pipeline/diff/pins.h: holds the inputs of a flow to what the live pipeline has read of them. */
#pragma once
#include "bind/stand_ins.h"
#include "delta/snapshot.h"

#include <json-c/json.h>

/* What a live flow has taken in. */
typedef struct Intake {
    json_object *state;   /* as refresh/input/inputs.c describes it; NULL if the flow has not run */
    const char *location; /* of its live table */
    int64_t time;         /* of its last commit, in microseconds; or 0 */
    Names *notes;         /* gets what could not be had as it was */
} Intake;

/* For one flow at a time. */
typedef struct Pins {
    Arena *arena;
    StandIns stand_ins;
    VEC(const Intake *) intakes; /* of all flows, for files that the flow itself has not read */
    const char *aside;           /* the folder of the tables that are not live */

    /* Private: */
    const Intake *current;
    int64_t until;
    GHashTable *file_sets;
} Pins;

/* It pins nothing until pins_hold(). */
Pins *pins_new(Arena *arena);

/* From now on queries find what that flow had read by a time in microseconds, or with 0 by its last
 * commit, and the clock stands at that time. With NULL they find all that there is. */
void pins_hold(Pins *pins, const Intake *intake, int64_t until);

/* Adds it to the notes of the intake unless they have it. */
void intake_note(Arena *arena, const Intake *intake, const char *text);
