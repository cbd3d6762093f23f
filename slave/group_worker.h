#pragma once

#include "common/jobs/job.h"
#include "slave/ranks.h"

namespace sigmaq {

// For rank 0: workers that broadcast their data, split each task between the ranks by their threads, and
// gather the parcels of the ranks' streams.
WorkerFactory group_factory(const Ranks& ranks, WorkerFactory factory);

// For the other ranks: does their part, and returns when rank 0 calls dismiss_followers.
void follow_first_rank(const Ranks& ranks, const WorkerFactory& factory, const Resources& resources);
void dismiss_followers(const Ranks& ranks);

}  // namespace sigmaq
