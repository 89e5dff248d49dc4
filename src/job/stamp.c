/* job/stamp.c: a file counts by its size and time. */
#include "job/stamp.h"

#include "store/store.h"

#include <inttypes.h>

const char *spec_stamp(Arena *arena, const Spec *spec, bool with_spec)
{
    GString *stamp = arena_string(arena);
    Names files = VEC_COPY(arena, spec->files);
    PUSH_ALL(arena, files, spec->python_files);
    if (with_spec)
        PUSH(arena, files, spec->id.spec);
    EACH (file, files) {
        g_auto(Error) missing = { 0 };
        StoreEntry entry;
        if (store_stat(*file, &entry, &missing))
            g_string_append_printf(stamp, "%s %" PRId64 " %" PRId64 "\n", *file, entry.size,
                                   entry.modified);
    }
    Settings settings = VEC_OF(arena, Settings, spec->catalog, spec->schema);
    PUSH_ALL(arena, settings, spec->configuration);
    EACH (parameter, spec->parameters)
        PUSH(arena, settings, (Setting){ parameter->key, parameter->value });
    EACH (setting, settings)
        g_string_append_printf(stamp, "%s=%s\n", setting->key ?: "", setting->value ?: "");
    return stamp->str;
}
