#pragma once

#include "importer/pipeline/run.h"

/* Fails, unless forced, if the spare lacks a document of the live index that a full import would
 * have kept: the old copy of a reject, or one that is not this config's to remove. */
bool rebuild_check_losses(Run *live, Run *spare, bool is_spare_smaller, GError **error);
