/* job/stamp.h: tells that a pipeline has been edited. */
#pragma once
#include "pipeline/spec.h"

/* Text that changes with its settings, its source files, and if `with_spec` the spec's own file. */
const char *spec_stamp(Arena *arena, const Spec *spec, bool with_spec);
