#pragma once

#include "passes/analysis/footprint.h"

namespace pleat {

struct NeededRegion {
    Region region;
    std::vector<Term> checks;  // On scalar inputs. The region is right only where they have passed.
};

// The box over which a stage must be computed or stored. Raises `Error` if it would be vast.
NeededRegion needed_region(Compilation& compilation, Term statement, Term stage, Accesses access);

}  // namespace pleat
