/* refresh/mend/outlook.h: what a flow could withdraw if some of its input were set aside. */
#pragma once
#include "refresh/flow.h"

typedef struct Outlook Outlook;

/* Binds the flow, which opens its sources. NULL if it cannot be bound. */
const Outlook *outlook_bind(Arena *arena, const Flow *flow);
/* Whether it reads all of its input each time, as a view does. */
bool outlook_recomputes(const Outlook *outlook);

/* How an input would lose rows. */
typedef enum Reach { REACH_NONE, REACH_WITHDRAWN, REACH_IN_PLACE } Reach;
typedef Reach ReachTest(const void *data, const Scan *scan);

/* A few words on the flow's table. Sets *stays if they tell of what cannot be withdrawn. */
const char *outlook_effect(const Outlook *outlook, ReachTest *reach, const void *data, bool *stays);
