/* cli/serve.c: `lochan serve`, which opens the lakehouse's ports and keeps projects running. */
#include "cli/command.h"

#include "catalog/users.h"
#include "connect/server.h"
#include "delta/warm.h"
#include "job/supervisor.h"
#include "pgwire/server.h"
#include "rpc/tls.h"
#include "store/store.h"
#include "web/server.h"

#include <netdb.h>
#include <signal.h>
#include <stdio.h>

enum { NOT_GIVEN = INT_MIN };

static int web_port = NOT_GIVEN, pg_port = NOT_GIVEN, connect_port = NOT_GIVEN;
static char **settings, *host_name, *certificate_file, *key_file;

/* What all ports share. */
typedef struct Site {
    Session *session;
    const char *address; /* to listen on, in numbers */
    const char *name;    /* for clients, as it stands in a URL */
    bool is_loopback;
    const Tls *tls; /* or NULL */
    const char *token, *token_source;
    Supervisor *supervisor;
} Site;

typedef struct Port {
    const char *option;
    const int *given;
    int usual;
    /* Listens until the arena is freed, and gives the line that says where. */
    const char *(*open)(Arena *arena, const Site *site, int port, Error *err);
} Port;

static const char *open_connect(Arena *arena, const Site *site, int port, Error *err)
{
    ServerOptions options = { site->session, site->token, command_statement_hooks(),
                              .tls = site->tls };
    g_auto(Error) no_python = { 0 }; /* told to the first client that sends a function */
    options.interpreter = interpreter_find(arena, (Names){ 0 }, &no_python);
    const Server *server = server_listen(arena, &options, site->address, port, err);
    return server ? arena_printf(arena,
                                 "Spark Connect on sc://%s:%d/;%stoken=TOKEN, with the token in %s",
                                 site->name, server_port(server), site->tls ? "use_ssl=true;" : "",
                                 site->token_source)
                  : NULL;
}

static const char *open_endpoint(Arena *arena, const Site *site, int port, Error *err)
{
    PgOptions options = { site->session, site->token, command_statement_hooks(), site->tls };
    const PgServer *server = pgwire_listen(arena, &options, site->address, port, err);
    return server ? arena_printf(arena, "SQL endpoint on postgresql://" OWNER_USER "@%s:%d/%s",
                                 site->name, pgwire_port(server), site->session->current_catalog)
                  : NULL;
}

static const char *open_web(Arena *arena, const Site *site, int port, Error *err)
{
    WebOptions options = { site->session,    site->token, command_statement_hooks(),
                           site->supervisor, site->tls,   site->name };
    const Web *web = web_listen(arena, &options, site->address, port, err);
    return web ? arena_printf(arena, "Web UI on %s://%s:%d, as `owner` with the token in %s",
                              site->tls ? "https" : "http", site->name, web_port_number(web),
                              site->token_source)
               : NULL;
}

/* Spark Connect is last: its line tells scripts that all are ready. */
static const Port ports[] = {
    { "--port", &web_port, 4040, open_web },
    { "--pg-port", &pg_port, 15432, open_endpoint },
    { "--connect-port", &connect_port, 15002, open_connect },
};

/* A port that was not asked for gives way to whatever has it. */
static const char *open_port(Arena *arena, const Site *site, const Port *port, Error *err)
{
    if (*port->given != NOT_GIVEN) {
        const char *line = port->open(arena, site, *port->given, err);
        return line || err->hint ? line : error_hint(err, "Choose another %s.", port->option);
    }
    g_auto(Error) taken = { 0 };
    const char *line = port->open(arena, site, port->usual, &taken);
    if (!line && (line = port->open(arena, site, 0, err)))
        notice("port %d is taken, so a free one stands in; %s chooses", port->usual, port->option);
    return line;
}

