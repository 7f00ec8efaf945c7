#pragma once

#include "core/term/canonical.h"

namespace pleat {

enum class Traversal : bool {
    BottomUp,
    TopDown,  // Rules also get a turn at a term before its operands are rewritten.
};

struct RulesetOptions {
    Traversal traversal = Traversal::BottomUp;
    Collect collect = Collect::Yes;

    bool operator==(const RulesetOptions&) const = default;
};

}  // namespace pleat
