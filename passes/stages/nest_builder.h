// Splits, fuses and reorders the loops of one definition.
#pragma once

#include "passes/stages/schedule.h"

namespace pleat {

// `steps` are its loops, lets and tests as the program has them, those of plain coordinates first.
Term scheduled_nest(Compilation& compilation, const ScheduledDefinition& definition, Terms steps,
                    Term body);

}  // namespace pleat
