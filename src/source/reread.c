/* Changes what a source that has been opened counts as its files. */
#include "source/reread.h"

#include "source/source_state.h"

bool file_source_skips_existing(const FileSource *source)
{
    return !source->options->listing.include_existing;
}

void file_source_load_until(FileSource *source, int64_t time)
{
    source->options->listing.include_existing = true;
    source->outlines = NULL;
    source->files = (LandingFiles){ 0 };
    EACH (file, source->listing.files)
        if (file->modified <= time)
            PUSH(source->arena, source->files, *file);
}
