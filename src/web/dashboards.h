/* web/dashboards.h: the served projects' dashboards, and their panels' rows. */
#pragma once
#include "web/exchange.h"

Handler dashboards_list, dashboards_describe, dashboards_query;
