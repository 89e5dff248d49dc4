/* web/metrics.h: /metrics, in Prometheus' text format. */
#pragma once
#include "web/exchange.h"

Handler metrics_send;