static bool find_address(Arena *arena, Site *site, Error *err)
{
    bool is_usual = !host_name || g_str_equal(host_name, "localhost");
    struct addrinfo *found;
    int fault = getaddrinfo(is_usual ? "127.0.0.1" : host_name, NULL,
                            &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (fault)
        return fail(err, "WRONG_USAGE", NOWHERE, "--host %s: %s", host_name, gai_strerror(fault));
    char address[NI_MAXHOST] = "";
    getnameinfo(found->ai_addr, found->ai_addrlen, address, sizeof address, NULL, 0,
                NI_NUMERICHOST);
    freeaddrinfo(found);
    site->address = arena_strdup(arena, address);
    site->is_loopback = g_str_has_prefix(address, "127.") || g_str_equal(address, "::1");
    if (is_usual || g_str_equal(host_name, "127.0.0.1"))
        site->name = "localhost";
    else if (g_str_equal(address, "0.0.0.0") || g_str_equal(address, "::"))
        site->name = g_get_host_name();
    else
        site->name = arena_printf(arena, strchr(host_name, ':') ? "[%s]" : "%s", host_name);
    return true;
}

static ExitStatus read_options(Arena *arena, Site *site, Options *conf, Error *err)
{
    for (const Port *port = ports; port < ports + G_N_ELEMENTS(ports); port++)
        if (*port->given != NOT_GIVEN && (*port->given < 0 || *port->given > UINT16_MAX))
            return command_misused(err, "%s is from 0 to %d", port->option, UINT16_MAX);
    if (!certificate_file != !key_file)
        return command_misused(err, "--tls-cert and --tls-key go together");
    if (!command_parse_pairs(arena, "--conf", settings, conf, err) ||
        !find_address(arena, site, err))
        return EXIT_USAGE;
    if (!site->is_loopback && !certificate_file) {
        command_misused(err, "other machines can reach %s, so it needs TLS", host_name);
        error_hint(err, "Give --tls-cert and --tls-key, or leave out --host.");
        return EXIT_USAGE;
    }
    if (certificate_file && !(site->tls = tls_open(arena, certificate_file, key_file, err)))
        return EXIT_FAILED;
    return EXIT_DONE;
}

/* Every thread that starts from here on leaves the signals that stop us to this one, and survives
 * writing to a client that has gone. */
static void reserve_signals(sigset_t *stops)
{
    sigemptyset(stops);
    sigaddset(stops, SIGINT);
    sigaddset(stops, SIGTERM);
    sigset_t blocked = *stops;
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

static void describe_projects(Arena *arena, Supervisor *supervisor, Names *lines)
{
    ServedPipelines pipelines = supervisor_pipelines(arena, supervisor);
    ServedJobs jobs = supervisor_jobs(arena, supervisor);
    EACH (served, pipelines)
        PUSH(arena, *lines,
             arena_printf(arena, "Pipeline %s: %s", served->pipeline.name,
                          served->continuous ? "continuous" : "on request"));
    EACH (served, jobs)
        PUSH(arena, *lines, arena_printf(arena, "Job %s", job_schedule_text(arena, served->job)));
}

static ExitStatus run_serve(Arena *arena, Names projects, Error *err)
{
    Site site = { 0 };
    Options conf = { 0 };
    ExitStatus status = read_options(arena, &site, &conf, err);
    if (status != EXIT_DONE)
        return status;
    sigset_t stops;
    reserve_signals(&stops);
    if (!(site.session = command_open_with(arena, conf, err)) ||
        !(site.token = users_owner_token(arena, site.session->catalog, &site.token_source, err)) ||
        !(site.supervisor = supervisor_open(arena, site.session, projects, err)))
        return EXIT_FAILED;
    site.session->warm = warm_tables_new(arena);

    Names lines = VEC_OF(arena, Names,
                         arena_printf(arena, "Lakehouse %s", catalog_home(site.session->catalog)));
    describe_projects(arena, site.supervisor, &lines);
    for (const Port *port = ports; port < ports + G_N_ELEMENTS(ports); port++) {
        PUSH(arena, lines, open_port(arena, &site, port, err));
        if (!LAST(lines))
            return EXIT_FAILED;
    }
    supervisor_begin(site.supervisor);
    command_print_line(names_join(arena, lines, "\n"));
    sigwait(&stops, &(int){ 0 });
    return EXIT_DONE;
}

static const GOptionEntry options[] = {
    { "port", 0, 0, G_OPTION_ARG_INT, &web_port, "For the web UI: 4040, or 0 for any that is free",
      "N" },
    { "pg-port", 0, 0, G_OPTION_ARG_INT, &pg_port, "For PostgreSQL clients: 15432, or 0", "N" },
    { "connect-port", 0, 0, G_OPTION_ARG_INT, &connect_port, "For Spark Connect: 15002, or 0",
      "N" },
    { "host", 0, 0, G_OPTION_ARG_FILENAME, &host_name,
      "Where to listen: 127.0.0.1. Any but loopback needs TLS", "ADDRESS" },
    { "tls-cert", 0, 0, G_OPTION_ARG_FILENAME, &certificate_file,
      "A PEM certificate, for TLS on every port", "FILE" },
    { "tls-key", 0, 0, G_OPTION_ARG_FILENAME, &key_file, "Its PEM key", "FILE" },
    CONF_ENTRY(settings, "A setting that every session starts with; repeatable"),
    G_OPTION_ENTRY_NULL,
};

const Command serve_command = {
    .name = "serve",
    .summary = "Serve the web UI, SQL clients and pyspark, and keep projects' schedules",
    .arguments = "[PROJECT]...",
    .argument_count = INT_MAX,
    .arguments_optional = true,
    .is_server = true,
    .details = "A PROJECT is a folder with a pipeline, jobs or dashboards.\n"
               "Every port needs a credential. That of the user `owner` is the token\n"
               "$LOCHAN_TOKEN, or else the one in the lakehouse's file `token`.",
    .options = options,
    .run = run_serve,
};
