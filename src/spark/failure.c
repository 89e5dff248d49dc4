/* spark/failure.c: finds the class and the cause in the text of Spark's errors. */
#include "spark/failure.h"

#define CLASS_CHARACTERS G_CSET_A_2_Z G_CSET_DIGITS "_."

/* The first "[CLASS] " in the text, or NULL. A failed task's comes after the scheduler's words. */
static const char *find_class(const char *text)
{
    for (; (text = strchr(text, '[')); text++)
        if (g_ascii_isupper(text[1]) &&
            g_str_has_prefix(text + 1 + strspn(text + 1, CLASS_CHARACTERS), "] "))
            return text;
    return NULL;
}

static void cut_details(char *text)
{
    static const char *const starts[] = { " SQLSTATE: ", "\n== SQL", "\n\tat ", "\n\nJVM stack",
                                          "\nDriver stacktrace" };
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        char *details = strstr(text, starts[i]);
        if (details)
            *details = '\0';
    }
}

static void *explain_refusal(char *text, char *cause, Error *err)
{
    const char *class = find_class(text);
    if (!class || g_str_has_prefix(class, "[TASK_WRITE_FAILED]"))
        class = find_class(cause) ?: class;
    const char *own = class ? strchr(class, ' ') + 1 : "";
    if (g_str_has_prefix(own, OWN_FAILURE_MARK "["))
        class = find_class(own) ?: class;
    cut_details(cause);
    bool adds_cause = *cause && !strstr(text, cause) && !(class && strstr(cause, class));
    cut_details(class ? (char *)class : text);
    g_autofree char *name = class ? g_strndup(class + 1, strcspn(class + 1, "]")) : NULL;
    fail(err, name ?: "EXECUTION_ERROR", NOWHERE, "%s%s%s%s",
         class ? "" : "Spark failed: ", g_strstrip(class ? strchr(class, ' ') + 1 : text),
         adds_cause ? " The cause: " : "", adds_cause ? cause : "");
    if (error_is(err, "PATH_NOT_FOUND") || error_is(err, "FAILED_READ_FILE.FILE_NOT_EXIST")) {
        error_blame_input(err);
        error_hint(err, "Spark's driver and workers must see each file under the path that it has "
                        "here.");
    }
    return NULL;
}

static GString *without_token(const SparkAddress *address, const char *text)
{
    GString *safe = g_string_new(text);
    if (address->token)
        g_string_replace(safe, address->token, "***", 0);
    return safe;
}

void *spark_explain(const SparkAddress *address, const char *cause, Error *err)
{
    g_autoptr(GString) text = without_token(address, err->message);
    g_autoptr(GString) first = without_token(address, cause);
    if (error_is(err, RPC_FAILED))
        return explain_refusal(text->str, first->str, err);
    if (error_is(err, RPC_NOT_ADMITTED)) {
        fail(err, RPC_NOT_ADMITTED, NOWHERE, "Spark at %s refuses the connection: %s",
             address->name, text->str);
        return error_hint(err, "Give its token as '%s/;token=TOKEN'.", address->name);
    }
    if (!error_is(err, RPC_NO_CONNECTION))
        return NULL;
    fail(err, RPC_NO_CONNECTION, NOWHERE, "cannot reach Spark at %s: %s", address->name, text->str);
    error_blame_input(err);
    return error_hint(err, "Check that a Spark Connect server runs there, and whether it needs "
                           "use_ssl=true.");
}
