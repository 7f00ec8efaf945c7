// Storage and bounds checks allow for what a production touches when it is asked for its whole
// region. Asked for a part, it may touch more, or spoil what it made before.
#pragma once

#include "core/compile/pass.h"
#include "passes/analysis/inner_stages.h"

namespace pleat {

class Spills {
public:
    Spills(Compilation& compilation, Produce produce);

    // Why it cannot be asked for less along the dimension; empty if it can. That may rest on its
    // staying inside its region along the others too. Warns, if a directive is the cause.
    std::string objection(size_t dimension, bool in_all_dimensions);

private:
    Term strained_array(size_t dimension);
    bool is_folded_where_it_moves(const InnerStage& stage) const;
    bool part_goes_no_further(Term access, size_t dimension);
    bool blames_rounding(Term stage);

    Compilation& compilation_;
    Produce produce_;
    std::vector<bool> writes_outside_;
};

}  // namespace pleat
