// `index.wide` marks arithmetic that is computed in more than 64 bits.
#pragma once

#include <algorithm>

#include "core/term/term.h"

namespace pleat {

inline constexpr int widest_index = 4096;

// Whether the node is the mark, or takes a marked operand.
inline bool is_wide(Term node) {
    const auto is_mark = [](Term each) { return each.is(Op::IndexWide); };
    return node.contains(Op::IndexWide) &&
           (is_mark(node) || std::ranges::any_of(node.operands(), is_mark));
}

}  // namespace pleat
