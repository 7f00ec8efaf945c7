// How two partial results of a reduction make one. For the update's step `s` from a state and a
// turn, the combiner `c` and its neutral `e` satisfy
//
//     c(a, e) = a            c(a, s(b, turn)) = s(c(a, b), turn)
//
// so turns that start from `e`, combined into `a`, give what they would have given from `a`.
#pragma once

#include "core/compile/pass.h"

namespace pleat {

struct Combiner {
    // One term for each part. `combined` is over the variables `left` and `right`.
    std::vector<Term> left;
    std::vector<Term> right;
    std::vector<Term> combined;
    std::vector<Term> neutral;
    bool is_known_to_commute = false;
};

// For an update that reads only its place and has no test of its stage. Each part is one
// associative operator, or else Z3 proves the two laws. Empty if neither is so.
std::optional<Combiner> combiner_of(const Define& update, FloatModel model);

}  // namespace pleat
