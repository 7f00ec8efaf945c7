#pragma once

#include "core/term/canonical.h"

namespace pleat {

enum class Traversal : bool {
    BottomUp,
    TopDown,  // Rules also get a turn at a term before its operands are rewritten.
};

// What the floats of a ruleset are taken for when it is proved.
enum class FloatModel : bool {
    Exact,
    Reals,  // With no rounding, NaN, infinity or negative zero.
};

struct RulesetOptions {
    Traversal traversal = Traversal::BottomUp;
    Collect collect = Collect::Yes;
    FloatModel floats = FloatModel::Exact;

    bool operator==(const RulesetOptions&) const = default;
};

}  // namespace pleat
