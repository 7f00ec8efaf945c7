// Storage and bounds checks allow for what a production touches when it is asked for its whole
// region. Asked for a part, it may touch more, or spoil what it made before.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

class Spills {
public:
    Spills(Compilation& compilation, Produce produce);

    // Why it cannot be asked for less along the dimension; empty if it can. That may rest on its
    // staying inside its region along the others too. Warns, if a directive is the cause.
    std::string objection(size_t dimension, bool in_all_dimensions);

private:
    bool part_touches_no_more(Term array, size_t dimension);
    bool blames_rounding(Term stage);

    Compilation& compilation_;
    Produce produce_;
    std::vector<bool> writes_outside_;
};

}  // namespace pleat
