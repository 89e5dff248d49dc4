/* pipeline/spec.h: a pipeline's settings, from spark-pipeline.yml or a Databricks bundle. */
#pragma once
#include "catalog/catalog.h"

/* A value with the place where it was written; NOWHERE for the command line. */
typedef struct Setting {
    const char *key, *value;
    Span span;
} Setting;
typedef VEC(Setting) Settings;

typedef struct Spec {
    PipelineId id;
    const char *bundle_key;  /* what picks it from its bundle; NULL for Spark's spec */
    Setting catalog, schema; /* with a NULL value for the default */
    Setting storage;         /* used only if it is in an object store */
    Settings configuration;  /* a later one overrides an earlier */
    Options parameters;
    bool continuous;
    Names files, python_files; /* SQL, and Python or Jupyter, as paths to open and to show */
    const char *root_path;     /* where Python's imports start, besides the files' own folders */
    Names dependencies;        /* of the Python files, as pip takes them */
    Names event_log; /* one to three parts; empty unless the log is published under a name */
    Span event_log_span;
} Spec;

typedef struct SpecRequest {
    const char *path;     /* a file or a folder; NULL to look from the working folder upwards */
    const char *pipeline; /* which one of a bundle; may be NULL if it has only one */
    Options conf;         /* overrides the configuration */
    const char *target;   /* of a bundle; NULL for its default */
    Options variables;    /* of a bundle */
} SpecRequest;

[[nodiscard]] Spec *spec_load(Arena *arena, const SpecRequest *request, Error *err);
