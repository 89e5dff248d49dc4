/* source/listing.h: the files that a path or glob stands for, in the order of their arrival. */
#pragma once
#include "base/ranges.h"
#include "source/options.h"

typedef struct LandingFile {
    const char *path;
    const char *shown; /* in the user's terms */
    int64_t size, modified;
    Options partition; /* from its key=value folders; a value may be NULL */
    int64_t first_arrival;
    Ranges skipped;            /* the lines whose records are left out */
    bool is_part;              /* its other lines were loaded before */
    bool has_asides, is_aside; /* see source/aside.h */
} LandingFile;
typedef VEC(LandingFile) LandingFiles;

typedef struct Listing {
    /* The part of the path before any glob, in both forms. */
    const char *root, *shown_root;
    LandingFiles files; /* by modification time, then path; none is hidden or empty */
} Listing;

[[nodiscard]] bool listing_read(Arena *arena, const FileRequest *request,
                                const ReadOptions *options, Listing *listing, Error *err);

typedef struct ListingScope {
    struct Watch *watch; /* gets each folder before it is listed; or NULL */
    bool may_come;       /* a path that is missing holds no files */
    bool partial;        /* only the files among `paths`, or in the folders among them */
    Names paths;
} ListingScope;

[[nodiscard]] bool listing_read_within(Arena *arena, const FileRequest *request,
                                       const ReadOptions *options, ListingScope scope,
                                       Listing *listing, Error *err);

/* Gives a notice for each file that a process has open for writing. With `leave_out`, such a file
 * is taken from the list, to wait for a later run. Returns whether any was. */
bool landing_files_mind_writers(LandingFiles *files, bool leave_out);

/* For reading just those lines of a file that was loaded before. */
LandingFile landing_file_part(Arena *arena, const LandingFile *file, Ranges lines);

[[nodiscard]] bool landing_file_read(const LandingFile *file, int64_t offset, void *data,
                                     size_t size, Error *err);
/* Whether the files are still as they were listed. */
bool landing_files_are_current(LandingFiles files);
int64_t landing_files_size(LandingFiles files);
const char *landing_file_name(const LandingFile *file);
/* These go by its name. */
bool landing_file_is_gzip(const LandingFile *file);
FileFormat landing_file_format(const LandingFile *file);
/* The format that the files' extensions agree on, else FORMAT_UNKNOWN. */
FileFormat listing_format(LandingFiles files);
/* Adds the file to a SHA-256 of a listing, as file_source_fingerprint() gives it. */
void landing_file_digest(GChecksum *checksum, const LandingFile *file);
