/* write/state.h: what a flow remembers between runs, kept beside the table that it writes.
 * A state is an immutable JSON document, <table>/_lochan/<flow>/<txn version>, and is current once
 * a commit's txn action names it. It may name side files, which hold rows. */
#pragma once
#include "write/write.h"

#include <json-c/json.h>

typedef struct FlowState {
    int64_t version;      /* of the txn; -1 if the flow has never committed */
    json_object *content; /* as saved, or NULL; released with the arena */
    Names side_files;     /* paths from the table's folder */
} FlowState;

/* The flow's state as of the snapshot. Refuses one in a newer format. */
[[nodiscard]] FlowState *state_load(Arena *arena, const DeltaSnapshot *snapshot, const char *flow,
                                    Error *err);

/* The flows that have committed to the table. */
Names state_flows(Arena *arena, const DeltaSnapshot *snapshot);

/* When the flow last committed, in microseconds since 1970; 0 if it never has. */
int64_t state_commit_time(const DeltaSnapshot *snapshot, const char *flow);

/* The path of a state from the table's folder. */
const char *state_name(Arena *arena, const char *flow, int64_t version);
/* An erasure or a retention replaces side files under their own names. This drops what the process
 * has cached of such files of a remote table. */
[[nodiscard]] bool state_recheck_files(const char *root, Error *err);
/* While nothing writes: deletes all states and side files but those whose paths are `needed`. */
[[nodiscard]] bool state_delete_others(const char *root, GHashTable *needed, Error *err);

/* The version that state_save() gave the flow's state in this write, or -1. */
int64_t state_saved_version(const TableWrite *write, const char *flow);

/* Writes a side file of bytes for the flow's next state, and returns its path from the table's
 * folder. */
[[nodiscard]] const char *state_put_file(TableWrite *write, const char *flow, const char *extension,
                                         const void *data, size_t size, Error *err);

/* Writes the flow's next state, which write_commit() makes current. Several flows may each save
 * one in the same write, as a full refresh does. `side_files` lists every side file that the state
 * still needs, old and new: after the commit, the flow's other files are deleted once that is
 * safe. `content` is not kept; NULL makes the flow start afresh. */
[[nodiscard]] bool state_save(TableWrite *write, const char *flow, json_object *content,
                              Names side_files, Error *err);
