/* source/picks.h: a source's files one by one: which it has loaded, which it is to read, and where
 * in them each row comes from. */
#pragma once
#include "source/loaded.h"

/* The listed file at that path, even if it is set aside; or NULL. */
const LandingFile *source_find_file(const FileSource *source, const char *path);
/* All that are listed. */
LandingFiles source_listed_files(const FileSource *source);
/* The file of that path, listed or not, as the source would show it; NULL if it is not below the
 * source's path. */
const char *source_shown_path(Arena *arena, const FileSource *source, const char *path);
/* Whether a stream reads a file again that has changed. */
bool source_reloads(const FileSource *source);
/* What a stream has loaded from that path. */
[[nodiscard]] bool source_find_loaded(const FileSource *source, const char *path, Loading *loading,
                                      Error *err);
/* Makes the memory of the stream, which it was opened with, say that it has loaded nothing there.
 */
void source_forget_loaded(FileSource *source, const char *path);
/* The files that a stream has loaded and that are still as they were. */
[[nodiscard]] bool source_loaded_files(const FileSource *source, LandingFiles *files, bool *are_all,
                                       Error *err);

/* From now on it reads just these files. */
[[nodiscard]] bool source_read_only(FileSource *source, LandingFiles files, Error *err);
/* Another source that reads just that file, and has no notes to give. */
[[nodiscard]] FileSource *source_of_file(Arena *arena, const FileSource *source,
                                         const LandingFile *file, Error *err);

/* Numbers its rows from `first`, and makes scans note their lines. Returns the number after. */
int64_t source_number_rows(FileSource *source, int64_t first);
/* After a scan: of the file with that position among those read. See source/line_map.h. */
const char *source_line_map(Arena *arena, const FileSource *source, int file);

/* For a source that is not of Parquet: hands over the text of each record that starts on one of
 * the lines, whether or not it could be read. */
[[nodiscard]] bool source_list_records(const FileSource *source, const LandingFile *file,
                                       Ranges lines, RejectHandler *handler, void *data,
                                       Error *err);
