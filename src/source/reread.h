/* source/reread.h: for a stream that is to start somewhere else than its options say. */
#pragma once
#include "source/file_source.h"

/* Whether its first run passes over the files that are there. */
bool file_source_skips_existing(const FileSource *source);

/* Has the file_source_memory() of a new stream say that just those files are loaded which were last
 * changed at or before a time in microseconds. The source can no longer be scanned. */
void file_source_load_until(FileSource *source, int64_t time);
