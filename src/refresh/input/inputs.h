/* refresh/input/inputs.h: what a flow has read of each input, and what it is to read next. */
#pragma once
#include "refresh/flow.h"
#include "refresh/input/history.h"
#include "refresh/input/table_stream.h"
#include "source/file_source.h"
#include "write/side.h"

#include <json-c/json.h>

/* Lasts through all attempts at a batch, so that files are listed and inferred from once. */
typedef struct Inputs Inputs;

/* `previous` is the flow's last state, or NULL. */
Inputs *inputs_new(Arena *arena, const Flow *flow, json_object *previous);

/* Makes the streams read again just what they did in an attempt that noted `state`, and that was or
 * was not inputs_in_backlog(). Call it before any source is opened. */
void inputs_replay(Inputs *inputs, json_object *state, bool in_backlog);
bool inputs_are_replayed(const Inputs *inputs);

/* For the FileHook. Equal requests share a source. */
[[nodiscard]] FileSource *inputs_open_files(Inputs *inputs, const FileRequest *request, Error *err);
typedef VEC(FileSource *) FileSources;
/* Those that it has opened. */
FileSources inputs_file_sources(const Inputs *inputs);
/* How far the last state had read the scan's table. */
StreamPosition inputs_position(const Inputs *inputs, const Scan *scan);
/* Whether a source that was given out since the last call had the memory of another stream. */
bool inputs_need_rebinding(Inputs *inputs);
/* Notes an input that has no version, such as the event log. */
void inputs_add_unversioned(Inputs *inputs, const char *name);

/* Replaces the schemas that were guessed from samples by inference from all files, now and in
 * sources that are opened later. *changed says whether binding again could make a difference. */
[[nodiscard]] bool inputs_infer_fully(Inputs *inputs, bool *changed, Error *err);

/* After a scan stopped with FILE_SCHEMA_CHANGED: the same, for the sources that stopped. */
[[nodiscard]] bool inputs_reinfer(Inputs *inputs, Error *err);
/* See file_source_stop_to_evolve. */
[[nodiscard]] bool inputs_stop_to_evolve(const Inputs *inputs, Error *err);

/* Narrows each stream of the bound plan to what is new, and notes in `state` how far that leads.
 * Sets *news to a few words on what is new, or to NULL if nothing is. */
[[nodiscard]] bool inputs_advance(Inputs *inputs, const Plan *plan, json_object *state,
                                  const char **news, Error *err);

/* For a source whose limit on a batch has left some of its input for the next. */
void inputs_note_backlog(Inputs *inputs);
/* After inputs_advance: whether rows that were waiting together with this batch's are still to
 * come, here or upstream. A watermark that moved now could make them late. */
bool inputs_in_backlog(const Inputs *inputs);
/* Whether some of them can be read at once. */
bool inputs_have_more(const Inputs *inputs);
/* Whether a stream has stopped before a backfill of its table; and the name of such a table if the
 * stream has no rows to read first, else NULL. */
bool inputs_await_backfill(const Inputs *inputs);
const char *inputs_backfilled(const Inputs *inputs);

/* The part of inputs_advance() that is about landing files. */
void inputs_note_files(const Inputs *inputs, json_object *state);
/* For a flow that runs once: notes the files that it reads without a stream. */
void inputs_note_batch_files(const Inputs *inputs, json_object *state);

typedef struct InputChanges {
    const char *news;     /* a few words on what has changed, or NULL if nothing has */
    const char *obstacle; /* why `tables` do not tell all that has, or NULL */
    bool is_unversioned;  /* some input can change without a sign */
    Histories tables;     /* of a pending input, only `scan`, `loses` and a count are guessed */
} InputChanges;

/* For a plan that reads all of every input, streams too: notes their versions in `state`, and if
 * it `resumes` from the last state, finds what has changed since. */
[[nodiscard]] bool inputs_compare(Inputs *inputs, const Plan *plan, bool resumes,
                                  json_object *state, InputChanges *changes, Error *err);

/* Makes such a plan read the versions that the last state noted. Returns why it cannot, or NULL. */
const char *inputs_rewind(Inputs *inputs, const Plan *plan);

/* Before the plan runs: where records that cannot be read go. */
void inputs_start(Inputs *inputs, RejectedRows *rejected);
/* Any thread may call it while the plan runs. */
void inputs_report(const Inputs *inputs, FlowProgress *progress);
/* After it has run: completes what inputs_advance noted. */
[[nodiscard]] bool inputs_finish(Inputs *inputs, Error *err);
/* Then, for a flow that advances its streams: adds the side files that its next state needs. */
[[nodiscard]] bool inputs_save(Inputs *inputs, TableWrite *write, Names *side_files, Error *err);
/* And the rows that its streams gave. */
int64_t inputs_rows_read(const Inputs *inputs);
