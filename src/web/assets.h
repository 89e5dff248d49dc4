/* web/assets.h: the pages, scripts, styles and fonts that are built into the program. */
#pragma once
#include "web/exchange.h"

Handler assets_send;
