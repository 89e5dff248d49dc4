/* job/child.c: starts a child, reads its two streams, and ends it when it is told to. */
#include "job/child.h"

#include "base/calendar.h"
#include "connect/process.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 64 << 10, /* of a read, and of the longest line */
    MOST_OUTPUT_BYTES = 16 << 20,
    KEPT_OUTPUT_BYTES = 1 << 20, /* at each end of an output that is longer */
    MESSAGE_BYTES = 2000,
};
/* Between the request to end and the kill. */
#define GRACE (10 * G_TIME_SPAN_SECOND)
#define NEVER INT64_MAX

struct Stop {
    int event;
};

static void close_descriptor(void *descriptor)
{
    close(*(int *)descriptor);
}

static int own_descriptor(Arena *arena, int descriptor)
{
    if (descriptor >= 0)
        arena_own(arena, NEW(arena, int, descriptor), close_descriptor);
    return descriptor;
}

Stop *stop_new(Arena *arena, Error *err)
{
    Stop *stop = NEW(arena, Stop, own_descriptor(arena, eventfd(0, EFD_CLOEXEC)));
    return stop->event >= 0 ? stop : fail_errno(err, "open", "an event");
}

void stop_give(const Stop *stop)
{
    eventfd_write(stop->event, 1);
}

/* False if the monotonic clock reached the deadline first. */
static bool poll_until(struct pollfd *events, int count, int64_t deadline)
{
    for (;;) {
        int64_t left = MAX(deadline - g_get_monotonic_time(), 0);
        if (poll(events, count, (int)MIN(left / MICROS_PER_MILLI + (left > 0), INT_MAX)) > 0)
            return true;
        if (!left)
            return false;
    }
}

bool stop_comes(const Stop *stop, int64_t within)
{
    return poll_until(&(struct pollfd){ stop->event, POLLIN }, 1, g_get_monotonic_time() + within);
}

typedef struct Child {
    const ChildCommand *command;
    Process *process;
    struct pollfd events[3]; /* stdout, stderr and the stop */
    GString *unfinished[2];  /* the line that each stream is in */
    GString *last_errors;
    int file;
    int64_t file_size;
} Child;

static void append_to_file(Child *child, const char *bytes, size_t length)
{
    ssize_t wrote = pwrite(child->file, bytes, length, child->file_size);
    child->file_size += MAX(wrote, 0);
}

static void drop_middle_of_file(Child *child)
{
    static const char note[] = "\n(output is left out here)\n";
    g_autofree char *end = g_malloc(KEPT_OUTPUT_BYTES);
    ssize_t size = pread(child->file, end, KEPT_OUTPUT_BYTES, child->file_size - KEPT_OUTPUT_BYTES);
    if (size < 0 || ftruncate(child->file, KEPT_OUTPUT_BYTES) != 0)
        return;
    child->file_size = KEPT_OUTPUT_BYTES;
    append_to_file(child, note, strlen(note));
    append_to_file(child, end, size);
}

/* Passes on the first `length` bytes of a stream, which are whole lines. */
static void take_lines(Child *child, bool is_error, size_t length)
{
    const ChildCommand *command = child->command;
    GString *text = child->unfinished[is_error], *errors = child->last_errors;
    append_to_file(child, text->str, length);
    if (child->file_size > MOST_OUTPUT_BYTES)
        drop_middle_of_file(child);
    if (is_error)
        g_string_append_len(errors, text->str, (gssize)length);
    if (errors->len > MESSAGE_BYTES) {
        const char *cut = errors->str + errors->len - MESSAGE_BYTES;
        const char *line = memchr(cut, '\n', MESSAGE_BYTES - 1);
        g_string_erase(errors, 0, (line ?: cut) + 1 - errors->str);
    }
    for (char *line = text->str, *end; command->echo.print && line < text->str + length;
         line = end + 1) {
        *(end = rawmemchr(line, '\n')) = '\0';
        command->echo.print(command->echo.data, command->label, line, is_error);
    }
    g_string_erase(text, 0, (gssize)length);
}

