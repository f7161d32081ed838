/* The findings for the session as it stands, kept up to date as the operator types. */
#pragma once

#include "sm/session.h"

void review_close(struct review *review);
