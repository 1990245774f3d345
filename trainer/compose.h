// A job's own program as a model: one that has the zoo's feeds, so that every crew can run it.
#pragma once

#include "common/job/job.h"

// Fills an empty program. The job's own is bound to it.
SC_MUST_USE sc_status sc_compose_model(const sc_job *job, sc_program *model);

// Fills an empty program with a composed model, whose loss has weights just if the job now does.
SC_MUST_USE sc_status sc_reweigh_model(const sc_job *job, const sc_program *model,
                                       sc_program *weighed);
