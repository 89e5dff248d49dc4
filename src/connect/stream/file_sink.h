/* connect/stream/file_sink.h: a query's rows as plain files in a folder, each row exactly once. */
#pragma once
#include "plan/definition.h"
#include "write/folder.h"

/* `*query_id` is read at each batch. */
SinkCallback file_sink_new(Arena *arena, FolderWrite folder, const char *written,
                           const char *const *query_id);
