/* web/jobs.h: jobs for the pages: their tasks, runs and output; running, resuming, stopping. */
#pragma once
#include "web/exchange.h"

/* Those that are served, then the others that have run lately, which have no `folder` or tasks. */
[[nodiscard]] bool jobs_all(const Exchange *exchange, ServedJobs *all, Error *err);

Handler jobs_list, jobs_describe, jobs_output, jobs_run, jobs_resume, jobs_stop;