static void read_stream(Child *child, bool is_error)
{
    GString *text = child->unfinished[is_error];
    char piece[PIECE_BYTES];
    ssize_t length = TEMP_FAILURE_RETRY(read(child->events[is_error].fd, piece, sizeof piece));
    if (length <= 0)
        child->events[is_error].fd = -1;
    g_string_append_len(text, piece, MAX(length, 0));
    const char *end = memrchr(text->str, '\n', text->len);
    if (end)
        take_lines(child, is_error, end + 1 - text->str);
    if (text->len >= PIECE_BYTES || (text->len && length <= 0))
        take_lines(child, is_error, g_string_append_c(text, '\n')->len);
}

/* RUN_RUNNING if it ended by itself. Its keeper holds both streams until all is over. */
static RunState follow(Child *child)
{
    int64_t timeout = child->command->timeout;
    int64_t deadline = timeout ? g_get_monotonic_time() + timeout : NEVER;
    RunState ending = RUN_RUNNING;
    while (child->events[0].fd >= 0 || child->events[1].fd >= 0) {
        bool late = !poll_until(child->events, 3, deadline) || g_get_monotonic_time() > deadline;
        for (int stream = 0; stream < 2; stream++)
            if (child->events[stream].revents)
                read_stream(child, stream);
        if (late && ending != RUN_RUNNING) {
            process_signal(child->process, SIGKILL);
            break;
        }
        if (late || child->events[2].revents) {
            ending = late ? RUN_TIMED_OUT : RUN_CANCELED;
            child->events[2].fd = -1;
            deadline = g_get_monotonic_time() + GRACE;
            process_signal(child->process, SIGTERM);
        }
    }
    return ending;
}

static bool start(Arena *arena, Child *child, Error *err)
{
    const ChildCommand *command = child->command;
    if (!store_make_folder(store_parent(arena, command->output_file), err))
        return false;
    child->file = open(command->output_file, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (own_descriptor(arena, child->file) < 0)
        return fail_errno(err, "write", command->output_file);
    g_autoptr(Arena) briefly = arena_new();
    int written[2];
    for (int stream = 0, ends[2]; stream < 2; stream++) {
        if (pipe2(ends, O_CLOEXEC) != 0)
            return fail_errno(err, "open", "a pipe");
        child->events[stream] = (struct pollfd){ own_descriptor(arena, ends[0]), POLLIN };
        child->unfinished[stream] = arena_string(arena);
        written[stream] = own_descriptor(briefly, ends[1]);
    }
    child->events[2] = (struct pollfd){ command->stop->event, POLLIN };
    ProcessCommand whole = { VEC_OF(arena, Names, process_own_program(arena)),
                             VEC_COPY(arena, command->environment), .output = written[0],
                             .errors = written[1], .folder = command->folder };
    PUSH_ALL(arena, whole.arguments, command->arguments);
    PUSH(arena, whole.environment, (Option){ "LOCHAN_HOME", catalog_home(command->catalog) });
    return (child->process = process_start(arena, &whole, err));
}

static const char *describe_failure(Arena *arena, const GString *errors, int status)
{
    if (WIFSIGNALED(status))
        return arena_printf(arena, "its process was ended by signal %d (%s)", WTERMSIG(status),
                            g_strsignal(WTERMSIG(status)));
    char *text = OWN(arena, g_utf8_make_valid(errors->str, (gssize)errors->len), g_free);
    return *g_strchomp(text) ? text
                             : arena_printf(arena, "it ended with status %d", WEXITSTATUS(status));
}

RunState child_run(Arena *arena, const ChildCommand *command, const char **message)
{
    g_autoptr(Arena) own = arena_new();
    g_auto(Error) err = { 0 };
    Child child = { command, .last_errors = arena_string(own) };
    if (!start(own, &child, &err)) {
        *message = error_text(arena, &err);
        return RUN_FAILED;
    }
    RunState ending = follow(&child);
    int status = process_wait(child.process);
    if (ending == RUN_TIMED_OUT)
        *message = arena_printf(arena, "it timed out after %" PRId64 " s",
                                command->timeout / MICROS_PER_SECOND);
    else if (ending == RUN_CANCELED)
        *message = "it was stopped";
    else if (status)
        *message = describe_failure(arena, child.last_errors, status);
    return ending != RUN_RUNNING ? ending : status ? RUN_FAILED : RUN_SUCCEEDED;
}
